"""Visit the dashboard in a browser, or as a browser would."""

import html
import re
from pathlib import Path

import pytest

AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"


class Tab:
    def __init__(self, browser, url, *, phone=False, dark=False):
        size = {"width": 390, "height": 844} if phone else {"width": 1280, "height": 860}
        context = browser.new_context(base_url=url, viewport=size, color_scheme="dark" if dark else "light")
        self.page, self.faults, self._expected = context.new_page(), [], []
        self.page.set_default_timeout(20_000)
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append("a script ran"), dialog.dismiss()))
        context.on("request", lambda it: it.url.startswith(f"{url}/") or self.faults.append(f"asked for {it.url}"))

    def _logged(self, message):
        # htmx logs a request that leaving the page cut off. One that really failed is also logged by the browser.
        harmless = ["htmx:error: Failed to fetch", *(f"status of {it}" for it in self._expected)]
        if message.type == "error" and not any(it in message.text for it in harmless):
            self.faults.append(message.text)

    def expect_status(self, status):
        """The browser logs every refusal, even one that the test asks for."""
        self._expected.append(status)

    def sign_in(self, key):
        self.page.context.request.post("/dashboard/sign-in", form={"key": key}, max_redirects=0)

    def go(self, path=""):
        self.page.goto(f"/dashboard{path}")
        return self.page

    def barriers(self, only=None):
        """What axe-core finds on the page, and whether it is wider than the window."""
        if not AXE.exists():
            pytest.skip("no axe-core: run `npm install` in tests/dashboard")
        self.page.evaluate(AXE.read_text())
        options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": only} if only else {})
        found = self.page.evaluate("async (options) => (await axe.run(options)).violations", options)
        too_wide = self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
        return [(it["id"], it["nodes"][0]["html"]) for it in found] + [("too wide", self.page.url)] * too_wide


class Web:
    """Paths are those below /dashboard. Redirects are followed."""

    def __init__(self, http):
        self.http = http
        self.token = re.search(r'name="token" value="(\w+)"', self.get("/changes").text)[1]

    def get(self, path="", **query):
        return self.http.get(f"/dashboard{path}", params=query or None, follow_redirects=True)

    def post(self, path, files=None, **fields):
        data = {"token": self.token} | fields
        return self.http.post(f"/dashboard{path}", data=data, files=files, follow_redirects=True)


def signed_in(server, key):
    http = server.http(None)
    http.headers["Accept"] = "text/html"
    assert http.post("/dashboard/sign-in", data={"key": key}).status_code == 303
    return Web(http)


def words(response):
    """The text of a page's main part."""
    main = response.text.partition("<main")[2].partition(">")[2] or response.text
    inline = re.sub(r"</?(a|bdi|strong|time|ins|del|code)\b[^>]*>", "", main)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())

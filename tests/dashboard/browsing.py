"""Visit the dashboard in a browser, or as a browser would."""

import html
import re
from html.parser import HTMLParser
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

    def send(self, page, action, **changes):
        """The page's first form whose address has `action` in it, as it stands but for the changes."""
        url, fields = next(it for it in _Forms(page.text).found if action in it[0])
        return self.http.post(url, data=fields | changes, follow_redirects=True)

    def teach(self, text, **terms):
        return self.send(self.post("/teach", text=text), "/teach", do="save", **terms)


class _Forms(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self._open = [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form":
            self.found.append((has["action"], {}))
        elif tag in ("select", "textarea"):
            self._open = tag, has["name"]
        elif tag == "option" and ("selected" in has or self._open[1] not in self.found[-1][1]):
            self.found[-1][1][self._open[1]] = has["value"]
        elif tag == "input" and "name" in has and "form" not in has and (has["type"] != "checkbox" or "checked" in has):
            self.found[-1][1].setdefault(has["name"], []).append(has.get("value", ""))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.found[-1][1][self._open[1]] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if self._open and tag == self._open[0]:
            self._open = None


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


def press(within, name):
    """And wait for the page that the button leads to."""
    with getattr(within, "page", within).expect_navigation():
        within.get_by_role("button", name=name, exact=True).first.click()


def tab_to(page, name):
    """By the keyboard alone, with the focus in sight at every stop."""
    describe = """() => { const it = document.activeElement;
        const label = document.getElementById(it.getAttribute("aria-labelledby")) ?? it.labels?.[0] ?? it;
        return [label.innerText, getComputedStyle(it).outlineStyle] }"""
    for _ in range(60):
        page.keyboard.press("Tab")
        text, outline = page.evaluate(describe)
        assert outline != "none", text
        if text.strip().startswith(name):
            return
    pytest.fail(f"The keyboard never reached {name}.")


def enter(page, name):
    tab_to(page, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")

from datetime import timedelta

import pytest
from fastapi.routing import iter_route_contexts

from hardwon import Hardwon
from hardwon.server.dashboard import sign_in_link
from tests.dashboard.browsing import words
from tests.server.serving import serving

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


def test_a_link_signs_one_browser_in_and_leaves_no_secret_in_the_address(hw, server, open_tab):
    link = sign_in_link(hw, hw.keys.create("demo"), server.url)
    first, second = open_tab(server, None), open_tab(server, None)
    second.expect_status(401)

    first.page.goto(link)
    first.page.wait_for_url(f"{server.url}/dashboard")
    second.page.goto(link)

    assert "has been used" in second.page.get_by_role("alert").inner_text()
    assert first.barriers() == second.barriers() == []


@both_databases
def test_a_link_lapses(hw, server):
    code = sign_in_link(hw, hw.keys.create("demo"), server.url, lasts=timedelta(0)).partition("#")[2]

    assert server.http(None).post("/dashboard/sign-in", data={"code": code}).status_code == 401


def test_signing_out_ends_the_sign_in_for_a_copy_of_the_cookie_too(web):
    visitor = web()
    cookies = dict(visitor.http.cookies)

    assert "You have signed out" in words(visitor.post("/sign-out"))
    visitor.http.cookies.update(cookies)
    assert visitor.get().url.path == "/dashboard/sign-in"


@both_databases
def test_a_sign_in_works_on_another_server_until_its_key_is_revoked(db, hw, web):
    visitor = web()
    with Hardwon(db, embedder=None) as other, serving(other) as second:
        visitor.http.base_url = second.url

        assert "Saved" in words(visitor.teach("Quote prices in euros"))
        hw.keys.revoke(hw.keys.list()[0].id)
        assert visitor.get("/lessons").url.path == "/dashboard/sign-in"
        assert visitor.post("/lessons", text="Sign as Sam").status_code == 401
    assert len(hw.agent().lessons.list()) == 1


def test_the_cookie_opens_no_other_surface_and_is_no_key(server):
    key = server.key()
    given = server.http(None).post("/dashboard/sign-in", data={"key": key})
    cookie = given.cookies["hardwon_sign_in"]

    assert key not in str(given.headers)
    assert {"HttpOnly", "Path=/dashboard", "SameSite=lax"} <= set(given.headers["set-cookie"].split("; "))
    for headers in ({"Cookie": f"hardwon_sign_in={cookie}"}, {"Authorization": f"Bearer {cookie}"}):
        for path in ("/api/v1/lessons", "/graphql", "/mcp", "/metrics", "/dashboards", "/dashboard/%2e%2e/api/v1/keys"):
            assert server.http(None).get(path, headers=headers).status_code in (401, 404), path
    for field in ("key", "code"):
        assert server.http(None).post("/dashboard/sign-in", data={field: cookie}).status_code == 401


def test_a_browser_is_led_to_sign_in_and_then_to_where_it_was_going(server):
    http, page = server.http(None), {"Accept": "text/html"}

    assert http.get("/").json()["name"] == "hardwon"
    assert "no key yet" in words(http.get("/", headers=page, follow_redirects=True))
    wanted = http.get("/dashboard/lessons?q=euros", headers=page, follow_redirects=True).url.params["next"]
    for next_, place in [(wanted, "/dashboard/lessons?q=euros"), ("//elsewhere.invalid", "/dashboard")]:
        assert http.post("/dashboard/sign-in", data={"key": server.key(), "next": next_}).headers["location"] == place


def test_a_form_from_another_site_or_another_sign_in_changes_nothing(hw, server, web):
    visitor, lesson = web(), {"text": "Quote prices in euros"}
    own = lesson | {"token": visitor.token}
    forgeries = [
        (lesson, {}),
        (lesson | {"token": web().token}, {}),
        (own, {"Origin": "http://elsewhere.invalid"}),
        (own, {"Sec-Fetch-Site": "same-site"}),
    ]

    for form, headers in forgeries:
        assert visitor.http.post("/dashboard/lessons", data=form, headers=headers).status_code == 403
    assert hw.agent().lessons.list() == []
    elsewhere = {"Sec-Fetch-Site": "cross-site"}
    assert (
        server.http(None).post("/dashboard/sign-in", data={"key": server.key()}, headers=elsewhere).status_code == 403
    )


def test_every_form_needs_its_token(server, web):
    visitor = web()
    paths = [it.path for it in iter_route_contexts(server.app.routes) if "POST" in (it.methods or ())]
    forms = [it for it in paths if it.startswith("/dashboard/") and it != "/dashboard/sign-in"]

    assert len(forms) > 15
    assert [it for it in forms if "another site" not in visitor.http.post(it).text] == []

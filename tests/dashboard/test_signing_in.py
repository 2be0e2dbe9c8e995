from datetime import timedelta

import pytest

from hardwon.server.dashboard import sign_in_link
from tests.dashboard.browsing import words


@pytest.mark.only_on("sqlite")
def test_a_link_signs_one_browser_in_and_leaves_no_secret_in_the_address(hw, server, open_tab):
    link = sign_in_link(hw, hw.keys.create("demo"), server.url)
    first, second = open_tab(server, None), open_tab(server, None)
    second.expect_status(401)

    first.page.goto(link)
    first.page.wait_for_url(f"{server.url}/dashboard")
    second.page.goto(link)

    assert "has been used" in second.page.get_by_role("alert").inner_text()
    assert first.barriers() == second.barriers() == []


def test_a_link_lapses(hw, server):
    code = sign_in_link(hw, hw.keys.create("demo"), server.url, lasts=timedelta(0)).partition("#")[2]

    assert server.http(None).post("/dashboard/sign-in", data={"code": code}).status_code == 401


def test_signing_out_ends_the_sign_in_for_a_copy_of_the_cookie_too(web):
    visitor = web()
    cookies = dict(visitor.http.cookies)

    assert "You have signed out" in words(visitor.post("/sign-out"))
    visitor.http.cookies.update(cookies)
    assert visitor.get().url.path == "/dashboard/sign-in"

"""The flows, in Chromium."""

import csv

import pytest
from playwright.sync_api import expect

from hardwon import Hardwon
from hardwon.apps.desk import Handovers
from hardwon.runtime import Approvals
from tests.dashboard.browsing import enter, tab_to
from tests.dashboard.scenes import MARKUP, Till, crowd, everything, hand_over, replied, tried

pytestmark = pytest.mark.only_on("sqlite")
# The rules of axe-core that a page's size and colours can break. Its markup is the same.
LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "link-name", "button-name"]


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.parametrize("small_and_dark", [False, True])
def test_no_page_has_a_barrier_or_runs_a_users_markup(agent, server, open_tab, small_and_dark):
    pages, tab = everything(agent, MARKUP), open_tab(server, phone=small_and_dark, dark=small_and_dark)

    for address in pages:
        page = tab.go(address)
        page.evaluate("document.querySelectorAll('main details').forEach(it => it.open = true)")

        assert page.locator("main img, main script").count() == 0
        assert tab.barriers(only=LOOKS if small_and_dark else None) == [], address


def test_the_keyboard_signs_in_declines_teaches_switches_agent_and_signs_out(hw, agent, server, open_tab):
    approval, page = Till(agent).ask(7), (tab := open_tab(server, None)).go("/inbox")
    hw.agent("writer").teach("Sign as Sam")

    page.get_by_label("Key").press_sequentially(server.key())
    enter(page, "Sign in")
    tab_to(page, "Decline…")
    page.keyboard.press("Enter")
    tab_to(page, "Why?")
    page.keyboard.type("Never refund gift cards")
    enter(page, "Decline")
    expect(page.get_by_label("Only for the user")).to_have_value("una")
    assert agent.lessons.list(all_users=True) == []
    enter(page, "Save the lesson")
    assert [it.text for it in agent.lessons.list(user="una")] == ["Never refund gift cards"]
    assert "Nobody has rated a reply" in tab.go().inner_text("main")
    enter(page, "Lessons")
    tab_to(page, "Agent")
    page.keyboard.press("Enter")
    enter(page, "writer")
    expect(page.get_by_role("link", name="Sign as Sam")).to_be_visible()
    enter(page, "Sign out")

    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert Approvals(agent).get(approval.id, user="una").status == "declined"


def test_a_double_click_approves_one_call_once(agent, server, open_tab):
    till = Till(agent)
    till.ask(7), till.ask(8)
    page = open_tab(server).go("/inbox")

    page.get_by_role("button", name="Approve").first.dblclick()
    expect(page.locator(".notice.good")).to_contain_text("Approved. It has not been carried out yet")
    # A slow second click lands on the next page.
    page.get_by_role("button", name="Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()

    till.runtime.resume_all()
    assert till.paid == ["7"]


def test_new_items_appear_and_what_is_being_typed_stays(agent, server, open_tab):
    mine, later = hand_over(agent), hand_over(agent, "Do you sell spoons?")
    theirs = hand_over(agent, "Do you ship abroad?")
    page = open_tab(server).go("/inbox")
    page.get_by_label("Your answer").last.fill("We ship to")
    page.locator(f"#{later.id}").get_by_label("Your answer").fill("Only wooden")
    page.locator(f"#{later.id}").get_by_label("Suggest this answer").check()
    page.get_by_label("Your answer").first.press_sequentially("Yes, for")

    Till(agent).ask(41)
    Handovers(agent).answer(theirs.id, "No.", all_users=True)

    # At first it takes no click, which may have been meant for the card that it pushed away.
    page.wait_for_function("() => document.querySelector('#approvals article')?.inert")
    expect(page.locator("#approvals article:not([inert])")).to_contain_text("41")
    expect(page.locator(f"#{theirs.id}")).to_contain_text("dealt with elsewhere")
    expect(page.get_by_label("Your answer").last).to_have_value("We ship to")
    page.keyboard.type(" two euros.")
    press(page, "Answer")
    expect(page.locator(".notice.good")).to_contain_text("Answered")
    expect(page.locator(".notice.good")).to_be_focused()
    expect(page.get_by_label("Your answer")).to_have_value("Only wooden")
    expect(page.get_by_label("Suggest this answer")).to_be_checked()
    assert page.evaluate("sessionStorage.length") == 0
    assert Handovers(agent).get(mine.id, user="una").answer == "Yes, for two euros."


def test_candidates_and_conflicts_are_settled_in_the_inbox(agent, server, open_tab):
    everything(agent)
    page = open_tab(server).go("/inbox")

    for button in ("Make it live", "Approve the lesson", "Retire this one"):
        with page.expect_navigation():
            press(page, button)

    texts = {it.text for it in agent.lessons.list()}
    assert agent.workflows.get("refunds").version == 3
    assert {"Offer a call", "Send the weekly report to Sales."} <= texts
    assert "Send the weekly report to Legal." not in texts
    expect(page.locator("#versions, #candidates, #reviews").locator("article")).to_have_count(0)


def test_a_lesson_is_taught_edited_retired_and_brought_back(agent, server, open_tab):
    tab = open_tab(server)
    tab.expect_status(422)
    page = tab.go("/lessons?agent=support")

    page.get_by_label("Teach a lesson").fill("Never use emoji")
    press(page, "Teach…")
    page.get_by_label("Last day").fill("2020-01-01")
    press(page, "Save the lesson")
    expect(page.get_by_role("alert")).to_be_focused()
    page.get_by_label("Last day").fill("")
    press(page, "Save the lesson")
    expect(page.locator("main")).to_contain_text("No emoji")
    page.get_by_text("Edit…").click()
    page.get_by_label("The lesson").fill("Never use exclamation marks")
    press(page, "Save the lesson")
    expect(page.get_by_role("status")).to_contain_text("Not saved yet")
    press(page, "Save the lesson")
    expect(page.locator("h1")).to_have_text("Never use exclamation marks")
    page.get_by_text("Retire…").click()
    press(page, "Retire")
    expect(page.locator(".notice.good")).to_contain_text("retired")
    assert agent.lessons.list() == []
    press(page, "Undo")

    expect(page.locator(".notice.good")).to_contain_text("undone")
    assert [it.text for it in agent.lessons.list()] == ["Never use exclamation marks"]


def test_a_workflow_shows_its_diff_and_its_trial_and_is_rolled_back(agent, server, open_tab):
    tried(agent)
    page = open_tab(server).go("/workflows")

    page.get_by_role("link", name="refunds").click()
    expect(page.locator("del, ins")).to_have_text(["14", "30"])
    page.get_by_role("link", name="See each case").click()
    expect(page.locator("tbody tr").first).to_have_text("Late parcel 0 100%0% Worse")
    page.go_back()
    page.get_by_text("Roll back to version 1…").click()
    press(page, "Roll back")

    expect(page.locator("h1")).to_have_text("refunds, version 1")
    assert agent.workflows.get("refunds").version == 1


def test_a_reply_is_explained_and_corrected_in_place(agent, server, open_tab):
    agent.teach("Sign as Sam", standing=True)
    replied(agent, user="una")
    page = open_tab(server).go("/episodes")

    page.get_by_role("link", name="Write the release note").click()
    expect(page.locator("section", has_text="Why this reply")).to_contain_text("Sign as Sam Taught by an operator")
    page.get_by_label("What should be different?").fill("Stop using bullet points")
    press(page, "Correct…")
    press(page, "Save the lesson")
    expect(page.locator("#feedback")).to_contain_text("New lesson for una")
    page.get_by_text("Make a case…").click()
    page.get_by_label("It must not say").fill("bugs")
    with page.expect_download() as download:
        press(page, "Download the case")

    assert '"lacks": ["bugs"]' in download.value.path().read_text()
    assert agent.lessons.list(user="una")[0].text == "Stop using bullet points"


def test_a_task_is_tried_on_a_phone_and_its_briefing_comes_into_sight(agent, server, open_tab):
    agent.teach("Sign as Sam", standing=True)
    page = open_tab(server, phone=True).go("/playground/task")

    page.get_by_role("textbox", name="Task").fill("Write the release note")
    press(page, "Show the briefing")

    expect(page.get_by_role("link", name="Sign as Sam")).to_be_in_viewport()


def test_a_search_goes_on_by_itself_past_the_latest_thousand_episodes(agent, server, open_tab):
    replied(agent, "An old needle")
    crowd(agent, 1_100)
    replied(agent, "A new needle")
    page = open_tab(server).go("/episodes")

    page.get_by_label("Words in the task, reply").fill("needle")
    press(page, "Search")

    expect(page.locator(".lead")).to_have_text(["A new needle", "An old needle"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines(keepends=True)))) == 2


def test_a_user_is_found_exported_and_erased(agent, server, open_tab):
    replied(agent, user="una").feedback("Stop using bullet points")
    kept, page = replied(agent, user="ivo"), open_tab(server).go("/users")

    page.get_by_role("link", name="una", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export everything").click()
    page.get_by_text("Erase…").click()
    page.get_by_label("Type the user’s name").fill("una")
    press(page, "Erase for good")

    expect(page.locator(".notice.good")).to_contain_text("Erased: 1 episode, 1 lesson")
    assert "Stop using bullet points" in download.value.path().read_text()
    assert [it.id for it in agent.episodes.list(all_users=True)] == [kept.id]

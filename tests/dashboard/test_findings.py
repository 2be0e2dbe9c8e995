"""From a failure to a fix, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from hardwon.evals.cases import read_cases
from tests.dashboard.browsing import press, words
from tests.dashboard.scenes import MARKUP

pytestmark = pytest.mark.only_on("sqlite")


def book(agent, number, *, error=None, times=1):
    episode = agent.begin(f"Book trip {number}", user=f"user {number}")
    for _ in range(times):
        episode.step("search", result="One flight")
    episode.step("pay", arguments={"amount": 90}, error=error)
    episode.finish("Booked.")
    episode.outcome(success=error is None)


def test_the_worst_finding_leads_to_its_failing_step_a_case_and_a_rule(hw, agent, server, open_tab):
    for number in range(16):
        book(agent, number, error=f"The sum does not add up {MARKUP}" if number % 2 else None)
    book(agent, 16, times=3)
    tab = open_tab(server, phone=True)
    page = tab.go("/findings")

    expect(page.locator(".list > li").first).to_contain_text("8 of 8 went badly (100%), against 0% of 9 others")
    assert page.locator(".lead").all_inner_texts() == [it.title for it in agent.diagnose().findings]
    page.locator(".lead").first.click()
    expect(page.locator(".failing").first).to_contain_text("Step 2 of 2: pay The sum does not add up <img")
    assert tab.barriers() == []
    page.get_by_role("link", name="Make a case").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the case").click()
    (case,) = read_cases(download.value.path())
    assert (case.task, [(it.tool, it.arguments) for it in case.never_calls]) == (
        "Book trip 15",
        [("pay", {"amount": 90})],
    )
    expect(page.locator("#marked")).to_contain_text("The sum does not add up")
    page.get_by_role("link", name="Teach a rule").click()
    press(page, "Save the lesson")

    assert "Before you call pay" in agent.brief("Find me a hotel", user="someone new").text
    assert hw.erase(user="user 15")["sent_for_review"] == 1


def test_a_whole_conversation_shows_each_turn_and_its_case_is_of_the_marked_one(agent, web, tmp_path):
    pay = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    said = [("user", "Book it"), ("assistant", "Which day?"), ("user", "Friday"), ("assistant", None)]
    messages = [{"role": role, "content": text} for role, text in said]
    messages[-1]["tool_calls"] = [pay]
    messages += [{"role": "tool", "tool_call_id": "1", "content": "Paid"}, {"role": "assistant", "content": "Booked."}]
    (tmp_path / "runs.jsonl").write_text(json.dumps({"messages": messages, "success": False}))
    agent.replay(tmp_path / "runs.jsonl")
    (episode,) = agent.episodes.list(all_users=True)

    shown = words(web().get(f"/episodes/{episode.id}"))

    assert "Book it Which day? Friday Used pay With none Result Paid Agent Booked." in shown
    (tmp_path / "case.jsonl").write_text(web().post(f"/episodes/{episode.id}/case?step=1", not_again="1").text)
    (case,) = read_cases(tmp_path / "case.jsonl")
    assert (case.task, [it["content"] for it in case.history]) == ("Friday", ["Book it", "Which day?"])
    assert (case.source, [it.result for it in case.recorded]) == ((episode.id,), ["Paid"])

import json

import pytest
from pydantic_ai import Agent as PydanticAgent

from hardwon import Attempt, Briefing, Case, Hardwon, Recording, Step
from hardwon.evals.case_files import add_cases
from hardwon.evals.cases import case_key, read_cases
from hardwon.evals.expectations import misses
from hardwon.records.conversations import Bounds
from hardwon.records.recordings import UNRECORDED
from hardwon.runtime import Runtime
from hardwon.runtime.hosted import host
from hardwon.runtime.runtime import rehearsing
from hardwon.testing import ScriptedModel, call
from tests.improve.history import ITEMS, record

pytestmark = pytest.mark.only_on("sqlite")
LOOK_UP = {"tool": "find_order", "arguments": {"order": "7"}, "result": "40 euros"}
OVERPAID = {"tool": "refund", "arguments": {"amount": 90}, "error": "90 is too much"}


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def test_a_case_never_sees_its_episode_even_in_another_database(hw, agent):
    for each in (agent, hw.agent("replayed again")):
        for item, queue in zip(ITEMS, ["billing", "warranty", "shipping"], strict=False):
            record(each, f"About my {item}", "I will pass that on to sales.", expected=queue)
    cases = agent.make_cases().cases
    written = [Case(it.task, contains=it.contains) for it in cases]

    def passes(agent, cases):
        return sum(it.passed for it in agent.evaluate(cases, solve=lambda task, briefing: briefing.text).cases)

    assert (passes(agent, written), passes(agent, cases), passes(hw.agent("replayed again"), cases)) == (3, 0, 0)
    assert agent.brief("About my kettle").suggestion.answer == "billing"


def test_each_kind_of_failure_makes_a_case_that_its_own_run_fails(agent):
    record(agent, "Refund order 7", steps=[LOOK_UP, OVERPAID], success=False)
    record(agent, "Find order 7", steps=[LOOK_UP] * 3)
    record(agent, "Where is it?", "In Leeds.", success=False)
    record(agent, "Sum it up", "It is 41.", user="una").feedback("No, it's 14, not 41")
    record(agent, "List them", "- a\n- b", user="una").feedback("From now on, never use bullet points")
    record(agent, "Recovered", steps=[OVERPAID], success=True)
    record(agent, "Find order 7 again", None, steps=[LOOK_UP | {"error": "No such order"}], success=False)
    record(agent, "Ship it", None, steps=[{"tool": "ship", "arguments": {"n": 1}, "error": "HTTP 503"}], success=False)

    made = agent.make_cases()

    assert [(it.tags, it.protected) for it in made.cases[::-1]] == [
        *(((tag,), False) for tag in ("error", "loop", "same-reply", "correction")),
        (("correction",), True),
    ]
    assert (made.cases[1].contains, made.cases[1].lacks) == (("14",), ("41",))
    for case in made.cases:
        run = agent.episodes.get(*case.source, all_users=True)
        assert misses(case, Attempt(run.reply, run.steps))
    assert [it.task for it in made.incomplete] == ["Ship it", "Find order 7 again"]
    assert [it.user for it in agent.make_cases(user="una").cases] == ["una", "una"]


def test_the_case_of_a_finding_is_the_turn_that_shows_it_with_those_before(agent, tmp_path):
    def calling(step):
        asked = {"role": "assistant", "tool_calls": [{"name": step["tool"], "args": step["arguments"]}]}
        return [asked, {"role": "tool", "content": step.get("result") or f"Error: {step['error']}"}]

    opening = [{"role": "user", "content": "About order 7"}, {"role": "assistant", "content": "Refund it?"}]
    messages = [opening[0], *calling(LOOK_UP), opening[1], {"role": "user", "content": "Yes"}, *calling(OVERPAID)]
    messages += [{"role": "assistant", "content": "Sorry."}, {"role": "user", "content": "Bye"}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"messages": messages, "reward": 0}))
    agent.replay(tmp_path / "log.jsonl")

    (case,) = agent.make_cases(finding=agent.diagnose().findings[0].id).cases

    assert (case.task, list(case.history), case.never_calls[0].arguments) == ("Yes", opening, {"amount": 90})
    assert case.recorded[0] == Step(**LOOK_UP)


@pytest.mark.parametrize("kind", ["runtime", "pydantic"])
def test_an_agent_gets_the_earlier_turns_and_recorded_results_and_no_tool_runs(agent, kind):
    record(agent, "Hello", "How can I help?", begin={"session": "s"})
    record(agent, "Refund me", steps=[LOOK_UP, OVERPAID], success=False, begin={"session": "s"})
    ran = []

    def find_order(order: str) -> str:
        ran.append(order)

    def refund(amount: int) -> str:
        ran.append(amount)

    model = ScriptedModel(
        [call("find_order", order="7"), call("refund", amount=90), call("refund", amount=40), "Done."]
    )
    hosted = PydanticAgent(model, tools=[find_order, refund])
    solve = rehearsing(lambda it: host(it, hosted, model=None, bounds=Bounds()))
    solve = Runtime(agent, model, tools=[find_order, refund]).solve if kind == "runtime" else solve

    ((run,),) = (it.runs for it in agent.evaluate(agent.make_cases().cases, solve=solve).cases)

    assert [(it.result, it.error) for it in run.steps[:2]] == [("40 euros", None), (None, "90 is too much")]
    assert (model.requests[0].prompts, ran, run.passed) == (("Hello", "Refund me"), [], False)


def test_a_recording_answers_in_order_and_forgives_wording_but_not_another_id():
    recorded = [Step("status", {"id": 1}, it) for it in ("queued", "done")] + [
        Step("find", {"q": "a red tea pot"}, "pot")
    ]
    recording = Recording(Briefing(text="", metadata=Case("Hi", recorded=recorded).shown))

    asked = [*[("status", {"id": 1})] * 3, ("status", {"id": 2}), ("find", {"q": "tea pot in red"})]

    assert [recording.call(*it).result for it in asked] == ["queued", "done", "done", UNRECORDED, "pot"]


@pytest.mark.parametrize("name", ["cases.json", "cases.jsonl"])
def test_a_file_of_cases_reads_back_and_keeps_a_persons_edits_when_it_grows(agent, tmp_path, name):
    file = tmp_path / name
    record(agent, "Refund order 7 🙂", steps=[LOOK_UP, OVERPAID], success=False)
    first = agent.make_cases().cases
    add_cases(first, file)
    assert tuple(read_cases(file)) == first
    file.write_text(file.read_text("utf-8").replace("Refund order 7", "Refund my order"), "utf-8")
    record(agent, "Where is it?", "In Leeds.", success=False)

    add_cases(agent.make_cases().cases, file)

    assert [it.task for it in read_cases(file)] == ["Refund my order 🙂", "Where is it?"]


def test_a_case_keeps_the_key_that_saved_results_know_it_by():
    assert case_key(Case("What is 2 + 2?", "4", note="Sums", source=["epi_1"])) == "4952695739f4ba285384969a93779a92"

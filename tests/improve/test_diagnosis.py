import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon, Step
from hardwon.api.internal.reports import Reports
from hardwon.improve.diagnosis import diagnose, run_of
from hardwon.improve.diagnosis.templates import merged, template_of
from hardwon.testing import ScriptedModel
from tests.improve.history import ITEMS, record

LOOK_UP = {"tool": "find_order", "result": {"total": 40}}


@pytest.fixture
def hw(tmp_path):
    with Hardwon(tmp_path / "test.db", embedder=None) as hardwon:
        yield hardwon


def overpaid(number):
    error = f"Error: refund of {90 + number}.50 is more than order A-{number} cost"
    return {"tool": "refund", "arguments": {"amount": 90 + number}, "error": error}


def refunds(agent, **options):
    """Returns the ids of the failures."""
    for item in ITEMS:
        record(agent, f"Return the {item}", steps=[LOOK_UP, {"tool": "refund", "result": "ok"}], success=True)
    return [
        record(agent, f"Refund my {item}", steps=[LOOK_UP, overpaid(at)], success=False, **options).id
        for at, item in enumerate(ITEMS)
    ]


def titles(runs):
    return [it.title for it in diagnose(runs).findings]


def test_an_error_is_named_with_its_counts_its_steps_and_a_lesson(agent):
    failures = refunds(agent)
    unjudged = record(agent, "Refund it all", steps=[LOOK_UP, overpaid(99)])

    (found,) = agent.diagnose().findings

    assert found.title == "refund fails: refund of … is more than order … cost"
    assert (found.count, found.judged, found.went_badly, found.rate_of_others, found.linked) == (13, 12, 12, 0, True)
    assert 0.5 < found.interval[0] < found.interval[1] <= 1
    assert [(it.episode, it.step) for it in found.examples] == [(id, 2) for id in (*failures[::-1], unjudged.id)]
    assert agent.report().diagnosis.findings == (found,)
    assert found.lesson in [it.text for it in agent.reflect().lessons]


def test_one_users_error_reaches_no_lesson_and_is_erased_from_kept_reports(hw, agent):
    for item in ITEMS[:2]:
        record(agent, f"Ship the {item}", user="una", steps=[{"tool": "ship", "error": "No road to Quillfrost farm"}])
    report = agent.report()

    assert "Quillfrost" in report.diagnosis.findings[0].title
    assert [it.text for it in agent.reflect().lessons] == [
        "If ship returns an error, read it and mend the arguments. Do not say that it worked."
    ]
    assert agent.diagnose(user="ivo").findings == ()
    hw.erase(user="una")
    assert "Quillfrost" not in str(Reports(agent, None).get(report.id))


def test_a_model_is_shown_what_was_found(tmp_path):
    asked = []
    model = ScriptedModel([lambda it: asked.append(it.prompt) or {"instruction": "Refund at most the total."}] * 4)
    with Hardwon(tmp_path / "test.db", embedder=None, model=model) as hardwon:
        refunds(hardwon.agent())
        hardwon.agent().reflect()

    assert "refund of … is more than order … cost" in asked[0]


@pytest.mark.parametrize(
    ("error", "template"),
    [
        ("Error: no such user ana@example.com", "no such user …"),
        ("KeyError: 'colour'", "KeyError: …"),
        ('{"error": {"code": 7, "message": "Seat 14C is taken."}}', "Seat … is taken"),
        ('Traceback (most recent call last):\n  File "a.py", line 3\nValueError: 3 is odd', "ValueError: … is odd"),
        ("HTTP 404 for https://shop.example/items/9", "HTTP 404 for …"),
        ("No forecast for New York, sorry", "No forecast for …, sorry"),
        ("cannot open /srv/notes/todo", "cannot open …"),
        ("", "(no message)"),
    ],
)
def test_what_varies_in_an_error_is_left_blank(error, template):
    assert template_of(error, {"place": {"city": "New York"}}) == template


def test_errors_that_differ_in_a_name_are_one_and_those_that_differ_in_meaning_are_not():
    locked, stock = (
        ["Account of Ada Byrne is locked", "Account of Bo is locked"],
        ["no tea left", "no jam left", "no oil left"],
    )

    wider = merged([*locked, *stock, "card not found", "flight not found"])

    assert set(wider.values()) == {"Account of … is locked", "no … left", "card not found", "flight not found"}


@given(st.text(), st.text(), st.lists(st.text(), max_size=4))
def test_any_error_has_a_template(error, value, others):
    templates = {template_of(it, {"value": value}) for it in (error, *others)}

    assert all(wider.strip() for wider in merged(templates).values())


def test_a_loop_is_found_but_polling_and_paging_are_not():
    same = [Step("search", {"q": "tea"}, ["green"])] * 3
    polling = [Step("status", {}, state) for state in ("queued", "running", "done")]
    paging = [Step("list", {"page": page}, ["row"]) for page in range(5)]

    assert titles([run_of("Find tea", [*polling, *paging, *same], went_badly=None)]) == [
        "search is called again and again, with the same arguments and result"
    ]


def test_a_missing_step_is_weighed_against_runs_that_made_the_same_call():
    look, pay = Step("find_order", result=1), Step("refund", result=1)
    runs = [run_of(f"careful {at}", [look, pay], went_badly=False) for at in range(20)]
    runs += [run_of(f"hasty {at}", [pay, look], went_badly=True) for at in range(8)]
    runs += [run_of(f"other {at}", [], went_badly=True) for at in range(30)]

    (found,) = diagnose(runs).findings

    assert (found.lesson, found.count, found.others, found.linked) == (
        "Call `find_order` before calling `refund`.",
        8,
        20,
        True,
    )


@pytest.mark.parametrize(("first", "is_checked"), [("lookup", True), ("Web-Search", True), ("look up order", False)])
def test_the_lesson_on_a_missing_step_stops_the_call_until_that_step_is_made(agent, first, is_checked):
    look, pay = Step(first, result=1), Step("refund", result=1)
    runs = [run_of(f"task {at}", [look, pay] if at else [pay], went_badly=None) for at in range(20)]
    agent.teach(diagnose(runs).findings[0].lesson)
    episode = agent.begin("I want my money back")

    assert bool(episode.check_call("refund")) == is_checked
    episode.step(first, result=1)
    assert not episode.check_call("refund")


def test_a_call_that_a_check_stopped_is_no_failure_of_its_tool():
    stopped = Step("refund", error="Stopped by the lesson les_1: Never refund to my ex-wife's card")

    assert titles([run_of("Refund me", [stopped] * 3, went_badly=True)]) == []


def test_a_step_made_earlier_in_the_conversation_is_not_missing():
    look, pay = Step("find_order", result=1), Step("refund", result=1)
    careful = [run_of(f"careful {at}", [look, pay], went_badly=None) for at in range(20)]
    second, first = (run_of("Yes", [step], went_badly=None, session="s") for step in (pay, look))

    assert titles([second, first, *careful]) == []
    assert titles([second, *careful]) == ["refund is called with no find_order before it"]


def test_every_turn_of_a_graded_conversation_is_looked_at(agent, tmp_path):
    said = ["Hello", "Hello!", "Move my flight", "I cannot find that booking in the system."]
    said += ["It is K7", said[-1], "Bye", "Bye."]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    (tmp_path / "log.jsonl").write_text(json.dumps({"messages": messages, "reward": 0}))
    agent.replay(tmp_path / "log.jsonl")

    assert [it.title for it in agent.diagnose().findings] == ["The same reply is given twice in a row"]


def test_among_many_errors_that_mean_nothing_a_link_is_seldom_claimed():
    claims = 0
    for seed in range(40):
        dice, runs = random.Random(seed), []
        for task in range(30):
            chance = dice.betavariate(0.5, 0.5)
            steps = [Step(f"tool{tool}", error="no") for tool in range(15) if dice.random() < 0.3]
            runs += [run_of(f"task {task}", steps, went_badly=dice.random() < chance) for _ in range(3)]
        claims += any(it.linked for it in diagnose(runs).findings)

    assert claims <= 2

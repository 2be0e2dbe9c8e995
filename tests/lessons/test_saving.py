"""Preview a rule, save it exactly, and tidy many lessons as one change."""

from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon import Check, Hardwon
from hardwon.records.errors import ConflictError, InputError, NotAllowedError, NotFoundError
from tests.server.serving import serving

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
OPPOSITES = [
    ("Keep replies short", "Go into as much depth as you can"),
    ("Be formal", "Talk like an old friend"),
    ("Quote prices in euros", "All amounts should be given in US dollars"),
    ("Offer a discount to unhappy customers", "Never give money off, whatever the complaint"),
    ("Ask for the order number first", "Do not make people look up their reference"),
    ("Sign off as Sam", "End without any name"),
]


def held(agent, **view):
    return sorted(
        (it.text, it.user or "", it.context or "") for it in agent.lessons.list(**view or {"all_users": True})
    )


def replied(agent, reply, task="Write a note", **options):
    (episode := agent.begin(task, **options)).finish(reply)
    return episode


def unconfirmed(agent, text, user="una", session="s"):
    lesson = agent.observe(f"For now, {text}", user=user, session=session).lesson
    assert lesson.unconfirmed
    return lesson


def test_a_rules_opposite_is_among_its_nearest_however_it_is_worded(agent):
    olds = [agent.lessons.save(old).lesson.id for old, _ in OPPOSITES]
    for topic in ("parcels", "invoices", "warranties", "passwords", "gift cards", "opening hours"):
        agent.lessons.save(f"Link to the help page on {topic}")
    before = agent.changes()

    shown = [[it.lesson.id for it in agent.lessons.preview(new).nearest] for _, new in OPPOSITES]

    assert [old in near for old, near in zip(olds, shown, strict=True)] == [True] * len(OPPOSITES)
    assert agent.changes() == before


@both_databases
def test_a_preview_tries_the_check_on_those_whom_the_rule_is_for_and_in_its_context(agent):
    hers = replied(agent, "Done 🎉", user="una", context="emails")
    replied(agent, "Done.", user="una", context="emails")
    his = replied(agent, "Sent 🎉", user="ivo")

    def flagged(text, **view):
        preview = agent.lessons.preview(text, **view)
        return [it.episode for it in preview.flagged], preview.tried

    assert flagged("Never use emoji", all_users=True) == ([his.id, hers.id], 3)
    assert flagged("Never use emoji", user="una") == flagged("No emoji in emails", all_users=True) == ([hers.id], 2)
    assert flagged("Never use emoji") == ([], 0)


def test_a_saved_rule_has_just_the_terms_given_and_replaces_just_the_lessons_named(agent):
    always, brief = agent.teach("Always use emoji").lesson, agent.teach("Keep replies short").lesson

    saved = agent.lessons.save("Never use emoji", standing=True, replaces=[brief.id])

    assert saved.lesson.checks == ()
    assert saved.lesson.may_conflict_with == (always.id,)
    assert [it.id for it in agent.lessons.list()] == [saved.lesson.id, always.id]
    agent.undo(saved.change.id)
    assert [it.id for it in agent.lessons.list()] == [brief.id, always.id]
    assert agent.lessons.save("Never use emoji", standing=True, beside=[always.id]).lesson.review is None
    timed = agent.lessons.save("No links in emails for the next two weeks").lesson
    assert (timed.context, timed.until) == (None, None)


def test_saving_twice_adds_one_lesson_and_a_lesson_is_replaced_once_and_only_by_its_owner(agent):
    first = agent.lessons.save("Sign as Sam", checks=[Check("ends_with", {"text": "Sam"})]).lesson

    assert agent.lessons.save("Sign as Sam", checks=first.checks).change is None
    with pytest.raises(NotAllowedError):
        agent.lessons.save("Sign as Jo", user="una", replaces=[first.id])
    agent.lessons.save("Sign as Jo", replaces=[first.id])
    with pytest.raises(ConflictError, match="is replaced"):
        agent.lessons.save("Sign as Kim", replaces=[first.id])
    assert held(agent) == [("Sign as Jo", "", "")]


@both_databases
def test_confirming_many_is_one_change_in_which_the_later_of_two_opposites_lasts(agent):
    said = [
        ("use emoji", "una", "a"),
        ("never use emoji", "una", "b"),
        ("Answer in French", "ivo", "c"),
    ]
    ids = [unconfirmed(agent, *it).id for it in said]
    before = len(agent.changes(all_users=True))

    change = agent.lessons.confirm_many(ids, all_users=True)

    assert [it.id for it in agent.lessons.list(all_users=True)] == [ids[2], ids[1]]
    assert len(agent.changes(all_users=True)) == before + 1
    agent.undo(change.id)
    assert agent.lessons.list(all_users=True) == []
    assert [agent.lessons.get(id, all_users=True).session for id in ids] == ["a", "b", "c"]


def test_one_lesson_that_cannot_be_confirmed_or_reached_stops_them_all(agent):
    ids = [unconfirmed(agent, "Answer in French").id, unconfirmed(agent, "Use emoji", session="t").id]
    agent.teach("Never use emoji")

    with pytest.raises(ConflictError, match="operator's rule"):
        agent.lessons.confirm_many(ids, user="una")
    with pytest.raises(NotFoundError):
        agent.lessons.move_many(ids, to_context="blog", user="ivo")
    with pytest.raises(NotAllowedError):
        agent.lessons.move_many(ids, to_everyone=True, user="una")
    with pytest.raises(InputError, match="not both"):
        agent.lessons.move_many(ids, to_everyone=True, to_user="ivo", all_users=True)
    assert held(agent) == [("Never use emoji", "", "")]


@both_databases
def test_lessons_moved_to_everyone_become_one_and_are_erased_with_their_speaker(hw, agent):
    ids = [replied(agent, "Hi", user=user).feedback("My name is Quill. Never use emoji").lesson.id for user in "ab"]

    change = agent.lessons.move_many(ids, to_everyone=True, all_users=True)

    (shared,) = agent.lessons.list(all_users=True)
    assert (shared.user, shared.origin, shared.source.words) == (None, "operator", shared.text)
    assert agent.begin("Hello", user="c").check("Hi 🎉")
    hw.erase(user="a"), hw.erase(user="b")
    assert agent.lessons.list(status="all", all_users=True) == []
    agent.undo(change.id)


def test_a_move_keeps_and_flags_a_rule_that_the_moved_one_reverses(agent):
    wide, hers = agent.teach("Always use emoji").lesson, agent.teach("Never use emoji", user="una").lesson

    agent.lessons.move_many([hers.id], to_everyone=True, all_users=True)

    assert [it.may_conflict_with for it in agent.lessons.list()] == [(wide.id,), ()]


_agents = count()
_PLACES = st.tuples(st.sampled_from([None, "una", "ivo"]), st.sampled_from([None, "blog"]))


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.tuples(st.sampled_from(["Be brief", "Ask first"]), _PLACES), st.booleans()), _PLACES)
def test_a_move_loses_no_rule_and_one_undo_puts_all_back(hw, lessons, place):
    agent = hw.agent(f"agent {next(_agents)}")
    saved = {(text, at): agent.lessons.save(text, user=at[0], context=at[1]).lesson.id for text, at in lessons}
    moving, before = [it for it, chosen in lessons.items() if chosen and it[1] != place], held(agent)
    if not moving:
        return
    to = {"to_user": place[0], "to_everyone": not place[0], "to_context": place[1], "to_any_context": not place[1]}

    change = agent.lessons.move_many([saved[it] for it in moving], all_users=True, **to)

    expected = {(text, place if (text, at) in moving else at) for text, at in lessons}
    assert held(agent) == sorted((text, user or "", context or "") for text, (user, context) in expected)
    agent.undo(change.id)
    assert held(agent) == before


def test_the_same_calls_work_over_http(hw, agent):
    replied(agent, "Done 🎉", user="una")
    waiting, end = unconfirmed(agent, "Answer in French"), datetime(2999, 1, 1, tzinfo=UTC)
    with serving(hw) as server, Hardwon(server.url, api_key=server.key()) as remote:
        lessons = remote.agent("support").lessons

        preview = lessons.preview("Never use emoji", all_users=True)
        saved = lessons.save(preview.rule.text, checks=preview.rule.checks, until=end).lesson
        lessons.confirm_many([waiting.id], user="una")
        lessons.move_many([saved.id], to_context="blog")

    assert (preview.flagged[0].user, saved.until, saved.checks) == ("una", end, preview.rule.checks)
    assert held(agent) == [(waiting.text, "una", ""), ("Never use emoji", "", "blog")]

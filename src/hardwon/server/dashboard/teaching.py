"""The one page on which lessons are taught and edited. Nothing is saved that it has not shown."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import APIRouter, Response

from hardwon.api.agent import Agent
from hardwon.api.internal.reports import Reports
from hardwon.api.internal.teaching import Roots, Teaching, complaint, rule_of
from hardwon.records import inputs
from hardwon.records.briefing import CROWDED_ADVICE, CROWDED_WARNING
from hardwon.records.episodes import EpisodeRecord, Feedback
from hardwon.records.errors import InputError, NotAllowedError, NotFoundError
from hardwon.records.lessons import Learned, Lesson
from hardwon.records.previews import ExactRule, RulePreview
from hardwon.runtime import Approvals
from hardwon.server.dashboard.episodes import show_episode, typed_correction
from hardwon.server.dashboard.formats import is_project
from hardwon.server.dashboard.notices import quote
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.rule_forms import RuleForm
from hardwon.server.dashboard.visits import AsAgent, AsOperator, Visit

router = APIRouter()
_CITED = 20


@dataclass(frozen=True, kw_only=True, slots=True)
class Start:
    """What the teaching began from. The address names it."""

    query: dict[str, Any] = field(default_factory=dict)
    edited: Lesson | None = None
    copied: Lesson | None = None
    episode: EpisodeRecord | None = None
    given: Feedback | None = None
    is_typed: bool = False
    """The feedback has just been typed, and is stored along with the lessons."""
    reason: str | None = None
    """Why one of the episode's calls was declined."""
    cited: tuple[str, ...] = ()
    """The episodes of a finding, whose errors the rule may quote."""

    @property
    def roots(self) -> Roots:
        lesson, episode = self.edited or self.copied, self.episode
        speaker = self.given.user if self.given and not self.is_typed else None
        return Roots(
            lesson=lesson.id if lesson else None, episodes=(episode.id,) if episode else self.cited, speaker=speaker
        )


@router.get("/teach")
def begin(visit: AsOperator) -> Response:
    start, teaching = _start(visit), _teaching(visit)
    if start.edited:
        return _page(visit, start, [RuleForm.of(rule_of(start.edited))])
    if start.copied:
        return _page(visit, start, [RuleForm.of(replace(rule_of(start.copied), user=visit.user))])
    if id := visit.asked("finding"):
        finding = Reports(visit.agent, visit.user).finding(id, visit.asked("through"))
        # Its words name a tool or an error, which no task mentions, so it could never count as relevant.
        rule = replace(teaching.understand(finding.lesson, visit.user), standing=True, context=None, until=None)
        start = Start(query={"cite": [it.episode for it in finding.examples[:_CITED]]})
        return _page(visit, start, [RuleForm.of(rule)])
    user, words = start.episode.user if start.episode else visit.user, None
    rules: list[ExactRule] = []
    if start.episode and start.given:
        rules, words = teaching.rules_in(start.given, start.episode), start.given.message
    elif start.reason:
        rules, words = teaching.rules_stated(start.reason, user), start.reason
    forms = [RuleForm.of(it) for it in rules] or [RuleForm(text=words or "", user=user or "", read_for=user or "")]
    with suppress(InputError):
        forms = [it if it.read or not it.text else it.read_again(teaching) for it in forms]
    return _page(visit, start, forms)


@router.post("/episodes/{id}/correction")
def read_correction(visit: AsAgent, id: str) -> Response:
    episode = visit.agent.episodes.get(id, **visit.view).record

    def act() -> Response:
        message, edited = typed_correction(visit, episode)
        if not (message or edited):
            raise InputError("Say what should be different, or change the reply.")
        given = complaint(episode, message, edited, visit.typed("once") or None)
        rules, user = _teaching(visit).rules_in(given, episode), episode.user or ""
        start = Start(query={"episode": id}, episode=episode, given=given, is_typed=True)
        return _page(visit, start, [RuleForm.of(it) for it in rules] or [RuleForm(user=user, read_for=user)])

    return attempt(visit, act, lambda: show_episode(visit, id))


@router.post("/teach")
def teach(visit: AsOperator) -> Response:
    start, sent, teaching = _start(visit), RuleForm.sent(visit), _teaching(visit)

    def act() -> Response:
        if visit.typed("do") == "complain" and start.is_typed:
            return _saved(visit, start, teaching.save([], start.roots, start.given))
        if not (typed := [it for it in sent if it.text]):
            raise InputError("Type the lesson, as you would tell a new colleague.")
        forms = [replace(it, user=visit.access.user(it.user or None) or "").read_again(teaching) for it in typed]
        rules = [it.rule() for it in forms]
        if visit.typed("do") != "save" or not all(map(RuleForm.shows, typed, forms)):
            return _page(visit, start, forms, unsaved=visit.typed("do") == "save")
        if start.edited:
            rules[0] = replace(rules[0], replaces=(start.edited.id, *rules[0].replaces))
        roots = replace(start.roots, origin="user") if is_project(visit.agent.name) else start.roots
        return _saved(visit, start, _teaching(visit, visit.unchanged()).save(rules, roots, start.given))

    return attempt(visit, act, lambda: _page(visit, start, sent))


def _teaching(visit: Visit, agent: Agent | None = None) -> Teaching:
    """An operator who is looking as one user may still teach for another."""
    return Teaching(agent or visit.agent, **({"all_users": True} if visit.access.sees_all_users else visit.view))


def _start(visit: Visit) -> Start:
    query = {name: visit.asked(name) for name in ("edit", "copy", "episode", "feedback", "approval")}
    start = Start(query=query)
    if id := query["edit"] or query["copy"]:
        lesson = visit.agent.lessons.get(id, **visit.view)
        return replace(start, edited=lesson) if query["edit"] else replace(start, copied=lesson)
    if query["approval"]:
        call = Approvals(visit.agent).get(query["approval"], **visit.view)
        return replace(start, episode=visit.agent.episodes.get(call.episode, **visit.view).record, reason=call.reason)
    if not query["episode"]:
        named = inputs.names(visit.request.query_params.getlist("cite"), "cite", limit=_CITED)
        cited = tuple(it.id for it in visit.listings.episodes_named(named))
        return Start(query={"cite": cited}, cited=cited)
    episode = visit.agent.episodes.get(query["episode"], **visit.view)
    start = replace(start, episode=episode.record)
    if query["feedback"]:
        for given in (it for it in episode.feedback_given() if it.id == query["feedback"]):
            return replace(start, given=given)
        raise NotFoundError("That episode has no such feedback.")
    if any(typed := typed_correction(visit, episode.record)):
        return replace(start, given=complaint(episode.record, *typed, visit.typed("once") or None), is_typed=True)
    return start


def _page(visit: Visit, start: Start, forms: Sequence[RuleForm], *, unsaved: bool = False) -> Response:
    once = visit.typed("once") or secrets.token_hex(8)
    previews = [_preview(visit, it) for it in forms]
    return page(visit, "teach.html", start=start, forms=forms, previews=previews, unsaved=unsaved, once=once)


def _preview(visit: Visit, form: RuleForm) -> RulePreview | None:
    """None for a form that is empty or has a mistake in it."""
    with suppress(InputError, NotAllowedError):
        if form.text:
            visit.access.user(form.user or None)
            return _teaching(visit).preview(replace(form, last_day="").rule())
    return None


def _saved(visit: Visit, start: Start, results: Sequence[Learned]) -> Response:
    change = next((it.change for it in results if it.change), None)
    notice = " ".join(["Saved." if change else "No lesson was added.", *dict.fromkeys(map(_said, results))])
    if left_out := next((it.left_out for it in reversed(results) if it.left_out), ()):
        notice += f" Briefings have no room for {len(left_out):,} of your rules, such as {quote(left_out[0])}."
        notice += f" {CROWDED_ADVICE}"
    if start.episode and start.given:
        notice = notice if results else "The complaint is recorded, and no lesson was added."
        url = visit.url(f"/episodes/{start.episode.id}") + "#feedback"
    elif start.reason:
        url = visit.url("/inbox")
    elif len(results) == 1 and (lesson := results[0].lesson):
        url = visit.url(f"/lessons/{lesson.id}", user=visit.user and (lesson.user or visit.user))
    else:
        url = visit.url("/lessons")
    return done(visit.request, url, notice, undo=change.id if change else None)


def _said(learned: Learned) -> str:
    # After its colon, a reason quotes the lesson that this one replaces, narrows or may conflict with.
    said, colon, _ = learned.reason.partition(CROWDED_WARNING)[0].partition(": ")
    if not (colon and (lesson := learned.lesson)):
        return said
    replaced = learned.change.evidence.get("replaced", ()) if learned.change else ()
    if learned.action == "replaced" and not replaced:
        return "It replaces an earlier lesson."
    others = replaced or [next(filter(None, (lesson.exception_to, *lesson.may_conflict_with)), lesson.id)]
    return f"{said}{colon}{' and '.join(map(quote, others))}"

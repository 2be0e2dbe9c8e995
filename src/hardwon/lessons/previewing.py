"""Show what a rule would do, and store nothing."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hardwon.agent_env import AgentEnv
from hardwon.checks.kinds import run_check
from hardwon.lessons.index import detached
from hardwon.lessons.relating import closeness, kinship
from hardwon.lessons.relevance import LessonIndex, choose
from hardwon.lessons.revision import Draft, held_lessons, may_replace, relate_to_held
from hardwon.lessons.saving import exact_draft
from hardwon.lessons.teaching import Terms, draft_of
from hardwon.records.episodes import EpisodeRecord, Step
from hardwon.records.identity import Scope
from hardwon.records.lessons import Lesson, Violation
from hardwon.records.listings import EpisodeFilter
from hardwon.records.pages import Paging
from hardwon.records.previews import ExactRule, Flagged, Neighbour, RulePreview
from hardwon.store.queries.listings import episodes

CallCheck = Callable[[Sequence[Lesson], str, Mapping[str, Any], Sequence[Step]], list[Violation]]
"""Takes lessons, a tool, its arguments and the steps before it."""
_NEAREST = 5
_NEAREST_FOR_EVERYONE = 2
_TRIED = 100
_QUOTED = 300


def understand(env: AgentEnv, text: str, *, user: str | None, terms: Terms) -> ExactRule:
    """With the terms that are given, and the others as `teach` reads them from the words."""
    return rule_of(draft_of(env, text, origin="operator", user=user, terms=terms).lesson)


def rule_of(lesson: Lesson) -> ExactRule:
    terms = {name: getattr(lesson, name) for name in ("text", "user", "standing", "context", "until", "checks")}
    return ExactRule(**terms)


def preview(env: AgentEnv, scope: Scope, rule: ExactRule, check_call: CallCheck) -> RulePreview:
    """The checks are tried on the latest episodes that the scope sees, of those whom the rule is for."""
    draft, latest = exact_draft(env, rule), list[EpisodeRecord]()
    if rule.checks:
        with env.database.read() as connection:
            latest = episodes.find(connection, scope, EpisodeFilter(whose=rule.user), Paging(size=_TRIED)).items
    tried = _in_context(draft.lesson, [it for it in latest if it.reply or it.steps])
    flagged = (next(_faults(draft.lesson, it, check_call), None) for it in tried)
    return RulePreview(rule=rule, nearest=_nearest(env, draft), flagged=tuple(filter(None, flagged)), tried=len(tried))


def _nearest(env: AgentEnv, draft: Draft) -> tuple[Neighbour, ...]:
    """Those that seem related come first. The closest others follow, since the model misses some reversals."""
    new = draft.lesson
    held = held_lessons(env, new.user, draft.vector).values()
    entries = [(old, vector) for old, vector in held if old.user == new.user or not old.unconfirmed]
    related = {old.id: (old, how) for old, how in relate_to_held(draft, entries, None)}
    scores = closeness(new.text, draft.vector, entries) + kinship([new], [old for old, _ in entries])[0]
    ranked = [entries[row][0] for row in np.argsort(-scores, kind="stable").tolist()]
    own, wider = [it for it in ranked if it.user == new.user], [it for it in ranked if it.user != new.user]
    for old in (*own[:_NEAREST], *wider[:_NEAREST_FOR_EVERYONE]):
        related.setdefault(old.id, (old, "unrelated"))
    return tuple(
        Neighbour(detached(old), how, how in ("repeat", "reversal") and may_replace(new, old))
        for old, how in related.values()
    )


def _in_context(lesson: Lesson, latest: list[EpisodeRecord]) -> list[EpisodeRecord]:
    """Those on which it would have been served, were it a standing lesson with no end."""
    if not lesson.context:
        return latest
    index = LessonIndex()
    index.put([(replace(lesson, standing=True, until=None), None)])
    return [it for it in latest if choose([index], it.task, None, context=it.context, now=it.at).served]


def _faults(lesson: Lesson, episode: EpisodeRecord, check_call: CallCheck) -> Iterator[Flagged]:
    for place, step in enumerate(episode.steps):
        for it in check_call([lesson], step.tool, step.arguments, episode.steps[:place]):
            text = (episodes.target_of(step.arguments) or json.dumps(step.arguments, ensure_ascii=False))[:_QUOTED]
            yield Flagged(episode=episode.id, user=episode.user, tool=step.tool, text=text, message=it.message)
    for check in lesson.checks:
        if episode.reply and (message := run_check(check, episode.reply)):
            yield Flagged(
                episode=episode.id, user=episode.user, tool=None, text=episode.reply[:_QUOTED], message=message
            )

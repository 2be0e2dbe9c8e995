"""Find what a person means by "forget that", among their own lessons and facts, and take it back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.english.words import terms
from hardwon.lessons.relating import closeness
from hardwon.lessons.revision import Revision, held_lessons
from hardwon.memories import facts
from hardwon.records.episodes import Feedback, RuleReceipt
from hardwon.records.errors import ConflictError
from hardwon.records.identity import now
from hardwon.records.lessons import Lesson, Origin, RuleResult
from hardwon.records.memories import Memory
from hardwon.records.messages import Observed, Said, said_later
from hardwon.store.tables import changes, feedback, lessons, memories, messages

_Entry = tuple[Lesson | Memory, Vectors | None]
_ASKING = frozenset(
    terms(
        "forget scratch drop delete remove erase ignore disregard cancel undo unlearn wipe clear scrap take back never "
        "mind please actually ok okay oh wait sorry hmm want need like said say told tell asked mentioned gave wrote "
        "know remember remembering stop memory rule instruction preference request thing stuff bit part earlier last "
        "previous ago everything anything whole one longer apply applies anymore u ur pls im dont stored saved keep"
    )
)
_EVERYTHING = re.compile(
    r"\b(?:everything|all)\b.*\b(?:about me|told you|taught you|you know|my \w+s)\b", re.IGNORECASE
)
_NAMES_A_RULE = re.compile(r"\b(?:rule|instruction|preference)s?\b", re.IGNORECASE)
_OWN_WORDS = re.compile(r"\b(?:i|my|me|rules?|instructions?|preferences?|remember|know|memory)\b", re.IGNORECASE)
_ONE_THING = re.compile(r"\b(?:the|this|that)\b", re.IGNORECASE)
_LOOKED_BACK = 10
"""Messages, for "forget that rule". A bare "forget that" means only the last."""
_ABOUT = 0.3
"""The cosine from which a lesson or fact may be what the words name."""
_AS_CLOSE = 0.05


@dataclass(frozen=True, slots=True)
class Forgotten:
    lessons: Sequence[Lesson] = ()
    facts: Sequence[Memory] = ()
    changes: Sequence[RuleReceipt] = ()
    """To undo, so that what the last message replaced or repeated is as it was before."""


def meant_by(env: AgentEnv, requests: Sequence[str], said: Said) -> Forgotten:
    held = held_lessons(env, said.user, None).values()
    own: list[_Entry] = [
        (it, vector)
        for it, vector in held
        if (it.user, it.origin) == (said.user, "user") and not said_later(it.said_at, said.at)
    ]
    known = facts.held(env, said.user, env.state(None), at=now())
    own += [(it, vector) for it, vector in known if not said_later(facts.said_at(it), said.at)]
    meant: dict[str, Lesson | Memory] = {}
    undone: list[RuleReceipt] = []
    for words in requests:
        if subject := " ".join(word for word in re.findall(r"[\w'’-]+", words) if set(terms(word)) - _ASKING):
            meant |= {it.id: it for it in _named(env, subject, words, own)}
        elif _EVERYTHING.search(words):
            meant |= {it.id: it for it, _ in own}
        elif last := _last_that_taught(env, said, _LOOKED_BACK if _NAMES_A_RULE.search(words) else 1):
            ids = {*(rule.lesson for rule in last.rules if rule.action == "added"), *last.facts}
            # "That rule" is the rule itself, however often it was said.
            again = "reinforced" if _NAMES_A_RULE.search(words) else None
            ids |= {rule.lesson for rule in last.rules if rule.action == again}
            meant |= {it.id: it for it, _ in own if it.id in ids}
            undone = [it for it in last.rules if it.change and it.action in {"replaced", "reinforced"} - {again}]
    found = meant.values()
    return Forgotten(
        [it for it in found if isinstance(it, Lesson)], [it for it in found if isinstance(it, Memory)], undone
    )


def take_back(
    revision: Revision, forgotten: Forgotten, at: datetime | None, reason: str, by: Origin = "user"
) -> tuple[list[RuleResult], list[str]]:
    """One change for each, so that each can be undone alone. Also returns the ids of the facts."""
    connection, scope = revision.connection, revision.scope
    results, statuses = [], {it.id: it.status for it in forgotten.lessons}
    for lesson in lessons.get_many(connection, scope, statuses):
        if lesson.status == statuses[lesson.id]:
            values = {"status": "retired", "said_at": at or lesson.said_at}
            change = revision.change(lesson, values, action="retired", by=by, reason=reason)
            revision.in_force.pop(lesson.id, None)
            results.append(
                RuleResult(action="retired", reason=reason, lesson=replace(lesson, status="retired"), change=change)
            )
    for receipt in forgotten.changes:
        with suppress(ConflictError), connection.begin_nested():
            change = changes.undo(connection, scope, receipt.change or "", by=by, reason=reason)
            now_stands = next(iter(lessons.get_many(connection, scope, [change.subject])), None)
            results.append(RuleResult(action="retired", reason=reason, lesson=now_stands, change=change))
            revision.in_force.pop(change.subject, None)
    gone = memories.get_many(connection, scope, {it.id for it in forgotten.facts}) if forgotten.facts else []
    for fact in gone:
        edits = facts.expiring([fact], at or now())
        change = changes.make(
            connection, scope, edits, action="retired", subject=fact.id, by=by, user=fact.user, reason=reason
        )
        results.append(RuleResult(action="retired", reason=reason, change=change))
    return results, [fact.id for fact in gone]


def _named(env: AgentEnv, text: str, words: str, own: Sequence[_Entry]) -> list[Lesson | Memory]:
    holding = [it for it, _ in own if set(terms(text)) <= set(terms(it.text))]
    if not _OWN_WORDS.search(words):
        # "Forget about the report" calls off a task.
        return holding if len(holding) == 1 and not _ONE_THING.search(words) else []
    if holding:
        return holding
    # "My job" is nearer than "job" to what someone said of themselves.
    text = f"my {text}" if re.search(r"\b(?:my|i)\b", words, re.IGNORECASE) else text
    scores = closeness(text, env.embed(text), own).tolist()
    least = max(_ABOUT, max(scores, default=0) - _AS_CLOSE)
    return [it for (it, _), score in zip(own, scores, strict=True) if score >= least]


def _last_that_taught(env: AgentEnv, said: Said, count: int) -> Feedback | Observed | None:
    """Among the last messages of the session."""
    scope = env.scope(said.user)
    with env.database.read() as connection:
        recent: list[tuple[Feedback | Observed, str | None]] = [
            *feedback.latest(connection, scope, _LOOKED_BACK),
            *((it, it.session) for it in messages.latest(connection, scope, _LOOKED_BACK)),
        ]
    # One that is kept to be read later may be this very message.
    here = [it for it, session in recent if session == said.session and not it.is_unread]
    latest = sorted(here, key=lambda it: it.at, reverse=True)[:count]
    return next((it for it in latest if it.facts or any(rule.change for rule in it.rules)), None)

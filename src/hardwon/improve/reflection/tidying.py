"""Merge inferred lessons that say the same, and retire those that no task needs. Nobody's own rule is touched."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.english.words import all_terms
from hardwon.lessons.relating import relate
from hardwon.lessons.revision import revising
from hardwon.records.errors import ConflictError
from hardwon.records.identity import now
from hardwon.records.lessons import IN_FORCE, Change, Lesson
from hardwon.store.queries import surveys
from hardwon.store.tables import changes, lessons

_STALE_AFTER = timedelta(days=90)
_CHANCES_TO_BE_NEEDED = 200
_NEARLY_THE_SAME = 0.75
_FRAMING = "a an the their your its his her to by please always just really be sure make remember try start begin first"
_FILLERS = frozenset(all_terms(f"{_FRAMING} customer user"))

_Entry = tuple[Lesson, Vectors | None]


def tidy_lessons(env: AgentEnv) -> list[Change]:
    """Each step is a change that can be undone, and one that was undone is not made again."""
    everyone = env.scope(all_users=True)
    with env.database.read() as connection:
        found = lessons.inferred_with_status(connection, everyone, IN_FORCE)
        spared = {
            it.subject for it in changes.history(connection, everyone) if it.undone_by and "tidied" in it.evidence
        }
    found = [(lesson, embedding) for lesson, embedding in found if lesson.id not in spared]
    vectors = indexes.stored_vectors(env, env.state(None), found)
    alike: dict[tuple[object, ...], list[_Entry]] = defaultdict(list)
    made = []
    for (lesson, _), vector in zip(found, vectors, strict=True):
        if _is_stale(env, lesson):
            reason = f"No task has called for it in {_STALE_AFTER.days} days."
            made += _change(env, lesson, {"status": "retired"}, "retired", reason)
        else:
            alike[lesson.user, lesson.context, lesson.until, lesson.standing].append((lesson, vector))
    for duplicate, kept in (pair for entries in alike.values() for pair in _duplicates(entries)):
        values = {"status": "replaced", "replaced_by": kept.id}
        made += _change(env, duplicate, values, "merged", f"It says the same as {kept.id}.")
    return made


def _is_stale(env: AgentEnv, lesson: Lesson) -> bool:
    """An agent that was idle gave no lesson a chance, so time alone makes none stale."""
    since = now() - _STALE_AFTER
    if lesson.updated_at > since:
        return False
    with env.database.read() as connection:
        if (used := surveys.last_credited(connection, env.scope(), lesson.id)) and used > since:
            return False
        return surveys.count_judged_since(connection, env.scope(lesson.user), since) >= _CHANCES_TO_BE_NEEDED


def _duplicates(entries: Sequence[_Entry]) -> Iterator[tuple[Lesson, Lesson]]:
    """Each duplicate with the lesson that stays: a confirmed one, else the older."""
    kept: list[_Entry] = []
    for lesson, vector in sorted(entries, key=lambda entry: (entry[0].status != "active", entry[0].id)):
        relations = {old.id: relation for old, relation in relate(lesson, vector, kept)}
        twins = (
            old
            for old, known in kept
            if relations.get(old.id) == "repeat"
            or (relations.get(old.id) in (None, "unsure") and _nearly_the_same((lesson, vector), (old, known)))
        )
        if twin := next(twins, None):
            yield lesson, twin
        else:
            kept.append((lesson, vector))


def _nearly_the_same(one: _Entry, other: _Entry) -> bool:
    """Close in meaning is not enough, for so is a rule's opposite: the words that matter must be the same too."""
    if one[1] is not None and other[1] is not None and one[1] @ other[1] < _NEARLY_THE_SAME:
        return False
    first, second = ([term for term in all_terms(it.text) if term not in _FILLERS] for it, _ in (one, other))
    return first == second and one[0].checks == other[0].checks


def _change(env: AgentEnv, lesson: Lesson, values: Mapping[str, Any], action: str, reason: str) -> list[Change]:
    # Someone else may have decided on the lesson meanwhile, and their decision stands.
    with suppress(ConflictError), revising(env, lesson.user) as revision:
        return [revision.change(lesson, values, action=action, by="inferred", reason=reason, evidence={"tidied": True})]
    return []

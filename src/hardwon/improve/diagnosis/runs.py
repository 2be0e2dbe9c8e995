"""Episodes, cut down to the signs of trouble that each shows by itself."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from hardwon.agent_env import AgentEnv
from hardwon.improve.diagnosis.templates import template_of
from hardwon.improve.themes.observations import LONGEST, MAX_OBSERVED, Surveyed, result_of, task_id_of
from hardwon.records.answers import folded
from hardwon.records.diagnosis import FindingKind
from hardwon.records.episodes import ERROR, TURNS, Step, stopped_by, turns_in
from hardwon.store.queries import surveys

SAME_CALL, SAME_FAILURE = "the same call", "the same failure"
_TIMES_IN_A_LOOP = 3
_SHORTEST_REPEAT = 30
"""Characters. People and agents both say "yes" and "you are welcome" many times."""
_GOOD_ENDINGS = (None, "replied", "waiting", "cancelled", "interrupted")
_EMPTY = ("", "[]", "{}")


class Sign(NamedTuple):
    kind: FindingKind
    tool: str | None
    detail: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Run(Surveyed):
    went_badly: bool | None
    """None with no result."""
    session: str | None = None
    signs: Mapping[Sign, int | None] = field(default_factory=dict)
    """Each with the first step that shows it, counting from 1."""
    first_calls: Mapping[str, int] = field(default_factory=dict)
    turns: Sequence[tuple[int | None, int | None]] = ()
    """Hashes of what was said and replied, where that is long enough for a repeat to mean something."""


def latest_runs(
    env: AgentEnv,
    user: str | None = None,
    *,
    skip: Callable[[str], bool] | None = None,
    through: str | None = None,
    limit: int = MAX_OBSERVED,
) -> list[Run]:
    """Newest first, with a result or without. `through` is the id of the newest."""
    scope = env.scope(user)
    # A page begins after an id, and this one sorts just above `through`.
    found = env.paged(lambda connection, after: surveys.acted(connection, scope, after), through and f"{through}0")
    return list(islice((_of_row(row) for row in found if skip is None or not skip(row.task)), limit))


def run_of(task: str, steps: Sequence[Step], *, went_badly: bool | None, **more: Any) -> Run:
    signs = dict(reversed(list(_signs(steps)))) | more.pop("signs", {})
    first_calls = {step.tool: number for number, step in reversed(list(_made(steps)))}
    return Run(task=task[:LONGEST], went_badly=went_badly, signs=signs, first_calls=first_calls, **more)


def _of_row(row: Any) -> Run:
    signs: dict[Sign, None] = {}
    if row.ending not in _GOOD_ENDINGS:
        why = f": {template_of(str(error), {})}" if (error := row.metadata.get(ERROR)) else ""
        signs[Sign("ending", None, row.ending.replace("_", " ") + why)] = None
    turns = [(it.said, it.reply) for it in turns_in(row.metadata, TURNS)] or [(row.task, row.reply)]
    return run_of(
        row.task,
        [Step(**step) for step in row.steps],
        went_badly=any(result) if (result := result_of(row)) else None,
        id=row.id,
        task_id=task_id_of(row.metadata),
        user=row.user,
        session=row.session,
        signs=signs,
        turns=[(_hashed(said), _hashed(reply)) for said, reply in turns],
    )


def _hashed(text: str | None) -> int | None:
    return hash(folded(text[:LONGEST])) if text and len(text) >= _SHORTEST_REPEAT else None


def _made(steps: Sequence[Step]) -> Iterator[tuple[int, Step]]:
    """A call that a person or a check stopped never ran. Its error quotes a lesson, which may be one user's."""
    return ((at, it) for at, it in enumerate(steps, 1) if it.approved is not False and not stopped_by(it.error))


def _signs(steps: Sequence[Step]) -> Iterator[tuple[Sign, int]]:
    calls: Counter[tuple[str, str]] = Counter()
    failures: Counter[Sign] = Counter()
    for number, step in _made(steps):
        if step.error is not None:
            yield (sign := Sign("error", step.tool, template_of(step.error, step.arguments))), number
            failures[sign] += 1
            if failures[sign] == _TIMES_IN_A_LOOP:
                yield Sign("loop", step.tool, SAME_FAILURE), number
            continue
        # Polling gets a new answer in the end. Only a call that brings nothing new is part of a loop.
        call = step.tool, json.dumps([step.arguments, step.result], sort_keys=True, default=str)
        calls[call] += 1
        if calls[call] == _TIMES_IN_A_LOOP:
            yield Sign("loop", step.tool, SAME_CALL), number
        if step.result in ([], {}) or (isinstance(step.result, str) and step.result.strip() in _EMPTY):
            yield Sign("empty_result", step.tool, ""), number

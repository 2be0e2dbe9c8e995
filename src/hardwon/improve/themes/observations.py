"""Episodes with a result, cut down to what the search for themes needs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import unpack
from hardwon.evals.outcomes import satisfaction_of
from hardwon.records.answers import folded, without_reasoning
from hardwon.records.cases import Case
from hardwon.records.episodes import Step, success_of
from hardwon.records.secrets import mask
from hardwon.records.themes import MAX_CITED
from hardwon.store.queries import surveys
from hardwon.store.tables import rows

MAX_OBSERVED = 5_000
LONGEST = 1_000
"""Characters kept of a task, reply or answer."""
_UNHAPPY = 2.5
_REPEATED = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class Surveyed:
    """An episode, or the result on a case."""

    task: str
    id: str | None = None
    task_id: str | None = None
    user: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Observation(Surveyed):
    failed: bool
    unhappy: bool = False
    share: str | None = None
    reply: str | None = None
    expected: str | None = None
    events: frozenset[tuple[str, str]] = frozenset()
    """Each a tool, and what happened to it."""
    workflow: str | None = None
    case: Case | None = None
    complaints: tuple[str, ...] = ()
    vector: Vectors | None = field(default=None, compare=False, repr=False)

    @property
    def went_badly(self) -> bool:
        return self.failed or self.unhappy


def observe(env: AgentEnv, user: str | None = None, *, skip: Callable[[str], bool] | None = None) -> list[Observation]:
    """The latest episodes with a result, newest first, without those whose task is to be skipped."""
    scope = env.scope(user)
    found = env.paged(lambda connection, after: surveys.judged(connection, scope, after))
    return observations_of(row for row in found if skip is None or not skip(row.task))


def observations_of(found: Iterable[Any]) -> list[Observation]:
    observed = list(islice(_observations(found), MAX_OBSERVED))
    # In the middle of a change of embedder, words alone are used rather than two kinds of vector.
    comparable = len({embedder for _, embedder in observed} - {None}) < 2
    return [it if comparable else replace(it, vector=None) for it, _ in observed]


def result_of(row: Any) -> tuple[bool, bool] | None:
    """Whether it failed, and whether its user was unhappy. None with no result."""
    success, satisfaction = success_of(row), satisfaction_of(row)
    if success is None and satisfaction is None:
        return None
    return success is False, satisfaction is not None and satisfaction <= _UNHAPPY


def task_id_of(metadata: Mapping[str, Any]) -> str | None:
    return None if metadata.get("task_id") is None else str(metadata["task_id"])


def events_of(steps: Sequence[Step]) -> frozenset[tuple[str, str]]:
    calls = Counter(step.tool for step in steps)
    return frozenset(
        [(tool, "called") for tool in calls]
        + [(tool, "repeated") for tool, count in calls.items() if count >= _REPEATED]
        + [(step.tool, "failed") for step in steps if step.error is not None and step.approved is not False]
        + [(step.tool, "denied") for step in steps if step.approved is False]
    )


def number_tasks(observations: Sequence[Surveyed]) -> NDArray[np.intp]:
    """The same number for all runs of one task: those with the same text, or the same `task_id` in their metadata."""
    first: dict[tuple[str, str], int] = {}
    earlier = list(range(len(observations)))

    def earliest(position: int) -> int:
        while earlier[position] != position:
            earlier[position] = earlier[earlier[position]]
            position = earlier[position]
        return position

    for position, it in enumerate(observations):
        for kind, key in (("text", folded(it.task)), ("id", it.task_id)):
            if key is not None:
                low, high = sorted(map(earliest, (position, first.setdefault((kind, key), position))))
                earlier[high] = low
    return np.unique(np.fromiter(map(earliest, range(len(earlier))), np.intp), return_inverse=True)[1]


def cited(observations: Iterable[Observation]) -> tuple[str, ...]:
    return tuple(sorted({it.id for it in observations if it.id}, reverse=True)[:MAX_CITED])


def _observations(found: Iterable[Any]) -> Iterator[tuple[Observation, str | None]]:
    for row in found:
        if (result := result_of(row)) is None:
            continue
        failed, unhappy = result
        embedding = rows.embedding_of(row)
        observation = Observation(
            id=row.id,
            task=mask(row.task[:LONGEST]),
            task_id=task_id_of(row.metadata),
            user=row.user,
            share=row.share,
            reply=row.reply and mask(without_reasoning(row.reply)[:LONGEST]),
            expected=row.expected and mask(row.expected[:LONGEST]),
            failed=failed,
            unhappy=unhappy,
            events=events_of([Step(**step) for step in row.steps]),
            workflow=row.workflow,
            vector=unpack(embedding)[0] if embedding else None,
        )
        yield observation, row.embedder

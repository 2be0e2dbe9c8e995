"""The seam between whatever proposes changes and the gate that decides on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.cases import Case
from hardwon.records.episodes import EpisodeRecord, Step
from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_LESSON, MAX_TEXT
from hardwon.store.tables import episodes


@dataclass(frozen=True, slots=True)
class Proposal:
    """A lesson for everyone or, with `workflow`, the whole new text of that workflow."""

    text: str
    workflow: str | None = field(default=None, kw_only=True)
    reason: str = field(default="", kw_only=True)
    episodes: Sequence[str] = field(default=(), kw_only=True)
    """The ids of the episodes that it was drawn from."""
    domain: str | None = field(default=None, kw_only=True)
    standing: bool | None = field(default=None, kw_only=True)
    """For a lesson. Like `domain`, it is read from the words when it is not given."""

    def __post_init__(self) -> None:
        inputs.optional_name(self.workflow, "workflow")
        inputs.text(self.text, "A proposal", limit=MAX_TEXT if self.workflow else MAX_LESSON)
        inputs.text(self.reason, "reason", allow_empty=True)
        object.__setattr__(self, "episodes", inputs.names(self.episodes, "episodes", limit=1_000))


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """How the agent did on one proposing case. The reply, steps and failures are those of its worst try."""

    case: Case
    score: float
    """The mean of its tries."""
    reply: str | None
    """None after a crash, or if it was not kept across a restart."""
    failures: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    workflow: str | None = None
    """The name of the workflow in its briefing."""

    @property
    def task(self) -> str:
        return self.case.task

    @property
    def expected(self) -> str | None:
        return self.case.expected


class Scorer(Protocol):
    def __call__(self, proposal: Proposal, cases: Sequence[Case] | None = None) -> Sequence[Result]:
        """Run a proposal on these proposing cases, or on all, and give the results in the same order.

        It stores no candidate. Runs count against the budget, and one that was made before is not paid for again.
        """


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """All that a proposer may know."""

    _env: AgentEnv
    """The live agent, to read. Its `model` is None when there is none."""
    results: Sequence[Result]
    """Of the agent as it is, on the proposing cases."""
    is_hidden: Callable[[str], bool]
    """Whether a task is that of a deciding case. A proposal that cites an episode with such a task is dropped."""
    rejected: Sequence[Proposal]
    """Earlier proposals that lost or were taken back, newest first."""
    score: Scorer
    charge: Callable[[float | None, int | None], None]
    """Count the cost and tokens of the proposer's own model call against the budget."""

    def episodes(self) -> Iterator[EpisodeRecord]:
        """Of every user, newest first, without those whose task is hidden."""
        scope = self._env.scope(all_users=True)
        found = self._env.paged(lambda it, after: episodes.page(it, scope, after=after, newest_first=True))
        return (episode for episode in found if not self.is_hidden(episode.task))


Proposer = Callable[[Evidence], Sequence[Proposal]]
"""Returns its most promising proposals first."""


def checked_proposals(returned: object) -> Sequence[Proposal]:
    if not isinstance(returned, list | tuple) or not all(isinstance(it, Proposal) for it in returned):
        raise InputError(f"A proposer must return a list of Proposal, not {returned!r:.60}.")
    return returned

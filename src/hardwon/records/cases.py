"""Cases, and what an agent did with one."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from hardwon.records import inputs
from hardwon.records.briefing import Briefing
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check
from hardwon.records.recordings import HISTORY, RECORDED

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class CallPattern:
    """A tool call that a case expects or forbids. Only the arguments given here are compared."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    approved: bool | None = field(default=None, kw_only=True)
    """The person's decision. None matches any."""

    def __post_init__(self) -> None:
        inputs.name(self.tool, "tool")
        object.__setattr__(self, "arguments", inputs.metadata(self.arguments, "arguments"))
        if self.approved is not None:
            inputs.flag(self.approved, "approved")


@dataclass(frozen=True, slots=True)
class Case:
    """A task with expectations. It passes when all of them hold."""

    task: str
    expected: str | None = None
    """The whole reply, exactly, apart from space at its ends."""
    id: str | None = field(default=None, kw_only=True)
    user: str | None = field(default=None, kw_only=True)
    context: str | None = field(default=None, kw_only=True)
    workflow: str | None = field(default=None, kw_only=True)
    metadata: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Passed to the agent in the briefing, so it must not hold the answer."""
    tags: Sequence[str] = field(default=(), kw_only=True)
    contains: Sequence[str | Sequence[str]] = field(default=(), kw_only=True)
    """Texts that the reply holds, in any letter case. Of an inner list, any one will do."""
    lacks: Sequence[str] = field(default=(), kw_only=True)
    checks: Sequence[Check] = field(default=(), kw_only=True)
    calls: Sequence[CallPattern] = field(default=(), kw_only=True)
    never_calls: Sequence[CallPattern] = field(default=(), kw_only=True)
    approvals: Sequence[CallPattern] | None = field(default=None, kw_only=True)
    """All the calls that are put to a person. Empty means that none may be."""
    state: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Part of the state of the agent's world when it has finished."""
    rubric: str | None = field(default=None, kw_only=True)
    """What a model judge should find true of the reply."""
    protected: bool = field(default=False, kw_only=True)
    """A candidate that breaks this case is never promoted, and the gate fails if it does."""
    at_most: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    """The most times that each of these tools is called."""
    preceded_by: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """For each of these tools, one that must have been called before it is."""
    history: Sequence[Mapping[str, str]] = field(default=(), kw_only=True)
    """The chat messages before the task. The agent gets them, and `recorded`, from a `Recording`."""
    recorded: Sequence[Step] = field(default=(), kw_only=True)
    """Calls with their results, which stand in for the tools."""
    source: Sequence[str] = field(default=(), kw_only=True)
    """The episodes that it was made from. They, and any with the same task, are kept out of its briefing."""
    note: str | None = field(default=None, kw_only=True)
    """For whoever reads it."""

    def __post_init__(self) -> None:
        inputs.text(self.task, "task")
        for name in ("id", "user", "context", "workflow"):
            inputs.optional_name(getattr(self, name), name)
        for name in ("expected", "rubric", "note"):
            if getattr(self, name) is not None:
                inputs.text(getattr(self, name), name, allow_empty=name == "expected")
        checked = {
            "metadata": inputs.metadata(self.metadata),
            "tags": inputs.names(self.tags, "tags"),
            "contains": tuple(map(_text_or_choice, _items(self.contains, "contains"))),
            "lacks": tuple(inputs.text(text, "An item of lacks") for text in _items(self.lacks, "lacks")),
            "checks": _records(Check, self.checks, "checks"),
            "calls": _records(CallPattern, self.calls, "calls"),
            "never_calls": _records(CallPattern, self.never_calls, "never_calls"),
            "approvals": None if self.approvals is None else _records(CallPattern, self.approvals, "approvals"),
            "state": inputs.metadata(self.state, "state"),
            "protected": inputs.flag(self.protected, "protected"),
            "at_most": {
                tool: inputs.count(it, "at_most") for tool, it in inputs.metadata(self.at_most, "at_most").items()
            },
            "preceded_by": {
                tool: inputs.name(it, "preceded_by")
                for tool, it in inputs.metadata(self.preceded_by, "preceded_by").items()
            },
            "history": tuple(map(_message, _items(self.history, "history"))),
            "recorded": _records(Step, self.recorded, "recorded"),
            "source": inputs.names(_items(self.source, "source"), "source"),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.history or self.recorded:
            inputs.metadata(self.shown, "The metadata, history and recorded results")

    @property
    def shown(self) -> Mapping[str, Any]:
        """The metadata of its briefing."""
        kept = {HISTORY: list(self.history), RECORDED: list(map(asdict, self.recorded))}
        return {**self.metadata, **{key: value for key, value in kept.items() if value}}

    @property
    def has_expectations(self) -> bool:
        listed = (self.contains, self.lacks, self.checks, self.calls, self.never_calls, self.state, self.rubric)
        return self.expected is not None or self.approvals is not None or any((*listed, self.at_most, self.preceded_by))

    @property
    def label(self) -> str:
        """Its id or, without one, the start of its task."""
        return self.id or " ".join(self.task[:400].split())[:80]


@dataclass(frozen=True, slots=True)
class MadeCases:
    cases: tuple[Case, ...]
    """Newest first. The run that each was made from fails it."""
    incomplete: tuple[Case, ...]
    """Of failures that show nothing to expect. They lack only an expectation."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """What an agent did with a task."""

    reply: str
    steps: Sequence[Step] = ()
    state: Mapping[str, Any] = field(default_factory=dict)
    """The state of the agent's world when it finished."""
    cost: float | None = None
    tokens: int | None = None


Solve = Callable[[str, Briefing], str | Attempt | Awaitable[str | Attempt]]
"""The agent under test. It is given the task and the briefing, and never the expectations."""
Score = Callable[[Case, Attempt], float | tuple[float, str]]
"""A score from 0 to 1, where 1 passes, alone or with the reason for it."""


def from_fields(kind: type[T], given: Mapping[str, Any], what: str) -> T:
    """A record from a JSON object. A misspelt key would quietly drop an expectation, so it is refused."""
    known = [it.name for it in fields(kind)]  # type: ignore[arg-type]
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"{what} has the unknown key {unknown[0]!r:.60}. The keys are: {', '.join(known)}.")
    if known[0] not in given:
        raise InputError(f"{what} needs the key {known[0]!r}.")
    return kind(**given)


def _items(value: object, name: str) -> Sequence[Any]:
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list | tuple):
        raise InputError(f"{name} must be a list, not {type(value).__name__}.")
    return value


def _message(item: object) -> dict[str, str]:
    match item:
        case {"role": "user" | "assistant" as role, "content": content, **rest} if not rest:
            return {"role": role, "content": inputs.text(content, "A message of history")}
    raise InputError('Each message of history must be {"role": "user" or "assistant", "content": its text}.')


def _text_or_choice(item: object) -> str | tuple[str, ...]:
    if isinstance(item, list | tuple) and item:
        return tuple(inputs.text(text, "An item of contains") for text in item)
    return inputs.text(item, "An item of contains")


def _records(kind: type[T], value: object, name: str) -> tuple[T, ...]:
    """Each is given as a record, as a mapping of its fields, or by its first field alone."""

    def record(item: object) -> T:
        if isinstance(item, kind):
            return item
        if isinstance(item, Mapping):
            return from_fields(kind, item, f"An item of {name}")
        return kind(inputs.name(item, f"An item of {name}"))  # type: ignore[call-arg]

    return tuple(map(record, _items(value, name)))

"""Where each sign of trouble is seen, among many runs. Nothing here looks at how a run turned out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hardwon.improve.diagnosis.runs import Run, Sign
from hardwon.improve.diagnosis.templates import merged

SAME_REPLY, SAME_MESSAGE = "the same reply", "the same message"
_USUAL = 2 / 3
"""The share of a tool's runs in which another comes first, for that to be the usual way."""
_FEWEST_TO_SHOW_A_WAY = 6


@dataclass(slots=True)
class Sighting:
    steps: dict[int, int | None] = field(default_factory=dict)
    """The position of each run that shows it, with the step."""
    among: Sequence[int] | None = None
    """The runs that could have shown it. None for all."""


def sightings(runs: Sequence[Run]) -> dict[Sign, Sighting]:
    """The runs are newest first."""
    templates: dict[str | None, set[str]] = defaultdict(set)
    for sign in (sign for run in runs for sign in run.signs if sign.kind == "error"):
        templates[sign.tool].add(sign.detail)
    wider = {tool: merged(found) for tool, found in templates.items()}
    seen: dict[Sign, Sighting] = defaultdict(Sighting)
    for position, run in enumerate(runs):
        for sign, step in sorted(run.signs.items(), key=lambda it: it[1] or 0):
            grouped = sign._replace(detail=wider[sign.tool][sign.detail]) if sign.kind == "error" else sign
            seen[grouped].steps.setdefault(position, step)
    for position, detail in _repeats(runs):
        seen[Sign("loop", None, detail)].steps[position] = None
    return {**seen, **dict(_missing_steps(runs))}


def _conversations(runs: Sequence[Run]) -> list[list[int]]:
    """The positions of each session's runs, oldest first."""
    found: dict[object, list[int]] = defaultdict(list)
    for position in reversed(range(len(runs))):
        run = runs[position]
        found[(run.user, run.session) if run.session else position].append(position)
    return list(found.values())


def _repeats(runs: Sequence[Run]) -> Iterator[tuple[int, str]]:
    for conversation in _conversations(runs):
        before: tuple[int | None, int | None] = None, None
        for position in conversation:
            for turn in runs[position].turns:
                for detail, now, earlier in zip((SAME_MESSAGE, SAME_REPLY), turn, before, strict=True):
                    if now is not None and now == earlier:
                        yield position, detail
                before = turn


def _missing_steps(runs: Sequence[Run]) -> Iterator[tuple[Sign, Sighting]]:
    """Calls made without one that usually comes before them, in that run or earlier in its conversation."""
    preceded: dict[str, dict[int, frozenset[str]]] = defaultdict(dict)
    for conversation in _conversations(runs):
        earlier: set[str] = set()
        for position in conversation:
            for tool in sorted(calls := runs[position].first_calls, key=calls.__getitem__):
                preceded[tool][position] = frozenset(earlier - {tool})
                earlier.add(tool)
    for tool, before in preceded.items():
        for first, count in Counter(first for tools in before.values() for first in tools).items():
            if max(_FEWEST_TO_SHOW_A_WAY, _USUAL * len(before)) <= count < len(before):
                lacking = {at: runs[at].first_calls[tool] for at in sorted(before) if first not in before[at]}
                yield Sign("missing_step", tool, first), Sighting({**lacking}, sorted(before))

"""What a case keeps of the conversation that it came from, so that it runs with nothing real being called."""

from collections.abc import Mapping, Sequence
from typing import Any

from hardwon.records.briefing import Briefing
from hardwon.records.episodes import Step

# Keys in the metadata of a case's briefing.
HISTORY = "hardwon.history"
RECORDED = "hardwon.recorded"
UNRECORDED = "No result was recorded for this call, and it was not made. Carry on as if it had worked."


class Recording:
    """In `solve`, it gives a case's earlier turns, and stands in for the agent's tools."""

    def __init__(self, briefing: Briefing) -> None:
        self.history: list[dict[str, str]] = list(briefing.metadata.get(HISTORY, ()))
        """Chat messages, to go before the task."""
        self.steps: list[Step] = []
        """The calls made so far, for the `Attempt`."""
        self._briefing = briefing

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Step:
        """The call, with the result or the error that was recorded for it."""
        step = recorded_step(self._briefing, tool, arguments, self.steps) or Step(tool, arguments, UNRECORDED)
        self.steps.append(step)
        return step


def recorded_step(briefing: Briefing, tool: str, arguments: Mapping[str, Any], made: Sequence[Step]) -> Step | None:
    """A call that is made again gets its next result. One that is only worded otherwise gets that of its like."""
    recorded = [Step(**it) for it in briefing.metadata.get(RECORDED, ()) if it["tool"] == tool]
    same = [it for it in recorded if it.arguments == arguments]
    if not (found := same or [it for it in recorded if it.error is None and _reworded(it.arguments, arguments)]):
        return None
    times = sum((it.tool, it.arguments) == (tool, arguments) for it in made)
    step = found[min(times, len(found) - 1)]
    return Step(tool, arguments, step.result, step.error)


def _reworded(recorded: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    """A model seldom words a query the same way twice. Another id or amount is another call."""
    differing = (
        values for key in {*recorded, *given} if (values := (recorded.get(key), given.get(key)))[0] != values[1]
    )
    return all(isinstance(it, str) and it.strip().count(" ") > 1 for values in differing for it in values)

"""What the user is told when the model has not said it."""

from collections.abc import Sequence

from hardwon.records.conversations import Ending
from hardwon.runtime.progress import Call

_TOO_MUCH = "Sorry, I could not finish that within my limit of {}. Please ask for a smaller part of it."
_BROKEN = "Sorry, something went wrong on my side. Please try again in a moment."
TEXTS: dict[Ending, str] = {
    "waiting": "That needs a person's approval, and I have asked for it.",
    "step_limit": _TOO_MUCH.format("steps"),
    "token_limit": _TOO_MUCH.format("tokens"),
    "tool_limit": _TOO_MUCH.format("tool calls"),
    "session_limit": "Sorry, this conversation has reached its limit of steps. Please start a new one.",
    "timeout": "Sorry, that took too long. Please try again in a moment.",
    "model_error": _BROKEN,
    "crashed": _BROKEN,
    "interrupted": "Sorry, I was stopped before I could finish.",
}


def with_consequences(text: str, ending: Ending, calls: Sequence[Call]) -> str:
    """Say what the user must know whatever the model wrote, lest they ask for something twice."""
    notes = []
    for call in calls:
        name = call.tool.replace("_", " ")
        if call.approval and call.unknown:
            notes.append(f"The outcome of this action is unknown, and it has not been tried again: {name}.")
        elif call.step and call.step.approved and call.step.error is None and ending != "replied":
            notes.append(f"This was approved and has been done: {name}.")
    return "\n".join([text, *notes])

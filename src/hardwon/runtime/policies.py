"""Let a plain function take the place of the model."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.llm.awaiting import awaited
from hardwon.records.cases import Attempt
from hardwon.records.errors import InputError
from hardwon.runtime.context import Context
from hardwon.runtime.progress import Call, Move, Situation


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A policy's wish to call a tool. It is asked again with the result in `context.steps`."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


Choice = str | Attempt | ToolCall | Sequence[ToolCall]
Policy = Callable[[Context], Choice | Awaitable[Choice]]


def decide(policy: Policy, situation: Situation) -> Move:
    context = situation.context
    if situation.redraft:
        # Asking again would repeat whatever its own tools did. A draft that needed none is safe to ask for.
        if context.steps:
            return Move()
        text = f"{context.briefing.text}\n\n{situation.redraft[-1][1]}".strip()
        context = replace(context, briefing=replace(context.briefing, text=text))
    choice: Any = awaited(policy(context))
    if isinstance(choice, str):
        return Move(choice)
    if isinstance(choice, Attempt):
        situation.progress.spend(choice.tokens, choice.cost)
        situation.progress.steps.extend(choice.steps)
        return Move(choice.reply)
    calls = choice if isinstance(choice, Sequence) else [choice]
    if not all(isinstance(call, ToolCall) for call in calls):
        raise InputError(f"The function must return the reply as text, not {type(choice).__name__}.")
    return Move(calls=[Call("", call.tool, dict(call.arguments)) for call in calls])

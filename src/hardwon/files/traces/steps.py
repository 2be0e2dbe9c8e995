"""Find a run's tool calls, each once. A call may show in a span of its own, in a model's messages, or in both."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hardwon.files.dialects import Call, Message
from hardwon.files.messages import answered
from hardwon.files.traces.spans import Span
from hardwon.records.episodes import Step


@dataclass(slots=True, eq=False)
class _Seen:
    call: Call
    at: float
    result: Message | None = None
    span: Span | None = None


def steps_of(models: Sequence[Span], chains: Sequence[Span], tools: Sequence[Span]) -> tuple[Step, ...]:
    """Each list is oldest first."""
    seen = _in_messages(models) or _in_messages(chains)
    results = {it.answers: it for span in (*chains, *models) for it in (*span.given, *span.gave) if it.answers}
    unmatched: dict[str, list[_Seen]] = defaultdict(list)
    for it in seen:
        unmatched[it.call.tool].append(it)
    for span, call in ((span, span.call) for span in tools if span.call):
        rivals = unmatched[call.tool]
        same_id = (it for it in rivals if call.id and it.call.id == call.id)
        free = [it for it in rivals if not (call.id and it.call.id) and it.at <= span.end]
        alike = (it for it in rivals if it.call.arguments == call.arguments)
        if match := next(same_id, None) or next(alike, None) or next(iter(free), None):
            rivals.remove(match)
            match.span = span
        else:
            seen.append(_Seen(call, span.start, span=span))
    return tuple(_step(it, it.result or results.get(it.call.id or "")) for it in sorted(seen, key=lambda it: it.at))


def _in_messages(spans: Sequence[Span]) -> list[_Seen]:
    """Each prompt repeats the calls before it, so a call is known by its content and by how many like it came first."""
    found: dict[tuple[str, int], _Seen] = {}
    for span in spans:
        copies: Counter[str] = Counter()
        waiting: list[_Seen] = []
        this_turn = max((at + 1 for at, it in enumerate(span.given) if it.role == "user"), default=0)
        for message in (*span.given[this_turn:], *span.gave):
            for call in message.calls:
                key = json.dumps([call.tool, call.id or call.arguments], sort_keys=True)
                copies[key] += 1
                waiting.append(found.setdefault((key, copies[key]), _Seen(call, span.start)))
            asked = (it for it in waiting if message.answers is None or it.call.id in (None, message.answers))
            if message.role == "tool" and (first := next(asked, None)):
                waiting.remove(first)
                first.result = first.result or message
    return list(found.values())


def _step(seen: _Seen, told: Message | None) -> Step:
    """`told` is the result as the model was given it."""
    step, span = Step(seen.call.tool, seen.call.arguments), seen.span
    if span is None:
        return answered(step, told) if told else step
    step = replace(step, seconds=span.end - span.start if span.end > span.start > 0 else None)
    result = span.gave[0] if span.gave else told
    if span.error is not None:
        return replace(step, error=span.error or (result.text if result else "") or "The tool failed.")
    # A span may hold a framework's wrapper around the result, which the model never saw.
    result = told if told and told.text and not (result and result.failed) else result
    return answered(step, result) if result else step

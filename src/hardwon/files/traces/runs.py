"""Put a trace's spans together as the runs of an agent. Any span may be missing, the root included."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from hardwon.files.dialects import Message
from hardwon.files.messages import Turn, turns_of
from hardwon.files.traces.spans import Span
from hardwon.files.traces.steps import steps_of
from hardwon.records.episodes import Step

_OUTER = ("trace", "agent", "chain")
_DEEPEST = 200


@dataclass(frozen=True, kw_only=True, slots=True)
class TracedRun:
    spans: Sequence[Span]
    name: str
    said: str | None
    """The user's message. None if the trace holds none."""
    other_input: str | None
    reply: str | None
    steps: tuple[Step, ...]
    earlier: tuple[Turn, ...]
    user: str | None
    session: str | None
    at: datetime | None
    seconds: float | None
    tokens: int | None
    cost: float | None
    error: str | None
    """Why it crashed."""
    scores: dict[str, float | str]
    verdict: float | None
    correction: str | None
    is_whole: bool
    """Its outermost span has come. Until then, what looks like the user's message may be a prompt made from it."""
    has_root: bool
    """So has its service's first span, which ends last and is often the only one to name the user."""


class _Tree:
    def __init__(self, spans: Sequence[Span]) -> None:
        by_id = {span.id: span for span in spans}
        envelope = next((span for span in spans if span.kind == "trace"), None)
        self.above: dict[str, list[Span]] = {}
        """The spans above each, nearest first."""
        self._rooted = {}
        for span in spans:
            path, top = {span.id: span}, span
            while top.parent in by_id and top.parent not in path and len(path) < _DEEPEST:
                top = by_id[top.parent]
                path[top.id] = top
            self._rooted[span.id] = top.parent is None
            self.above[span.id] = [*list(path.values())[1:], *([envelope] if envelope and top is not envelope else [])]

    def head_of(self, span: Span) -> Span:
        """The outermost span around it that is an agent's, or that was given something."""
        return next((it for it in reversed(self.above[span.id]) if _opens(it) or it.kind in ("model", "tool")), span)

    def is_outermost(self, span: Span) -> bool:
        """Rather than a part whose parent is missing."""
        return span.kind == "agent" or self._rooted[span.id]

    def is_under(self, span: Span, *kinds: str) -> bool:
        return any(it.kind in kinds for it in self.above[span.id])

    def wrappers(self, span: Span) -> Iterator[Span]:
        """Several libraries may each record the same call, one inside the other."""
        for it in self.above[span.id]:
            if it.kind == span.kind:
                yield it
            elif it.kind in ("model", "tool", "agent"):
                return


def _opens(span: Span) -> bool:
    return span.kind == "agent" or (span.kind in _OUTER and bool(span.given or span.other_input))


def runs_of(spans: Sequence[Span]) -> list[TracedRun]:
    """The spans are distinct and oldest first. With no runs, they show no agent at work."""
    tree = _Tree(spans)
    groups: dict[str, list[Span]] = defaultdict(list)
    shared: list[Span] = []
    for span in spans:
        head = tree.head_of(span)
        is_work = (_opens(head) or head.kind in ("model", "tool")) and not tree.is_under(head, "aside")
        (groups[head.id] if is_work else shared).append(span)
    parts: list[list[Span]] = []
    said = None
    for id, group in groups.items():
        asked = _asked(group, tree)
        if not parts or (said and asked and _starts_anew(next(it for it in group if it.id == id), asked, said, tree)):
            parts.append([])
            said = None
        parts[-1] += group
        said = said or (asked[-1].text if asked else None)
    # Scores judge how the trace ended.
    return [
        _run(part, [it for it in shared if part is parts[-1] or it.kind not in ("score", "aside")], tree)
        for part in parts
    ]


def _starts_anew(head: Span, asked: Sequence[Message], said: str, tree: _Tree) -> bool:
    if asked[-1].text == said:
        return False
    goes_on = any(it.role == "user" and it.text == said for it in asked)
    return goes_on or (head.kind in _OUTER and tree.is_outermost(head))


def _spoken(spans: Iterable[Span], tree: _Tree) -> list[Span]:
    """Those in the conversation with the user, and not in one that a tool or a guardrail had."""
    return [it for it in spans if not tree.is_under(it, "tool", "aside")]


def _asked(spans: Sequence[Span], tree: _Tree) -> Sequence[Message]:
    """The messages up to the user's last, from the first and outermost span that has one."""
    for span in sorted(_spoken(spans, tree), key=lambda it: (it.kind != "trace", it.start, len(tree.above[it.id]))):
        if said := [at for at, it in enumerate(span.given) if it.role == "user" and it.text]:
            return span.given[: said[-1] + 1]
    return ()


def _run(own: Sequence[Span], shared: Sequence[Span], tree: _Tree) -> TracedRun:
    spans = sorted((*own, *shared), key=lambda it: (it.kind != "trace", it.start, len(tree.above[it.id])))
    work = [it for it in spans if not tree.is_under(it, "aside")]
    models = [it for it in work if it.kind == "model" and not any(up.given or up.gave for up in tree.wrappers(it))]
    heads = [it for it in own if it.kind in _OUTER and tree.head_of(it) is it and tree.is_outermost(it)]
    last_calls = _spoken(models, tree)[-1:]
    asked = _asked(own, tree)
    reply = _reply(heads[-1:], last_calls, [it for it in _spoken(spans, tree) if it.kind in _OUTER])
    failed = [it.error for it in (*heads[-1:], *([] if reply else last_calls)) if it.error is not None]
    start, end = min((it.start for it in own if it.start), default=0), max(it.end for it in own if it.kind != "score")
    tokens, cost = (_total(spans, tree, field) for field in ("tokens", "cost"))
    return TracedRun(
        spans=spans,
        name=own[0].name,
        said=asked[-1].text if asked else None,
        other_input=next((it.other_input for it in heads if it.other_input), None),
        reply=None if failed and heads and not heads[-1].gave else reply,
        steps=steps_of(models, [it for it in work if it.kind in _OUTER], list(_tools(work, tree))),
        earlier=_earlier(asked, _spoken(models, tree)),
        user=next((it.user for it in _spoken(spans, tree) if it.user), None),
        session=next((it.session for it in _spoken(spans, tree) if it.session), None),
        at=datetime.fromtimestamp(start, UTC) if start else None,
        seconds=end - start if end > start > 0 else None,
        tokens=None if tokens is None else int(tokens),
        cost=cost,
        error=failed[0] if failed else None,
        scores={name: value for it in sorted(spans, key=lambda it: it.end) for name, value in it.scores.items()},
        verdict=min((it.verdict for it in spans if it.verdict is not None), default=None),
        correction=next((it.correction for it in sorted(spans, key=lambda it: -it.end) if it.correction), None),
        is_whole=bool(heads) or any(tree.is_outermost(it) for it in own),
        has_root=any(it.has_remote_parent or (it.parent is None and it.kind != "score") for it in spans),
    )


def _tools(spans: Sequence[Span], tree: _Tree) -> Iterator[Span]:
    """Of two spans for one call the outer stands, with the error of either."""
    tools = {it.id: it for it in spans if it.kind == "tool" and it.call and it.call.tool != "(merged tools)"}
    for span in list(tools.values()):
        same = (up for up in tree.wrappers(span) if up.call and span.call and up.call.tool == span.call.tool)
        if (outer := next((tools[up.id] for up in same if up.id in tools), None)) is not None:
            error = span.error if outer.error is None else outer.error
            tools[outer.id] = replace(outer, error=error, gave=outer.gave or span.gave)
            del tools[span.id]
    return iter(tools.values())


def _reply(head: Sequence[Span], last_call: Sequence[Span], outer: Sequence[Span]) -> str | None:
    """What the run gave back or, failing that, the model's last words."""
    for span in (*head, *last_call):
        # Words that go with a call are no reply to the user.
        if (said := [it for it in span.gave if it.role == "assistant"]) and not said[-1].calls and said[-1].text:
            return said[-1].text
    if other := next((it.other_output for it in (*head, *last_call) if it.other_output), None):
        return other
    # A part of the run may give back anything, so it is heard only if there is nothing else to go on.
    parts = sorted((it for it in outer if it.kind == "agent" or not last_call), key=lambda it: -it.end)
    return next((it.gave[-1].text for it in parts if it.gave and it.gave[-1].role == "assistant"), None) or None


def _earlier(asked: Sequence[Message], models: Sequence[Span]) -> tuple[Turn, ...]:
    """An agent may be given only the new message, while its model is shown the history too."""
    for messages in (asked, *(it.given for it in models[:1])) if asked else ():
        said = [at for at, it in enumerate(messages) if it.role == "user" and it.text == asked[-1].text]
        if said and (turns := tuple(it for it in turns_of(messages[: said[-1]]) if it.reply)):
            return turns
    return ()


def _total(spans: Sequence[Span], tree: _Tree, field: str) -> float | None:
    """Summed over the model calls. The spans around them may repeat that sum, so they count only in its absence."""
    counted = [it for it in spans if getattr(it, field) is not None]
    calls = [it for it in counted if it.kind == "model" and all(getattr(up, field) is None for up in tree.wrappers(it))]
    tops = calls or [it for it in counted if all(getattr(up, field) is None for up in tree.above[it.id])]
    return sum(getattr(it, field) for it in tops) if tops else None

"""Turn coding agents' transcripts into conversations, for one agent to learn as it would a chat log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hardwon.files.chats import Conversation
from hardwon.files.messages import Turn
from hardwon.files.transcripts import Event, read_transcript
from hardwon.records.episodes import Step
from hardwon.records.inputs import UNSTORABLE
from hardwon.records.limits import MAX_NAME, MAX_STEPS, MAX_TEXT

_MAX_ARGUMENT = 2_000


def conversations_of(files: Sequence[Path]) -> Iterator[Conversation]:
    for number, file in enumerate(files, 1):
        if first := next((it for it in read_transcript(file) if it.kind == "prompt"), None):
            turns, id = tuple(_turns(read_transcript(file))), first.session[:MAX_NAME]
            yield Conversation(line=number, turns=turns, id=id, user=None, at=first.at)


def _turns(events: Iterable[Event]) -> Iterator[Turn]:
    """The words that come with a refusal open a turn, as a prompt does."""
    said, reply = None, None
    steps: dict[str, Step] = {}
    for event in events:
        if event.kind == "call" and len(steps) < MAX_STEPS:
            arguments = {name: _cut(str(it), _MAX_ARGUMENT) for name, it in list(event.arguments.items())[:20]}
            steps[event.id] = Step(event.tool[:MAX_NAME] or "unnamed", arguments)
        elif event.kind == "reply":
            reply = _cut(event.text, MAX_TEXT)
        elif step := steps.get(event.id):
            error = _cut(event.text, _MAX_ARGUMENT) or None
            steps[event.id] = replace(step, approved=False) if event.kind == "refusal" else replace(step, error=error)
        if event.text and event.kind in ("prompt", "refusal"):
            if said:
                yield Turn(said, reply, tuple(steps.values()))
            said, reply, steps = _cut(event.text, MAX_TEXT), None, {}
    if said:
        yield Turn(said, reply, tuple(steps.values()))


def _cut(text: str, limit: int) -> str:
    return UNSTORABLE.sub("", text[:limit])

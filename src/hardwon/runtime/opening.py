"""Open a message's episode, once the message has been learned from as feedback on the reply before it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.learning import feedback
from hardwon.learning.briefing import Request
from hardwon.recall.embedder import Encoder, Vectors
from hardwon.records import inputs
from hardwon.records.lessons import Learned


def open_episode(
    agent: Agent, request: Request, *, session: str, ref: str | None, previous: str | None
) -> tuple[Episode, Learned | None]:
    # Checked first, so that a message which is refused has taught nothing.
    inputs.optional_name(ref, "ref")
    space, learned = agent._space, None
    if space.encoder is not None:
        space = replace(space, encoder=_Remembering(space.encoder))
    if previous is not None:
        said = feedback.given(request.task, None, None, None)
        learned = feedback.learn(space, space.scope(request.user), previous, said)
    options: Mapping[str, Any] = {name: getattr(request, name) for name in ("user", "context", "metadata", "workflow")}
    return Agent(space).begin(request.task, session=session, ref=ref, **options), learned


class _Remembering(Encoder):
    """Reading a short message and briefing it embed the same text, and that is the dearest part of both."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder.embedder)
        self._known: dict[tuple[str, ...], Vectors] = {}

    def encode(self, texts: Sequence[str]) -> Vectors:
        if (key := tuple(texts)) not in self._known:
            self._known[key] = super().encode(texts)
        return self._known[key]

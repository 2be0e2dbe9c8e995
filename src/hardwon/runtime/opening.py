"""Open a message's episode, and learn from the message: as feedback on the reply before it, or for its rules."""

from dataclasses import replace

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.learning import feedback, loop
from hardwon.learning.briefing import Request
from hardwon.learning.echo import own_words
from hardwon.learning.reading import read_message
from hardwon.learning.space import Space
from hardwon.recall.remembering import Remembering
from hardwon.records import inputs
from hardwon.records.identity import now
from hardwon.records.lessons import Learned


def open_episode(
    agent: Agent, request: Request, *, session: str, ref: str | None, previous: str | None
) -> tuple[Episode, Learned | None]:
    # Checked first, so that a message which is refused has taught nothing.
    inputs.optional_name(ref, "ref")
    space, learned = agent._space, None
    if space.encoder is not None:
        space = replace(space, encoder=Remembering(space.encoder))
    scope, said = space.scope(request.user), feedback.given(request.task, None, None, None)
    if previous is not None:
        learned = feedback.learn(space, scope, previous, said)
    opening = loop.prepare(space, request, session=session, ref=ref, at=None)
    loop.record_all(space, [opening])
    record = opening.episode
    # A first message has no reply to judge, so only its rules count. They are in force for its own reply.
    if previous is None and _states_a_rule(space, request.task):
        learned = feedback.learn(space, scope, record.id, said)
        opening = loop.prepare(space, request, session=session, ref=ref, at=None)
        record = loop.amend(space, scope, record.id, lambda it: replace(it, served=opening.episode.served))
    return Episode(space, scope, record, opening.briefing, opening.vector), learned


def _states_a_rule(space: Space, message: str) -> bool:
    return bool(read_message(own_words(message), reply=None, encoder=space.encoder, now=now()).rules)

"""Learn a plain correction in the few milliseconds that a waiting reply can spare."""

from dataclasses import replace

from hardwon.api.agent import Agent
from hardwon.learning.echo import own_words
from hardwon.learning.reading import read_message
from hardwon.recall.remembering import Remembering
from hardwon.records.identity import now

MAX_HURRIED = 300
"""Characters. Reading takes time for each sentence."""


def hurried(agent: Agent, message: str, reply: str | None) -> Agent | None:
    """If the message's words alone show a correction, a handle that learns it and briefs it quickly, with no model."""
    if len(message) > MAX_HURRIED:
        return None
    rules = read_message(own_words(message), reply=reply, encoder=None, now=now()).rules
    if not rules:
        return None
    encoder = agent._space.encoder
    if encoder is not None:
        encoder = Remembering(encoder, [message, *(rule.text for rule in rules)])
    return Agent(replace(agent._space, model=None, encoder=encoder))

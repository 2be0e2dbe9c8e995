"""Open a message's episode, and learn from the message: as feedback on the reply before it, or by itself."""

from hardwon import loop
from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.briefing.assembly import Request
from hardwon.feedback.given import given
from hardwon.observing import observe
from hardwon.records import inputs
from hardwon.records.lessons import Learned
from hardwon.records.messages import Said


def open_episode(
    agent: Agent, request: Request, *, ref: str | None, previous: str | None
) -> tuple[Episode, Learned | None]:
    # Checked first, so that a message which is refused has taught nothing.
    inputs.optional_name(ref, "ref")
    env, scope = agent._env, agent._env.scope(request.user)
    learned: Learned | None
    if previous is None:
        heard = observe(env, request.task, Said(request.user, request.session))
        learned = heard if heard.results or heard.facts else None
    else:
        learned = loop.feedback(env, scope, previous, given(request.task, None, None, None))
    opening = loop.prepare(env, request, ref=ref)
    loop.record_all(env, [opening])
    return Episode(env, scope, opening.episode, opening.briefing, opening.vector), learned

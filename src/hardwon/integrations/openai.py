"""An OpenAI client whose chat completions and responses are briefed, checked and learned from."""

from typing import TypeVar

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.integrations.chat import OnReply
from hardwon.integrations.clients import around
from hardwon.integrations.exchange import ChatSettings
from hardwon.integrations.wire import COMPLETIONS, RESPONSES
from hardwon.records import inputs
from hardwon.records.errors import MissingExtraError

try:
    from openai import AsyncOpenAI, OpenAI
except ImportError as error:
    raise MissingExtraError("Wrapping an OpenAI client", "openai") from error

__all__ = ["wrap"]

Client = TypeVar("Client", OpenAI, AsyncOpenAI)


def wrap(
    client: Client,
    agent: Agent | AsyncAgent,
    *,
    user: str | None = None,
    session: str | None = None,
    context: str | None = None,
    tries: int = 2,
    on_reply: OnReply | None = None,
) -> Client:
    """A copy of the client with the loop around every chat completion and response that it asks for.

    Args:
        user: Whose lessons these are. Without it, a request's own `user` or `safety_identifier`. With none
            at all, what is said stays in its conversation.
        tries: How many drafts a reply may take. A streamed reply is checked, but cannot be taken back.
        on_reply: Called with the episode, and with what its reply still breaks.
    """
    settings = ChatSettings(
        agent=blocking_agent(agent),
        user=user,
        session=session,
        context=context,
        tries=inputs.count(tries, "tries", low=1),
        on_reply=on_reply,
    )
    return client.copy(http_client=around(client._client, (COMPLETIONS, RESPONSES), settings))

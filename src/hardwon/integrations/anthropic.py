"""An Anthropic client whose messages are briefed, checked and learned from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.integrations.chat import OnReply
from hardwon.integrations.clients import around
from hardwon.integrations.exchange import ChatSettings
from hardwon.integrations.wire import MESSAGES
from hardwon.records import inputs
from hardwon.records.errors import HardwonError, InputError, MissingExtraError

try:
    from anthropic import Anthropic, AnthropicError, AsyncAnthropic
except ImportError as error:
    raise MissingExtraError("Wrapping an Anthropic client", "anthropic") from error

__all__ = ["wrap"]

Client = TypeVar("Client", Anthropic, AsyncAnthropic)


class LearningError(HardwonError, AnthropicError):
    """The client takes any error but its own for a lost connection, and would pay for the request again."""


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
    """A copy of the client with the loop around every message that it asks for.

    The arguments are those of OpenAI's `wrap`. Without `user`, it is a request's own `metadata.user_id`.
    """
    if not isinstance(client, Anthropic | AsyncAnthropic):
        raise InputError(f"wrap takes an Anthropic or an AsyncAnthropic client, not {type(client).__name__}.")
    settings = ChatSettings(
        agent=blocking_agent(agent),
        user=user,
        session=session,
        context=context,
        tries=inputs.count(tries, "tries", low=1),
        on_reply=on_reply,
        guard=_as_its_own,
    )
    return client.copy(http_client=around(client._client, (MESSAGES,), settings))


@contextmanager
def _as_its_own() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LearningError(f"{type(error).__name__}: {error}") from error

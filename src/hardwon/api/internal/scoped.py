"""Make a method out of a query, so that it runs in its handle's scope and no other."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from hardwon.api.agent import Agent
from hardwon.records.identity import Scope

P = ParamSpec("P")
R = TypeVar("R")


class Scoped:
    """One agent's records, as one user or an operator of all of them sees them."""

    def __init__(self, agent: Agent, user: str | None = None, *, all_users: bool = False) -> None:
        self._env = agent._env
        self.scope = agent._env.scope(user, all_users=all_users)


def reading(query: Callable[Concatenate[Connection, Scope, P], R]) -> Callable[Concatenate[Scoped, P], R]:
    def read(handle: Scoped, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with handle._env.database.read() as connection:
            return query(connection, handle.scope, *args, **kwargs)

    return read

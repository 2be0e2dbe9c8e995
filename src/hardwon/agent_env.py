"""What the loop works with: one agent of one tenant, and the parts that serve it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from sqlalchemy import Connection

from hardwon.embedding.embedder import Encoder, Vectors
from hardwon.embedding.packing import label
from hardwon.llm import LanguageModel
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.search.cache import IndexCache
from hardwon.store.engine.database import Database
from hardwon.store.queries.sources import all_stored
from hardwon.store.tables import agents
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.rows import PAGE


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


R = TypeVar("R", bound=_Identified)


@dataclass(frozen=True, slots=True)
class AgentEnv:
    database: Database
    tenant: str
    agent: str
    encoder: Encoder | None
    model: LanguageModel | None
    cache: IndexCache
    trusted: bool = True
    """False for a caller over HTTP who is not an operator: what they teach to everyone has to wait for one."""

    def scope(self, user: str | None = None, *, all_users: bool = False) -> Scope:
        return Scope(self.tenant, self.agent, user, all_users)

    def drawn_from(self, episodes: Sequence[str]) -> "AgentEnv":
        """For work on what these episodes hold. Once one is erased no write succeeds, so its words cannot return."""

        def require_stored(connection: Connection) -> None:
            if not all_stored(connection, self.scope(), episodes):
                raise NotFoundError("An episode that this work draws on has been erased, so nothing was written.")

        return replace(self, database=self.database.provided(require_stored))

    def embed(self, text: str) -> Vectors | None:
        return None if self.encoder is None else self.encoder.encode([text])[0]

    def state(self, vector: Vectors | None) -> AgentState:
        """The agent's counters now, once it is sure that this vector can be compared with the stored ones."""
        with self.database.read() as connection:
            state = agents.state(connection, self.scope())
        if self.encoder is not None and vector is not None:
            state.require_embedder(label(self.encoder, vector))
        return state

    def paged(
        self, read_page: Callable[[Connection, str | None], Sequence[R]], after: str | None = None
    ) -> Iterator[R]:
        """Every record of a paged query. No connection is held between pages, so the caller may write meanwhile."""
        while True:
            with self.database.read() as connection:
                page = read_page(connection, after)
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1].id

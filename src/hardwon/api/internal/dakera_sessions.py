"""The sessions of Dakera's clients: those of the key's own user, in every agent that the key reaches."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlalchemy import Connection

from hardwon.api.internal.access import Access
from hardwon.records import inputs
from hardwon.records.dakera import Session
from hardwon.records.identity import Scope, new_id, now
from hardwon.store.tables import dakera


class Sessions:
    """A call by id gives None if there is no such session."""

    def __init__(self, access: Access) -> None:
        self._access, self._key, self._database = access, access.key, access.hardwon._database

    def start(self, agent: str, metadata: dict[str, Any] | None, idle_timeout: int | None) -> Session:
        database, started = self._access.agent(agent, "agent")._env.database, now()
        session = Session(
            agent=agent,
            id=new_id("ses"),
            user=self._key.user,
            metadata=inputs.metadata(metadata),
            idle_timeout=idle_timeout,
            started_at=started,
            touched_at=started,
        )
        with database.write() as connection:
            dakera.save_session(connection, self._key.tenant, session)
        return session

    def get(self, id: str) -> Session | None:
        with self._database.read() as connection:
            return self._one(connection, id, self._key.agent)

    def find(self, agent: str | None) -> list[Session]:
        """Newest first."""
        agent = self._key.agent if agent is None else self._access.agent(agent, "read").name
        with self._database.read() as connection:
            return dakera.find_sessions(connection, self._key.tenant, self._key.user, agent=agent)

    def end(self, id: str, summary: str | None) -> Session | None:
        with self._database.write() as connection:
            return self._amend(connection, id, self._key.agent, summary=summary, ended_at=now())

    def touch(self, id: str) -> Session | None:
        with self._database.write(durable=False) as connection:
            return self._amend(connection, id, self._key.agent, touched_at=now())

    def note_activity(self, agent: str, ids: Iterable[str | None]) -> None:
        """An id need not be of a session that was started here. A key that only reads leaves no trace."""
        if self._access.has("agent") and (named := {id for id in ids if id is not None}):
            with self._access.agent(agent, "agent")._env.database.write(durable=False) as connection:
                for id in named:
                    self._amend(connection, id, agent, touched_at=now())

    def count_memories(self, sessions: Sequence[Session]) -> dict[str, int]:
        counts: dict[str, int] = {}
        with self._database.read() as connection:
            for agent, own in groupby(sorted(sessions, key=lambda it: it.agent), key=lambda it: it.agent):
                scope = Scope(self._key.tenant, agent, self._key.user)
                counts |= dakera.count_in_sessions(connection, scope, [it.id for it in own])
        return counts

    def _one(self, connection: Connection, id: str, agent: str | None) -> Session | None:
        found = dakera.find_sessions(
            connection, self._key.tenant, self._key.user, agent=agent, id=inputs.name(id, "id")
        )
        return found[0] if found else None

    def _amend(self, connection: Connection, id: str, agent: str | None, **changes: Any) -> Session | None:
        """One that is over stays as it is."""
        if (session := self._one(connection, id, agent)) and session.over_since is None:
            session = replace(session, **changes)
            dakera.save_session(connection, self._key.tenant, session)
        return session

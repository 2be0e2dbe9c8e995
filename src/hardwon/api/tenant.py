"""One tenant of a database: the calls of `Hardwon`."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TextIO

from hardwon.agent_env import AgentEnv
from hardwon.api.agent import Agent
from hardwon.api.keys import Keys
from hardwon.embedding.embedder import Encoder
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.identity import now
from hardwon.records.operations import Pruned
from hardwon.search.cache import IndexCache
from hardwon.store.engine.database import Database
from hardwon.store.tables import agents

_MOST_DAYS = 100_000


class Tenant:
    def __init__(
        self, name: str, database: Database, encoder: Encoder | None, model: LanguageModel | None, cache: IndexCache
    ) -> None:
        self._name, self._database = name, database.within(name)
        self._encoder, self._model, self._cache = encoder, model, cache

    @property
    def name(self) -> str:
        return self._name

    def agent(self, name: str = "default") -> Agent:
        """A named space of memories, episodes, lessons and workflows. It exists from its first write."""
        return Agent(self._env(inputs.name(name, "The agent's name")))

    @property
    def keys(self) -> Keys:
        return Keys(self._database, self.name)

    def agents(self) -> list[str]:
        with self._database.read() as connection:
            return agents.names(connection, self.name)

    def erase(self, *, user: str, agent: str | None = None) -> dict[str, int]:
        """Remove a user from one agent or from all; on SQLite, down to the file's bytes. Returns the counts by kind."""
        from hardwon.store.queries import erasure

        inputs.name(user, "user")
        self._named(agent)
        with self._database.write() as connection:
            counts = erasure.erase(connection, self.name, user, only_in=agent)
        self._cache.clear()
        if self._encoder:
            self._encoder.forget()
        self._database.scrub()
        return counts

    def export(self, to: str | os.PathLike[str] | TextIO, *, agent: str | None = None, user: str | None = None) -> int:
        """Write the tenant's records, or one agent's or one user's, as JSON Lines. Returns how many."""
        from hardwon.files.output import replacing
        from hardwon.store.queries import transfer

        agent, user = inputs.optional_name(agent, "agent"), inputs.optional_name(user, "user")
        if isinstance(to, str | os.PathLike) or not hasattr(to, "write"):
            if (path := inputs.path(to, "to")).resolve() == (self._database.path and self._database.path.resolve()):
                raise InputError(f"{to} is the database itself. Export to another file.")
            with replacing(path) as file:
                return self.export(file, agent=agent, user=user)
        with self._database.snapshot() as connection:
            for line in transfer.export_lines(connection, self.name, agent=agent, user=user):
                to.write(json.dumps(line) + "\n")
        return int(line["rows"])

    def import_(
        self, file: str | os.PathLike[str], *, agent: str | None = None, user: str | None = None
    ) -> dict[str, int]:
        """Read our export or mem0's into this tenant, wholly or not at all. Returns the counts of new records by kind.

        Only for mem0's: `agent` takes every memory, and `user` those that name none.
        """
        from hardwon.admin.mem0 import import_mem0
        from hardwon.admin.reconciling import reconcile
        from hardwon.files.jsonl import stream_jsonl
        from hardwon.files.mem0 import is_mem0_export
        from hardwon.store.queries import transfer

        agent, user = inputs.optional_name(agent, "agent"), inputs.optional_name(user, "user")
        if is_mem0_export(path := inputs.path(file, "file")):
            return import_mem0(path, self._env, agent=agent, user=user)
        if agent is not None or user is not None:
            raise InputError("An export names its own agents and users. To import only some, export only those.")
        with self._database.write() as connection:
            names = agents.names(connection, self.name)
            before = {name: agents.state(connection, self._env(name).scope()) for name in names}
            counts = transfer.import_lines(connection, self.name, stream_jsonl(path), path.name)
        for name, state in before.items():
            # By words alone, since the file may come from another embedder. Such indexes must not stay in the cache.
            reconcile(replace(self._env(name), encoder=None, cache=IndexCache(0)), state)
        return counts

    def backup(self, to: str | os.PathLike[str]) -> dict[str, int]:
        """Write the whole database, with every tenant, to a SQLite file while others go on. Returns the counts.

        A server's client reaches only its key's tenant, so its copy holds what an export does, and no keys or jobs.
        """
        from hardwon.admin import copies

        return copies.back_up(self._database, to)

    def move(self, to: str | os.PathLike[str]) -> dict[str, int]:
        """Copy every tenant into an empty database, a file or a postgresql:// URL. This one is left as it is.

        A server's client copies what its `backup` does.
        """
        from hardwon.admin import copies

        return copies.move(self._database, to)

    def prune(self, *, days: float | None = None, agent: str | None = None, dry_run: bool = True) -> Pruned:
        """Count or, with `dry_run=False`, delete expired memories and the episodes that are over `days` old."""
        from hardwon.admin import retention

        before = None if days is None else now() - timedelta(days=inputs.number(days, "days", high=_MOST_DAYS))
        dry_run, envs = inputs.flag(dry_run, "dry_run"), map(self._env, self._named(agent))
        return sum((retention.prune(env, before=before, dry_run=dry_run) for env in envs), Pruned())

    def reembed(self, *, progress: Callable[[int, int], None] | None = None) -> int:
        """Give every record a vector from the embedder in use, and return how many needed one. Resumable."""
        from hardwon.admin.reembedding import reembed

        if self._encoder is None:
            raise InputError("Re-embedding needs an embedder.")
        advance = progress or (lambda done, total: None)
        return sum(reembed(self._env(name), self._encoder, advance) for name in self.agents())

    def close(self) -> None:
        self._database.close()
        self._cache.clear()

    def _named(self, agent: str | None) -> list[str]:
        """That agent, which must exist, or else all of them."""
        names = self.agents()
        if inputs.optional_name(agent, "agent") not in (None, *names):
            raise NotFoundError(f"There is no agent {agent!r}. The agents are: {', '.join(names) or 'none'}.")
        return names if agent is None else [agent]

    def _other(self, name: str) -> "Tenant":
        """The same database, embedder and caches."""
        return Tenant(name, self._database, self._encoder, self._model, self._cache)

    def _env(self, agent: str) -> AgentEnv:
        database = self._database.within(self.name, agent)
        return AgentEnv(database, self.name, agent, self._encoder, self._model, self._cache)

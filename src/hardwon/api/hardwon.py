"""The front door: one database, as one tenant."""

import copy
import json
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self, TextIO

from hardwon.admin.models import model_of
from hardwon.agent_env import AgentEnv
from hardwon.api.agent import Agent
from hardwon.api.keys import Keys
from hardwon.embedding.choice import encoder_of
from hardwon.embedding.embedder import Embedder
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.identity import now
from hardwon.records.operations import Pruned
from hardwon.search.cache import IndexCache
from hardwon.store.engine.database import Database
from hardwon.store.tables import agents

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MOST_DAYS = 100_000


class Hardwon:
    """Safe to share between threads; any number of processes may open the same database.

    Args:
        db: The path of a SQLite file, which is created if need be; a postgresql:// URL; or a hardwon server's
            http(s) URL, for every call but those that need the database itself or take a function.
        api_key: The key to that server, by default `HARDWON_API_KEY`. It names the tenant.
        model: A Pydantic AI model or its name, or a `LanguageModel` to set its timeout. Everything works without one.
        tenant: One customer of a shared database. Nothing crosses tenants.
        base_url: An OpenAI-compatible server that serves `model`.
        embedder: An `Embedder`, or an ONNX model's Hugging Face name or folder, or None to go by words alone.
            "default" is `HARDWON_EMBEDDER` if that is set, and else all-MiniLM-L6-v2.
        timeout: How many seconds a write waits for another writer.
        cache_megabytes: The cap on the in-process indexes.
    """

    def __new__(cls, db: object = None, **options: Any) -> "Hardwon":
        if not (isinstance(db, str) and db.lower().startswith(("http://", "https://"))):
            return super().__new__(cls)
        from hardwon.api.remote.hardwon import RemoteHardwon

        if not issubclass(RemoteHardwon, cls):
            raise InputError(f"{cls.__name__} is a subclass, and only Hardwon itself takes a server's URL.")
        return super().__new__(RemoteHardwon)

    def __init__(
        self,
        db: str | os.PathLike[str] = "hardwon.db",
        *,
        model: "str | Model | LanguageModel | None" = None,
        tenant: str = "default",
        base_url: str | None = None,
        embedder: Embedder | str | os.PathLike[str] | None = "default",
        timeout: float = 30,
        cache_megabytes: int = 512,
        api_key: str | None = None,
    ) -> None:
        if api_key is not None:
            raise InputError("api_key is for a server: give its http:// or https:// URL in place of the file.")
        self.tenant = inputs.name(tenant, "tenant")
        self._model = model_of(model, base_url)
        self._encoder = encoder_of(embedder)
        self._cache = IndexCache(inputs.count(cache_megabytes, "cache_megabytes") * 2**20)
        self._database = Database(db, timeout=inputs.number(timeout, "timeout", high=86_400)).within(self.tenant)

    def agent(self, name: str = "default") -> Agent:
        """A named space of memories, episodes, lessons and workflows. It exists from its first write."""
        return Agent(self._env(inputs.name(name, "The agent's name")))

    @property
    def keys(self) -> Keys:
        return Keys(self._database, self.tenant)

    def agents(self) -> list[str]:
        with self._database.read() as connection:
            return agents.names(connection, self.tenant)

    def erase(self, *, user: str, agent: str | None = None) -> dict[str, int]:
        """Remove a user from one agent or from all; on SQLite, down to the file's bytes. Returns the counts by kind."""
        from hardwon.store.queries import erasure

        inputs.name(user, "user")
        self._named(agent)
        with self._database.write() as connection:
            counts = erasure.erase(connection, self.tenant, user, only_in=agent)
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
            for line in transfer.export_lines(connection, self.tenant, agent=agent, user=user):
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
            names = agents.names(connection, self.tenant)
            before = {name: agents.state(connection, self._env(name).scope()) for name in names}
            counts = transfer.import_lines(connection, self.tenant, stream_jsonl(path), path.name)
        for name, state in before.items():
            # By words alone, since the file may come from another embedder. Such indexes must not stay in the cache.
            reconcile(replace(self._env(name), encoder=None, cache=IndexCache(0)), state)
        return counts

    def backup(self, to: str | os.PathLike[str]) -> dict[str, int]:
        """Write the whole database, with every tenant, to a SQLite file while others go on. Returns the counts."""
        from hardwon.admin import copies

        return copies.back_up(self._database, to)

    def move(self, to: str | os.PathLike[str]) -> dict[str, int]:
        """Copy every tenant into an empty database, a file or a postgresql:// URL. This one is left as it is."""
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _named(self, agent: str | None) -> list[str]:
        """That agent, which must exist, or else all of them."""
        names = self.agents()
        if inputs.optional_name(agent, "agent") not in (None, *names):
            raise NotFoundError(f"There is no agent {agent!r}. The agents are: {', '.join(names) or 'none'}.")
        return names if agent is None else [agent]

    def _as_tenant(self, tenant: str) -> "Hardwon":
        """The same database, embedder and caches."""
        other = copy.copy(self)
        other.tenant, other._database = tenant, self._database.within(tenant)
        return other

    def _env(self, agent: str) -> AgentEnv:
        database = self._database.within(self.tenant, agent)
        return AgentEnv(database, self.tenant, agent, self._encoder, self._model, self._cache)

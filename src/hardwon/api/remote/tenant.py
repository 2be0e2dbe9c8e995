"""What `Hardwon(url)` gives: the tenant that a key names, on a server."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import httpx2

from hardwon.api.agent import Agent
from hardwon.api.keys import Keys
from hardwon.api.remote.agent import RemoteAgent
from hardwon.api.remote.arguments import content_of
from hardwon.api.remote.connection import Connection
from hardwon.api.remote.routes import Remote, route
from hardwon.api.tenant import Tenant
from hardwon.files.output import replacing
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotAllowedError
from hardwon.records.keys import Key
from hardwon.search.cache import IndexCache
from hardwon.store.engine.database import Database


class RemoteKeys(Remote, Keys):
    create = route(Keys.create, "POST /keys")
    list = route(Keys.list, "GET /keys", paged=True)

    def _revoke(self, key: Key) -> None:
        self._connection.change("DELETE", f"/keys/{key.id}", type(None))


class RemoteTenant(Remote, Tenant):
    agents = route(Tenant.agents, "GET /agents")
    prune = route(Tenant.prune, "POST /prune")
    reembed = route(Tenant.reembed, "POST /reembed", answer=dict, then=lambda _, __, it: it["reembedded"])

    @property
    def name(self) -> str:
        return self._key.tenant

    @cached_property
    def _key(self) -> Key:
        return self._connection.get("/keys/own", Key)

    def agent(self, name: str | None = None) -> Agent:
        """With no name, the key's own agent or the default one."""
        return RemoteAgent(self._connection.within(agent=inputs.optional_name(name, "The agent's name")))

    @property
    def keys(self) -> Keys:
        return RemoteKeys(self._connection)

    def erase(self, *, user: str, agent: str | None = None) -> dict[str, int]:
        # Without a user, the server would take the key's own.
        return self._connection.within(user=inputs.name(user, "user"), agent=agent).ask("/erase", dict[str, int], {})

    def export(self, to: str | os.PathLike[str] | TextIO, *, agent: str | None = None, user: str | None = None) -> int:
        if isinstance(to, str | os.PathLike) or not hasattr(to, "write"):
            with replacing(inputs.path(to, "to")) as file:
                return self.export(file, agent=agent, user=user)
        to.write(lines := self._connection.within(agent=agent, user=user).get("/export", bytes).decode())
        return int(json.loads(lines.rstrip("\n").rpartition("\n")[2])["rows"])

    def import_(
        self, file: str | os.PathLike[str], *, agent: str | None = None, user: str | None = None
    ) -> dict[str, int]:
        place = {"to_agent": inputs.optional_name(agent, "agent"), "to_user": inputs.optional_name(user, "user")}
        content = content_of(inputs.path(file, "file"))
        return self._connection.within(**place).send_once("POST", "/import", dict[str, int], content)

    def backup(self, to: str | os.PathLike[str]) -> dict[str, int]:
        with self._downloaded() as tenant:
            return tenant.backup(to)

    def move(self, to: str | os.PathLike[str]) -> dict[str, int]:
        with self._downloaded() as tenant:
            return tenant.move(to)

    def close(self) -> None:
        self._connection.http.close()

    @contextmanager
    def _downloaded(self) -> Iterator[Tenant]:
        """The whole tenant, in a scratch database."""
        if self._key.agent is not None or self._key.user is not None:
            raise NotAllowedError(
                "This key is limited to one agent or user, so a copy would lack the rest. Use export."
            )
        with TemporaryDirectory(prefix="hardwon-") as folder:
            self.export(lines := Path(folder, "export.jsonl"))
            with closing(Tenant(self.name, Database(Path(folder, "copy.db")), None, None, IndexCache(0))) as tenant:
                tenant.import_(lines)
                yield tenant


def connect(url: str, api_key: str | None, timeout: float) -> RemoteTenant:
    api_key = (api_key or os.environ.get("HARDWON_API_KEY", "")).strip()
    if not api_key or not (api_key.isascii() and api_key.isprintable()):
        raise InputError("A server needs a key: pass api_key or set HARDWON_API_KEY. See `hardwon keys create`.")
    headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/json"}
    try:
        http = httpx2.Client(base_url=url, headers=headers, timeout=timeout)
    except httpx2.InvalidURL as error:
        raise InputError(f"The server's address is not a valid URL: {error}.") from error
    return RemoteTenant(Connection(http, {}))

"""What `Hardwon(url)` gives: the tenant that a key names, on a server."""

import json
import os
from typing import Any, TextIO

from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.api.keys import Keys
from hardwon.api.remote.agent import RemoteAgent
from hardwon.api.remote.arguments import content_of
from hardwon.api.remote.connection import connect
from hardwon.api.remote.routes import Remote, database_only, route
from hardwon.files.output import replacing
from hardwon.records import inputs
from hardwon.records.errors import DatabaseOnlyError, InputError
from hardwon.records.keys import Key


class RemoteKeys(Remote, Keys):
    create = route(Keys.create, "POST /keys")
    list = route(Keys.list, "GET /keys", paged=True)

    def _revoke(self, key: Key) -> None:
        self._connection.change("DELETE", f"/keys/{key.id}", type(None))


class RemoteHardwon(Remote, Hardwon):
    def __init__(self, db: str, *, api_key: str | None = None, timeout: float = 60, **local: Any) -> None:
        if given := [name for name, value in local.items() if value not in (None, "default")]:
            raise InputError(f"{given[0]} is set by the server or by its key, not by the client.")
        super().__init__(connect(db, api_key or os.environ.get("HARDWON_API_KEY"), inputs.number(timeout, "timeout")))

    agents = route(Hardwon.agents, "GET /agents")
    backup = database_only(Hardwon.backup)
    move = database_only(Hardwon.move)
    prune = database_only(Hardwon.prune)
    reembed = database_only(Hardwon.reembed)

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
        if agent is not None or user is not None:
            raise DatabaseOnlyError("Importing into a chosen agent or user")
        return self._connection.send_once("POST", "/import", dict[str, int], content_of(inputs.path(file, "file")))

    def close(self) -> None:
        self._connection.http.close()

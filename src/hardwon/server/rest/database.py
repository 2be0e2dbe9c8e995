"""Routes that span a tenant's agents: list them, erase a user, export, import, prune and re-embed."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import StreamingResponse

from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.operations import Pruned
from hardwon.server.http.exports import JSON_LINES, exported
from hardwon.server.http.limits import long_job
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import AsAgent, AsOperator, AsOverseer, AsReader, Body

router = routes("database")
_LINES = {kind: {"schema": {"type": "string"}} for kind in (JSON_LINES, "text/plain")}


class Pruning(Body):
    days: float | None = None
    dry_run: bool = True


class Reembedded(Body):
    reembedded: int


async def _content(request: Request) -> bytes:
    return await request.body()


@router.get("/agents")
def list_agents(caller: AsReader) -> list[str]:
    return caller.access.agents()


@router.post("/erase")
def erase(caller: AsAgent, request: Request) -> dict[str, int]:
    """Erase `user` from `agent`, or else from every agent. It needs an operator's key, or one limited to that user."""
    # A key's own agent must not narrow an erasure that was meant for all of them.
    agent = request.query_params.get("agent")
    caller.access.require_may_erase(agent)
    if caller.user is None:
        raise InputError("user: name the user to erase.")
    if agent is not None and agent not in caller.access.agents():
        raise NotFoundError(f"There is no agent {agent!r}.")
    return caller.access.hardwon.erase(user=caller.user, agent=agent)


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {JSON_LINES: {}}}})
def export(caller: AsOperator) -> StreamingResponse:
    """The tenant's records, or those of `agent` or `user`, as JSON Lines."""
    return exported(caller.access, agent=caller.only_agent, user=caller.user)


@router.post("/import", openapi_extra={"requestBody": {"content": _LINES}})
def import_records(
    caller: AsOverseer,
    content: Annotated[bytes, Depends(_content)],
    to_agent: str | None = None,
    to_user: str | None = None,
) -> dict[str, int]:
    """Read an export, wholly or not at all. For one past the limit on bodies, use `hardwon import`.

    Only for mem0's: `to_agent` takes every memory, and `to_user` those that name none.
    """
    caller.access.require_all_agents()
    with TemporaryDirectory() as folder:
        (file := Path(folder, "body")).write_bytes(content)
        return caller.access.hardwon.import_(file, agent=to_agent, user=to_user)


@router.post("/prune")
def prune(caller: AsOverseer, body: Pruning) -> Pruned:
    """Count or delete the expired memories, and the episodes that are over `days` old, of `agent` or of every agent."""
    caller.refuse_user("Pruning")
    with long_job():
        return caller.access.hardwon.prune(agent=caller.only_agent, **body.given())


@router.post("/reembed")
def reembed(caller: AsOverseer) -> Reembedded:
    """Give every record of the tenant a vector from the server's embedder. The same request resumes."""
    caller.access.require_all_agents()
    with long_job():
        return Reembedded(reembedded=caller.access.hardwon.reembed())

"""Routes for keys. A key makes, sees and revokes only keys that reach no further than itself."""

from fastapi import Response

from hardwon.records.errors import NotFoundError
from hardwon.records.keys import Key, Role
from hardwon.records.pages import Page
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AsOperator, AsReader, Body, Caller, Limit, page_in

router = routes("keys", "/keys")


class NewKey(Body):
    name: str
    role: Role


def _within_reach(caller: Caller) -> list[Key]:
    keys = caller.access.hardwon.keys.list()
    return [key for key in keys if caller.only_agent in (None, key.agent) and caller.user in (None, key.user)]


@router.post("")
def create_key(caller: AsOperator, body: NewKey, response: Response) -> Key:
    """`agent` and `user` limit the new key. Its `secret` is in this answer only."""
    response.headers["Cache-Control"] = "no-store"
    return caller.access.hardwon.keys.create(body.name, role=body.role, agent=caller.only_agent, user=caller.user)


@router.get("")
def list_keys(caller: AsOperator, after: After = None, limit: Limit = 100) -> Page[Key]:
    return page_in(_within_reach(caller), after, limit)


@router.get("/own")
def get_own_key(caller: AsReader) -> Key:
    """The key of this request."""
    return caller.access.key


@router.delete("/{id}", status_code=204)
def revoke_key(caller: AsOperator, id: str) -> None:
    if all(key.id != id for key in _within_reach(caller)):
        raise NotFoundError("No key within this key's reach has that id.")
    caller.access.hardwon.keys.revoke(id)

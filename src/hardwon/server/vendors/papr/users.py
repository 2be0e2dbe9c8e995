"""Papr's users. Their external id is the user's name everywhere else."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from hardwon.records import inputs
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import now
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.vendors.papr.wire import Account, Json, PaprBody, success
from hardwon.server.vendors.shared import Reading, Writing
from hardwon.store.queries import erasure
from hardwon.store.tables import papr

router = APIRouter()


class Details(PaprBody):
    external_id: str | None = None
    email: str | None = None
    metadata: dict[str, Any] | None = None
    type: Literal["developerUser", "user", "agent"] | None = None


class NewUser(Details):
    external_id: str


@router.post("/user")
def papr_create_user(access: Writing, body: NewUser) -> Json:
    env, name = Account.of(access).env, inputs.name(body.external_id, "external_id")
    access.user(name)
    email, about = inputs.optional_name(body.email or None, "email"), inputs.metadata(body.metadata)
    with env.database.write() as connection:
        return _shown(papr.enrol(connection, env.scope(), name, email=email, about=about))


@router.get("/user")
def papr_list_users(
    access: Reading,
    external_id: str | None = None,
    email: str | None = None,
    page: Annotated[int, Query(ge=1, lt=2**31)] = 1,
    page_size: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 10,
) -> Json:
    account = Account.of(access)
    user, email = access.user(inputs.optional_name(external_id, "external_id")), inputs.optional_name(email, "email")
    if user is None:
        access.require_all_users()
    with account.env.database.snapshot() as connection:
        skipped = (page - 1) * page_size
        found = papr.find_users(connection, account.reach, user=user, email=email, limit=page_size, offset=skipped)
        total = papr.count_users(connection, account.reach, user=user, email=email)
    return success(data=[_shown(it) for it in found], total=total, page=page, page_size=page_size)


@router.get("/user/{id}")
def papr_get_user(access: Reading, id: str) -> Json:
    return _shown(Account.of(access).user_with(id))


@router.put("/user/{id}")
def papr_update_user(access: Writing, id: str, body: Details) -> Json:
    account = Account.of(access)
    scope = account.env.scope()
    with access.hardwon._database.write() as connection:
        user = replace(account.user_with(id), updated_at=now())
        if body.email is not None:
            user = replace(user, email=inputs.optional_name(body.email or None, "email"))
        if body.metadata is not None:
            user = replace(user, metadata=inputs.metadata(body.metadata))
        if body.external_id is not None and body.external_id != user.user:
            access.require_all_users()
            papr.rename_user(connection, scope, user.user, inputs.name(body.external_id, "external_id"))
            papr.rename_in_keys(connection, scope, user.user, body.external_id, in_every_agent=access.key.agent is None)
            user = replace(user, user=body.external_id)
        papr.update_user(connection, scope, user)
    return _shown(user)


@router.delete("/user/{id}")
def papr_delete_user(access: Writing, id: str, is_external: bool = False) -> Json:
    """It erases all that the agent holds of the user, so it needs an operator's key or that user's own."""
    account = Account.of(access)
    env = account.env
    if access.key.user is None:
        access.require("operator")
    name = inputs.name(id, "id") if is_external else account.user_with(id).user
    with env.database.write() as connection:
        known = papr.find_users(connection, account.reach, user=name)
        allowed = access.key.user in (None, name)
        if not allowed or not any(erasure.erase(connection, env.tenant, name, only_in=env.agent).values()):
            raise NotFoundError(f"There is no user {id!r}.")
    env.cache.clear()
    env.database.scrub()
    return success(user_id=known[0].id if known else id, message="The user and their records were erased.")


def _shown(user: papr.User) -> Json:
    return success(
        user_id=user.id,
        external_id=user.user,
        email=user.email,
        metadata=user.metadata,
        created_at=user.created_at.isoformat(),
        updated_at=user.updated_at.isoformat(),
    )

"""Papr's users. Their external id is the user's name everywhere else."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from hardwon.api.internal.papr.users import Users
from hardwon.records.papr import User
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.vendors.papr.wire import Json, PaprBody, success
from hardwon.server.vendors.shared import Reading, Writing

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
    return _shown(Users(access).create(body.external_id, body.email, body.metadata))


@router.get("/user")
def papr_list_users(
    access: Reading,
    external_id: str | None = None,
    email: str | None = None,
    page: Annotated[int, Query(ge=1, lt=2**31)] = 1,
    page_size: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 10,
) -> Json:
    found, total = Users(access).find(external_id, email, limit=page_size, offset=(page - 1) * page_size)
    return success(data=[_shown(it) for it in found], total=total, page=page, page_size=page_size)


@router.get("/user/{id}")
def papr_get_user(access: Reading, id: str) -> Json:
    return _shown(Users(access).get(id))


@router.put("/user/{id}")
def papr_update_user(access: Writing, id: str, body: Details) -> Json:
    return _shown(Users(access).update(id, body.external_id, body.email, body.metadata))


@router.delete("/user/{id}")
def papr_delete_user(access: Writing, id: str, is_external: bool = False) -> Json:
    """It erases all that the agent holds of the user, so it needs an operator's key or that user's own."""
    erased = Users(access).erase(id, is_external=is_external)
    return success(user_id=erased, message="The user and their records were erased.")


def _shown(user: User) -> Json:
    return success(
        user_id=user.id,
        external_id=user.user,
        email=user.email,
        metadata=user.metadata,
        created_at=user.created_at.isoformat(),
        updated_at=user.updated_at.isoformat(),
    )

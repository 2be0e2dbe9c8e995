"""Add, search, change and delete memories."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from hardwon.memories import linked
from hardwon.memories import storing as memories
from hardwon.memories.search import rank
from hardwon.records import inputs
from hardwon.records.errors import HardwonError, InputError, NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.memories import Memory
from hardwon.records.secrets import mask
from hardwon.search.filters import Filter
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.http.refusals import refusal_of
from hardwon.server.vendors.papr.metadata import ACL_KEYS, Matching, custom, flattened
from hardwon.server.vendors.papr.wire import OWN_USER, Account, ForUser, Json, PaprBody, item_of, success
from hardwon.server.vendors.shared import Reading, Writing, require_size, theirs
from hardwon.store.tables import papr

router = APIRouter()
Kind = Literal["text", "code_snippet", "document"]
MAX_CONTENT_BYTES = 15_000
_KIND_KEY = "hardwon.type"


class _Governed(PaprBody):
    acl: dict[str, Any] | None = None
    policy: dict[str, Any] | None = None
    memory_policy: dict[str, Any] | None = None


class Add(ForUser, _Governed):
    content: str
    type: Kind = "text"
    metadata: dict[str, Any] | None = None


class AddBatch(ForUser, _Governed):
    memories: Annotated[list[Any], Field(min_length=1, max_length=MAX_BATCH)]


class Update(_Governed):
    content: str | None = None
    type: Kind | None = None
    metadata: dict[str, Any] | None = None


class Search(ForUser):
    query: str
    metadata: dict[str, Any] | None = None


@router.post("/memory")
def papr_add(access: Writing, body: Add) -> Json:
    account = Account.of(access)
    return _store(account, [_new(account, body, None)])[0]


@router.post("/memory/batch")
def papr_add_batch(access: Writing, body: AddBatch) -> Json:
    account = Account.of(access)
    user, new, errors = account.named(body), [], []
    for index, item in enumerate(body.memories):
        try:
            memory = _new(account, item_of(Add, item), user)
            _require_acl_of_owner(account, body, {}, memory.user)
            new.append(memory)
        except (HardwonError, RequestValidationError) as error:
            errors.append({"index": index, "error": refusal_of(error).message})
    return success(
        successful=_store(account, new),
        errors=errors,
        total_processed=len(body.memories),
        total_successful=len(new),
        total_failed=len(errors),
    )


@router.post("/memory/search")
def papr_search(access: Reading, body: Search, max_memories: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 20) -> Json:
    account, wanted = Account.of(access), flattened(body.metadata)
    env, user = account.env, account.user(body, wanted)
    keep = Matching(metadata=wanted)
    ranked = rank(env, env.scope(user), body.query, [keep], limit=max_memories, own_only=True)
    search = papr.Search(id=new_id("sea"), user=user, query=mask(inputs.query(body.query)), at=now())
    if access.has("agent"):
        with env.database.write(durable=False) as connection:
            papr.insert_search(connection, env.scope(), search)
    user_id = _user_id(account, user)
    found = [
        _shown(memory, user_id) | {"similarity_score": score, "relevance_score": score} for memory, score in ranked
    ]
    return success(search_id=search.id, data={"memories": found, "nodes": []})


@router.delete("/memory/all")
def papr_delete_all(access: Writing, user_id: str | None = None, external_user_id: str | None = None) -> Json:
    account = Account.of(access)
    scope = account.env.scope(account.user(ForUser(user_id=user_id, external_user_id=external_user_id)))
    if scope.user is None:
        access.require_all_users()
    ids = [memory.id for memory in memories.listed(account.env, scope, Filter()) if memory.user == scope.user]
    deleted = memories.delete(account.env, scope, ids) if ids else 0
    return success(total_processed=deleted, total_successful=deleted, total_failed=0)


@router.get("/memory/{id}")
def papr_get(access: Reading, id: str) -> Json:
    account = Account.of(access)
    memory = _get(account, id)
    return success(data={"memories": [_shown(memory, _user_id(account, memory.user))], "nodes": []})


@router.put("/memory/{id}")
def papr_update(access: Writing, id: str, body: Update) -> Json:
    account, sent = Account.of(access), flattened(body.metadata)
    owner = _get(account, id).user
    if account.named(ForUser(), sent) not in (None, owner):
        raise InputError("metadata: a memory cannot be moved to another user. Add it again for that user.")
    _require_acl_of_owner(account, body, sent, owner)
    changed: dict[str, Any] = {} if body.content is None else {"text": _content(body.content)}
    changed |= {"at": at} if (at := _time_in(sent)) else {}
    sent |= {_KIND_KEY: body.type} if body.type else {}
    env = account.env
    memory = memories.update(env, env.scope(owner), id, changed, merge=lambda old: {**old, **sent}, dialect="papr")
    item = {"memoryId": id, "objectId": id, "updatedAt": memory.updated_at.isoformat(), "content": memory.text}
    return success(memory_items=[item])


@router.delete("/memory/{id}")
def papr_delete(access: Writing, id: str) -> Json:
    account = Account.of(access)
    memories.delete(account.env, account.env.scope(_get(account, id).user), [id])
    return success(memoryId=id, objectId=id, message="The memory was deleted.")


def _new(account: Account, sent: Add, batch_user: str | None) -> Memory:
    metadata = flattened(sent.metadata)
    named = account.named(sent, metadata)
    if batch_user is not None and named not in (None, batch_user):
        raise InputError("The item names another user than its batch does.")
    user = account.access.user(batch_user or named)
    _require_acl_of_owner(account, sent, metadata, user)
    return memories.new_memory(
        _content(sent.content),
        user=user,
        metadata=metadata | ({} if sent.type == "text" else {_KIND_KEY: sent.type}),
        at=_time_in(metadata),
    )


def _require_acl_of_owner(account: Account, body: _Governed, metadata: Mapping[str, Any], owner: str | None) -> None:
    """A memory is one user's or everyone's, so the only ACL that can be honoured names that user alone."""
    acls = [body.acl, *(it.get("acl") for it in (metadata, body.policy or {}, body.memory_policy or {}))]
    lists = [it for acl in acls for it in (acl.values() if isinstance(acl, dict) else [acl])]
    named = [it for names in lists if names for it in (names if isinstance(names, list) else [names])]
    for holder, key in ACL_KEYS:
        if names := metadata.get(key):
            named += [f"{holder}:{it}" for it in (names if isinstance(names, list) else [names])]
    if named:
        own = () if owner is None else (owner, f"external_user:{owner}", f"user:{_user_id(account, owner)}")
        if any(it not in own for it in named):
            raise InputError("acl: it may name only the memory's own user. Add the memory for each who may read it.")


def _store(account: Account, new: Sequence[Memory]) -> list[Json]:
    env = account.env
    memories.add(env, new, merge=False)
    if users := {memory.user for memory in new if memory.user is not None}:
        with env.database.write() as connection:
            for user in sorted(users):
                papr.enrol(connection, env.scope(), user)
    for memory in new:
        linked.follow(env, memory, "papr")
    return [
        success(data=[{"memoryId": it.id, "objectId": it.id, "createdAt": it.created_at.isoformat()}]) for it in new
    ]


def _get(account: Account, id: str) -> Memory:
    memory = memories.get(account.env, account.reach, id)
    if not account.reach.all_users and memory.user is None:
        raise NotFoundError(f"There is no memory {id!r} for this agent and user.")
    return memory


def _user_id(account: Account, user: str | None) -> str:
    """A user whom no Papr client has written for has only their name."""
    if user is None:
        return OWN_USER
    with account.env.database.read() as connection:
        return next((found.id for found in papr.find_users(connection, account.reach, user=user)), user)


def _shown(memory: Memory, user_id: str) -> Json:
    metadata, kind = theirs(memory.metadata), memory.metadata.get(_KIND_KEY)
    role, category = metadata.get("role"), metadata.get("category")
    return {
        "id": memory.id,
        "content": memory.text,
        "type": kind if kind in get_args(Kind) else "text",
        "user_id": user_id,
        "external_user_id": memory.user,
        "acl": {},
        "metadata": metadata,
        "customMetadata": custom(metadata),
        "role": role if isinstance(role, str) else None,
        "category": category if isinstance(category, str) else None,
        "topics": _texts(metadata.get("topics")),
        "tags": _texts(metadata.get("tags")) or list(memory.tags),
        "createdAt": memory.created_at.isoformat(),
        "updatedAt": memory.updated_at.isoformat(),
    }


def _texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _content(content: str) -> str:
    return inputs.text(require_size(content, MAX_CONTENT_BYTES), "content")


def _time_in(metadata: Mapping[str, Any]) -> datetime | None:
    """When the thing happened. Any value is accepted there, so one that is no time is only kept."""
    try:
        return inputs.moment(datetime.fromisoformat(metadata.get("createdAt", "")), "createdAt")
    except (TypeError, ValueError):
        return None

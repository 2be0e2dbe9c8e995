"""Add, search, change and delete memories."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Query
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from hardwon.api.internal.access import Access
from hardwon.api.internal.papr.memories import PaprMemories
from hardwon.api.internal.papr.searches import Searches
from hardwon.api.internal.papr.users import Users
from hardwon.records import inputs
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.memories import Memory
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.http.refusals import refusal_of
from hardwon.server.vendors.papr.metadata import ACL_KEYS, custom, flattened
from hardwon.server.vendors.papr.wire import OWN_USER, ForUser, Json, PaprBody, item_of, named_user, success
from hardwon.server.vendors.shared import Reading, Writing, require_size, theirs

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
    return _store(access, [_new(access, body, None)])[0]


@router.post("/memory/batch")
def papr_add_batch(access: Writing, body: AddBatch) -> Json:
    user, new, errors = named_user(access, body), [], []
    for index, item in enumerate(body.memories):
        try:
            memory = _new(access, item_of(Add, item), user)
            _require_acl_of_owner(access, body, {}, memory.user)
            new.append(memory)
        except (HardwonError, RequestValidationError) as error:
            errors.append({"index": index, "error": refusal_of(error).message})
    return success(
        successful=_store(access, new),
        errors=errors,
        total_processed=len(body.memories),
        total_successful=len(new),
        total_failed=len(errors),
    )


@router.post("/memory/search")
def papr_search(access: Reading, body: Search, max_memories: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 20) -> Json:
    wanted = flattened(body.metadata)
    user = access.user(named_user(access, body, wanted))
    id, ranked = Searches(access).run(body.query, user, wanted, max_memories)
    user_id = _user_id(access, user)
    found = [
        _shown(memory, user_id) | {"similarity_score": score, "relevance_score": score} for memory, score in ranked
    ]
    return success(search_id=id, data={"memories": found, "nodes": []})


@router.delete("/memory/all")
def papr_delete_all(access: Writing, user_id: str | None = None, external_user_id: str | None = None) -> Json:
    user = named_user(access, ForUser(user_id=user_id, external_user_id=external_user_id))
    deleted = PaprMemories(access).delete_all(user)
    return success(total_processed=deleted, total_successful=deleted, total_failed=0)


@router.get("/memory/{id}")
def papr_get(access: Reading, id: str) -> Json:
    memory = PaprMemories(access).get(id)
    return success(data={"memories": [_shown(memory, _user_id(access, memory.user))], "nodes": []})


@router.put("/memory/{id}")
def papr_update(access: Writing, id: str, body: Update) -> Json:
    memories, sent = PaprMemories(access), flattened(body.metadata)
    owner = (memory := memories.get(id)).user
    if named_user(access, ForUser(), sent) not in (None, owner):
        raise InputError("metadata: a memory cannot be moved to another user. Add it again for that user.")
    _require_acl_of_owner(access, body, sent, owner)
    changed: dict[str, Any] = {} if body.content is None else {"text": _content(body.content)}
    changed |= {"at": at} if (at := _time_in(sent)) else {}
    sent |= {_KIND_KEY: body.type} if body.type else {}
    memory = memories.update(memory, changed, sent)
    item = {"memoryId": id, "objectId": id, "updatedAt": memory.updated_at.isoformat(), "content": memory.text}
    return success(memory_items=[item])


@router.delete("/memory/{id}")
def papr_delete(access: Writing, id: str) -> Json:
    PaprMemories(access).delete(id)
    return success(memoryId=id, objectId=id, message="The memory was deleted.")


def _new(access: Access, sent: Add, batch_user: str | None) -> Memory:
    metadata = flattened(sent.metadata)
    named = named_user(access, sent, metadata)
    if batch_user is not None and named not in (None, batch_user):
        raise InputError("The item names another user than its batch does.")
    user = access.user(batch_user or named)
    _require_acl_of_owner(access, sent, metadata, user)
    kind = {} if sent.type == "text" else {_KIND_KEY: sent.type}
    return PaprMemories(access).new(_content(sent.content), user, metadata | kind, _time_in(metadata))


def _require_acl_of_owner(access: Access, body: _Governed, metadata: Mapping[str, Any], owner: str | None) -> None:
    """A memory is one user's or everyone's, so the only ACL that can be honoured names that user alone."""
    acls = [body.acl, *(it.get("acl") for it in (metadata, body.policy or {}, body.memory_policy or {}))]
    lists = [it for acl in acls for it in (acl.values() if isinstance(acl, dict) else [acl])]
    named = [it for names in lists if names for it in (names if isinstance(names, list) else [names])]
    for holder, key in ACL_KEYS:
        if names := metadata.get(key):
            named += [f"{holder}:{it}" for it in (names if isinstance(names, list) else [names])]
    if named:
        own = () if owner is None else (owner, f"external_user:{owner}", f"user:{_user_id(access, owner)}")
        if any(it not in own for it in named):
            raise InputError("acl: it may name only the memory's own user. Add the memory for each who may read it.")


def _store(access: Access, new: Sequence[Memory]) -> list[Json]:
    PaprMemories(access).store(new)
    return [
        success(data=[{"memoryId": it.id, "objectId": it.id, "createdAt": it.created_at.isoformat()}]) for it in new
    ]


def _user_id(access: Access, user: str | None) -> str:
    return OWN_USER if user is None else Users(access).id_of(user)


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

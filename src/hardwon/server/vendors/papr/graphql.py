"""Answer Papr's GraphQL queries, over the memories of the key's own user."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict, Field

from hardwon.api.internal.access import Access
from hardwon.api.internal.papr.matching import Matching
from hardwon.api.internal.papr.memories import PaprMemories
from hardwon.records.errors import InputError
from hardwon.records.memories import Memory
from hardwon.records.papr import USER_FIELDS
from hardwon.server.http.refusals import refusal_of
from hardwon.server.vendors.papr.metadata import flattened
from hardwon.server.vendors.papr.queries import Selected, read_query
from hardwon.server.vendors.papr.wire import Json, item_of
from hardwon.server.vendors.shared import Body, Reading, theirs

router = APIRouter()
MAX_ANSWER_CHARACTERS = 32_000_000


class Query(Body):
    query: str = ""
    variables: dict[str, Any] = Field(default_factory=dict)
    operation_name: str | None = Field(None, alias="operationName")


class _Closed(Body):
    """An unknown argument is an error, as in any GraphQL."""

    model_config = ConfigDict(extra="forbid")


class _Where(_Closed):
    metadata: dict[str, Any] | None = None


class _Order(_Closed):
    created_at: Literal["asc", "desc"] = "asc"


class _Arguments(_Closed):
    where: _Where = _Where()
    order_by: _Order = _Order()
    limit: Annotated[int, Field(ge=0)] | None = None
    offset: Annotated[int, Field(ge=0)] = 0


@router.post("/graphql")
def papr_graphql(access: Reading, body: Query) -> Response:
    answer: Json
    try:
        answer = {"data": _run(access, read_query(body.query, body.variables, body.operation_name))}
    except (InputError, RequestValidationError) as error:
        answer = {"errors": [{"message": refusal_of(error).message}]}
    return Response(json.dumps(answer), media_type="application/json")


def _run(access: Access, roots: Sequence[Selected]) -> Json:
    for root in roots:
        if root.path != ("memories",):
            raise InputError(f"There is no field {'.'.join(root.path)!r} at the root. The only one is 'memories'.")
        if not root.inner:
            raise InputError("memories needs a selection of fields, such as { id content }.")
        _refuse_arguments(root.inner)
    own = sorted(PaprMemories(access).owned_by(None), key=lambda memory: memory.created_at)
    data: dict[str, list[Json]] = {root.key: [] for root in roots}
    size = 0
    for root in roots:
        for row in _rows(own, root):
            if (size := size + len(repr(row))) > MAX_ANSWER_CHARACTERS:
                raise InputError(f"The answer is over {MAX_ANSWER_CHARACTERS:,} characters. Use limit and offset.")
            data[root.key].append(row)
    return data


def _rows(own: Sequence[Memory], root: Selected) -> Iterator[Json]:
    asked = item_of(_Arguments, dict(root.arguments))
    wanted = flattened(asked.where.metadata)
    if any(field in wanted for field in USER_FIELDS):
        raise InputError("A query sees the key's own user alone. Use a key that is limited to the user you mean.")
    found = list(filter(Matching(metadata=wanted).accepts, own if asked.order_by.created_at == "asc" else own[::-1]))
    for memory in found[asked.offset :][: asked.limit]:
        metadata = theirs(memory.metadata)
        fixed = {
            "__typename": "Memory",
            "id": memory.id,
            "content": memory.text,
            "created_at": memory.created_at.isoformat(),
            "updated_at": memory.updated_at.isoformat(),
            "metadata": metadata,
        }
        yield _picked(metadata | fixed, root.inner)


def _picked(values: Mapping[str, Any], fields: Sequence[Selected]) -> Json:
    """What is missing or null is left out, so that a client's default for an absent key applies."""
    row = {}
    for field in fields:
        value: Any = values
        for name in field.path:
            value = value.get(name) if isinstance(value, Mapping) else None
        if value is not None:
            row[field.key] = _picked(value, field.inner) if field.inner and isinstance(value, Mapping) else value
    return row


def _refuse_arguments(fields: Sequence[Selected]) -> None:
    for field in fields:
        if field.arguments:
            raise InputError(f"The field {field.key!r} takes no arguments.")
        _refuse_arguments(field.inner)

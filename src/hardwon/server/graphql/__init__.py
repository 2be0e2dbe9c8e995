"""GraphQL: read-only queries, with limits on their size."""

import json
from datetime import datetime
from typing import Any

import strawberry
from fastapi import APIRouter, Request, Response
from graphql import GraphQLError, ListValueNode, TokenKind, ValueNode
from pydantic import BaseModel
from strawberry.exceptions import MissingQueryError
from strawberry.extensions import MaxAliasesLimiter, MaxTokensLimiter, QueryDepthLimiter
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from hardwon.records import inputs
from hardwon.server.graphql.query import Query
from hardwon.server.graphql.views import Context
from hardwon.server.http.access import access_of
from hardwon.server.http.failures import log_failure
from hardwon.server.http.refusals import Refusal, refusal_of
from hardwon.server.http.surfaces import Settings, Surface

MAX_CHARACTERS = 50_000
MAX_TOKENS = 1_000
MAX_DEPTH = 8
MAX_ALIASES = 15
_PATH = "/graphql"
_RESPONSE_TYPE = "application/graphql-response+json"


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: object = None) -> None:
        """Strawberry would log each error with the query, which holds users' text."""


# The errors of Strawberry's own scalar do not say where the value is.
_DATETIME = strawberry.scalar(name="DateTime", serialize=datetime.isoformat, parse_value=datetime.fromisoformat)
schema = _Schema(
    Query,
    config=StrawberryConfig(scalar_map={datetime: _DATETIME}),
    extensions=[
        lambda: MaxTokensLimiter(MAX_TOKENS),
        lambda: QueryDepthLimiter(MAX_DEPTH),
        lambda: MaxAliasesLimiter(MAX_ALIASES),
    ],
)


class Operation(BaseModel):
    query: str
    variables: dict[str, Any] | None = None
    operationName: str | None = None


def surface(settings: Settings) -> Surface:
    router = APIRouter(include_in_schema=False)
    router.post(_PATH)(graphql)
    return Surface(router=router, claims=lambda request: request.scope["path"].rstrip("/") == _PATH, error=_error)


def graphql(request: Request, operation: Operation) -> Response:
    try:
        result = schema.execute_sync(
            inputs.text(operation.query, "query", limit=MAX_CHARACTERS),
            operation.variables,
            Context(access_of(request)),
            operation_name=operation.operationName,
            allowed_operation_types=[OperationType.QUERY],
        )
    except InvalidOperationTypeError:
        raise Refusal(400, "InputError", "query: GraphQL is read-only here. Write through the REST API.") from None
    except (CannotGetOperationTypeError, MissingQueryError):
        raise Refusal(400, "InputError", "operationName must name one operation of the query.") from None
    refusals = [(error, _refusal(error)) for error in result.errors or ()]
    body: dict[str, Any] = {} if result.data is None else {"data": result.data}
    if refusals:
        body["errors"] = [{**error.formatted, **_described(refusal)} for error, refusal in refusals]
    status, headers = (refusals[0][1].status, refusals[0][1].headers) if result.data is None else (200, {})
    media_type = _RESPONSE_TYPE if _RESPONSE_TYPE in request.headers.get("accept", "") else "application/json"
    return Response(json.dumps(body), status, headers, media_type)


def _refusal(error: GraphQLError) -> Refusal:
    cause = error.original_error
    if isinstance(cause, RecursionError):
        return Refusal(400, "InputError", f"query is nested too deeply. The limit is {MAX_DEPTH} fields.")
    if error.path is None or cause is None or isinstance(cause, GraphQLError):
        return Refusal(400, "InputError", _field_of(error) + error.message)
    refusal = refusal_of(cause)
    if refusal.status >= 500:
        log_failure("A GraphQL field failed", cause)
    return refusal


def _field_of(error: GraphQLError) -> str:
    """An error about a value gives only its line and column. Its field is the name before the nearest colon."""
    node = error.nodes[0] if error.nodes else None
    while isinstance(node, ListValueNode) and node.values:
        node = node.values[0]
    token = node.loc.start_token if isinstance(node, ValueNode) and node.loc else None
    while token and token.kind is not TokenKind.COLON:
        token = token.prev
    return f"{token.prev.value}: " if token and token.prev and token.prev.kind is TokenKind.NAME else ""


def _described(refusal: Refusal) -> dict[str, Any]:
    return {"message": refusal.message, "extensions": {"code": refusal.code}}


def _error(refusal: Refusal) -> tuple[int, object]:
    return refusal.status, {"errors": [_described(refusal)]}

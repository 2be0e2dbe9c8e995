"""`strawberry.field` as a decorator that a type checker can see through."""

from collections.abc import Callable
from typing import Any, TypeVar

import strawberry

F = TypeVar("F", bound=Callable[..., Any])


def resolver(*, description: str | None = None, graphql_type: object = None) -> Callable[[F], F]:
    decorator: Callable[[F], F] = strawberry.field(description=description, graphql_type=graphql_type)
    return decorator

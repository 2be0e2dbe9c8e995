"""Turn a local method into a request to its route, with the same signature."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, NoReturn, ParamSpec, TypeVar, get_args, get_origin

from hardwon.api.remote.connection import Connection, segment
from hardwon.records.errors import DatabaseOnlyError, InputError

P = ParamSpec("P")
R = TypeVar("R")
_SCOPE = ("agent", "user", "all_users")


class Remote:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            """The runtime, the apps and the integrations reach for a local handle's database."""
            if name in ("_env", "_database"):
                raise DatabaseOnlyError
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


def route(
    method: Callable[Concatenate[Any, P], R],
    request: str = "",
    *,
    answer: Any = None,
    then: Callable[[Any, Connection, Any], R] | None = None,
    paged: bool = False,
    changes: bool = True,
) -> Callable[Concatenate[Any, P], R]:
    """The scope goes in the query, `{id}` in the path, and the other arguments in the body or, for GET, the query.

    Args:
        request: Such as "GET /lessons/{id}". A call that has none, or is given `progress`, goes over a WebSocket.
        answer: The type that the route gives, or of which it gives pages, if that is not the method's.
        then: Makes the method's result from the handle, the connection in the call's scope, and the answer.
        changes: False for a POST that changes nothing, and so needs no idempotency key.
    """
    signature, (verb, _, template) = inspect.signature(method), request.partition(" ")
    returned = signature.return_annotation
    kind = answer or (get_args(returned)[0] if paged else returned)

    @wraps(method)
    def call(handle: Remote, /, *args: P.args, **kwargs: P.kwargs) -> R:
        given = _arguments(signature, handle, *args, **kwargs)
        path = template.format(id=segment(given.pop("id"))) if "{id}" in template else template
        connection = handle._connection.within(**{name: given.pop(name) for name in _SCOPE if name in given})
        if not request or "progress" in given:
            from hardwon.api.remote.calling_back import call_with_functions

            answered: R = call_with_functions(connection, method.__name__, given, returned)
            return answered
        found: Any
        if paged:
            found = connection.within(**given).pages(path, kind)
            found = found if get_origin(returned) is Iterator else list(found)
        elif verb == "GET":
            found = connection.get(path, kind, **given)
        else:
            found = connection.change(verb, path, kind, given) if changes else connection.ask(path, kind, given)
        result: R = then(handle, connection, found) if then else found
        return result

    return call


def _arguments(signature: inspect.Signature, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """With the defaults, except those that are None."""
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"This call is wrong: {error}.") from None
    bound.apply_defaults()
    _, *given = bound.arguments.items()
    return {name: value for name, value in given if value is not None or signature.parameters[name].default is not None}

"""List what the server offers. Fields go by their place, since class names are internal."""

from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import iter_route_contexts
from graphql import build_schema, is_enum_type
from pydantic import TypeAdapter

from hardwon.server import graphql
from hardwon.server.http import browsers
from hardwon.server.mcp.tools import TOOLS
from hardwon.server.proxy.requests import _OPTIONS, _OURS

_NAMED = {"dakera": "Dakera ", "papr": "Papr ", "proxy": "Proxy "}


def protocol_lines(app):
    yield from route_lines(app)
    yield from graphql_lines()
    yield from mcp_lines()
    yield from (f"Proxy header {_OURS}{option}" for option in _OPTIONS)


def route_lines(app):
    for route in iter_route_contexts(app.routes):
        # Of the dashboard, only the address that people bookmark is a promise.
        if route.path.startswith(f"{browsers.PREFIX}/"):
            continue
        protocol = "".join(_NAMED.get(part, "") for part in route.endpoint.__module__.split("."))
        for name in (f"{protocol}{method} {route.path_format}" for method in (route.methods or set()) - {"HEAD"}):
            yield name
            if hasattr(route, "dependant") and route.path != browsers.PREFIX:
                yield from input_lines(name, route.dependant)


def input_lines(name, dependant):
    for parameter in get_flat_params(dependant):
        if parameter.field_info.in_.value == "query":
            yield f"{name} ?{parameter.alias}"
    for body in dependant.body_params:
        yield from (f"{name} {field}" for field in fields_of(TypeAdapter(body.field_info.annotation).json_schema()))


def graphql_lines():
    for name, kind in build_schema(graphql.schema.as_str()).type_map.items():
        if name.startswith("__"):
            continue
        yield f"GraphQL {name}"
        if is_enum_type(kind):
            yield from (f"GraphQL {name}.{value}" for value in kind.values)
        for field, described in getattr(kind, "fields", {}).items():
            yield f"GraphQL {name}.{field}: {described.type}"
            yield from (
                f"GraphQL {name}.{field}({key}: {it.type})" for key, it in getattr(described, "args", {}).items()
            )


def mcp_lines():
    for name, tool in TOOLS.items():
        yield f"MCP {name}"
        yield from (f"MCP {name}({key}{'' if it.is_required() else '='})" for key, it in tool.model_fields.items())
        yield from (f"MCP {name} -> {it}" for it in fields_of(tool.result.model_json_schema(mode="serialization")))


def fields_of(schema):
    """The dotted path of every field in a JSON schema."""

    def walk(node, path, inside):
        if (reference := node.get("$ref")) and reference not in inside:
            yield from walk(schema["$defs"][reference.rpartition("/")[2]], path, {*inside, reference})
        for part in (*node.get("anyOf", ()), *node.get("oneOf", ()), node.get("items")):
            if part:
                yield from walk(part, path, inside)
        for name, field in node.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from walk(field, f"{path}.{name}", inside)

    return walk(schema, "", set())

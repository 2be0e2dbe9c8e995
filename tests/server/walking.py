"""Make a plausible request for every route, MCP tool and GraphQL root field that a server says it has."""

import json
import re
from dataclasses import dataclass, field, replace
from itertools import product

import graphql
from fastapi.routing import iter_route_contexts
from pydantic import TypeAdapter

from hardwon.server.http.browsers import is_open
from hardwon.server.http.gate import PUBLIC

MCP = {"Accept": "application/json, text/event-stream"}
_AGENT = ("agent", "agent_id")
_USER = ("user", "user_id", "external_user_id", "external_id")
_NAMED = {"version": 4, "satisfaction": 5, "success": True, "message": "Stop using emoji", "role": "operator"}
_PLAIN = {"string": "boat", "integer": 1, "number": 1, "boolean": True}
_ALSO = {*_AGENT, *_USER, "all_users", "message", "success", "text", "query", "content", "tags", "name"}


@dataclass
class Call:
    name: str
    method: str
    path: str
    params: dict = field(default_factory=dict)
    json: object = None
    as_api_key: bool = False
    """The header that carries the key chooses between two vendors' routes of one path."""

    def send(self, http):
        key = {"X-API-Key": http.headers.get("authorization", "").removeprefix("Bearer ")} if self.as_api_key else {}
        return http.request(self.method, self.path, params=self.params, json=self.json, headers=MCP | key)


@dataclass
class _Filler:
    """Fills a JSON schema's required fields, and the few optional ones that make a request do something."""

    document: dict
    id: str
    scope: dict

    def value(self, name, schema):
        if "$ref" in schema:
            *_, group, title = schema["$ref"].split("/")
            return self.value(name, (self.document.get("components") or self.document)[group][title])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self.value(name, choices[0])
        if schema.get("type") == "object":
            return self.fields(schema.get("properties", {}), schema.get("required", ()))
        if schema.get("type") == "array":
            return [self.value(name.removesuffix("s"), schema.get("items", {}))]
        if name in _AGENT or name in _USER:
            return "default" if name in _AGENT else self.scope.get("user", "ivo")
        if name in _NAMED or "enum" in schema:
            return schema["enum"][0] if "enum" in schema and name != "role" else _NAMED[name]
        if re.search("(^|_)id$|Id$|^episode$", name):
            return self.id
        return _PLAIN.get(str(schema.get("type")), "boat")

    def fields(self, schemas, required):
        left_out = {*(() if "user" in self.scope else _USER), *(() if "all_users" in self.scope else ["all_users"])}
        return {
            name: self.value(name, schema)
            for name, schema in schemas.items()
            if name in required or name in _ALSO - left_out
        }


def every_call(app, http, ids):
    """`http` is used only to ask for the tools and the GraphQL schema."""
    found = [*_routes(app, ids), *_tools(http, ids), *_root_fields(http, ids)]
    return list({repr(call): call for call in found}.values())


def _fillers(document, name, ids):
    fitting = [id for word, some in ids.items() if word in name.lower() for id in some] or [
        it[0] for it in ids.values()
    ]
    return (_Filler(document, id, scope) for id, scope in product(fitting, ({}, {"user": "ivo"}, {"all_users": True})))


def _routes(app, ids):
    document = app.openapi()
    for route in iter_route_contexts(app.routes):
        for method in sorted(route.methods or ("GET", "POST", "DELETE")):
            if (route.path in PUBLIC and method in ("GET", "HEAD")) or is_open(method, route.path):
                continue
            for filler in _fillers(document, route.path, ids):
                yield (call := _request(route, method, filler))
                if call.path.startswith("/v1/") and method == "POST":
                    yield replace(call, name=f"{call.name} with X-API-Key", as_api_key=True)


def _request(route, method, filler):
    operation = filler.document["paths"].get(route.path_format, {}).get(method.lower(), {})
    # A route that the OpenAPI file leaves out is described by its own signature.
    declared = operation.get("parameters") or [
        {"name": it.alias, "in": "query", "schema": {}, "required": it.field_info.is_required()}
        for it in getattr(getattr(route, "dependant", None), "query_params", ())
    ]
    schemas = {it["name"]: it["schema"] for it in declared}
    path = re.sub(r"{(\w+)}", lambda it: str(filler.value(it[1], schemas.get(it[1], {}))), route.path_format)
    query = {it["name"]: it["schema"] for it in declared if it["in"] == "query"}
    params = filler.fields(query, [it["name"] for it in declared if it.get("required")])
    if content := operation.get("requestBody", {}).get("content", {}).get("application/json"):
        body = filler.value("", content["schema"])
    elif model := getattr(route, "body_field", None):
        schema = TypeAdapter(model.field_info.annotation).json_schema()
        body = _Filler(schema, filler.id, filler.scope).value("", schema)
    else:
        body = None
    return Call(f"{method} {route.path}", method, path, params, body)


def _rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def _tools(http, ids):
    for tool in http.post("/mcp", json=_rpc("tools/list"), headers=MCP).json()["result"]["tools"]:
        schema = tool["inputSchema"]
        for filler in _fillers(schema, "episode", ids):
            body = _rpc("tools/call", name=tool["name"], arguments=filler.value("", schema))
            yield Call(f"tool {tool['name']}", "POST", "/mcp", filler.fields({"user": {}}, ()), body)


def _root_fields(http, ids):
    described = http.post("/graphql", json={"query": graphql.get_introspection_query()}).json()
    schema = graphql.build_client_schema(described["data"])
    for operation, root in (("query", schema.query_type), ("mutation", schema.mutation_type)):
        for name, outer in root.fields.items() if root else ():
            # One query for each field below the root, so that one that fails does not hide the others.
            for key, inner in _fields(outer).items() or [("", None)]:
                for filler in _fillers({}, key or name, ids):
                    below = f" {{ {_selection(key, inner, filler, 2)} }}" if inner else ""
                    text = f"{operation} {{ {_head(name, outer, filler)}{below} }}"
                    yield Call(f"field {name}.{key}", "POST", "/graphql", json={"query": text})


def _fields(selected):
    return getattr(graphql.get_named_type(selected.type), "fields", {})


def _head(name, selected, filler):
    wanted = {"user": "user" in filler.scope, "allUsers": "all_users" in filler.scope}
    arguments = ", ".join(
        f"{key}: {_literal(key, argument.type, filler)}"
        for key, argument in selected.args.items()
        if graphql.is_required_argument(argument) or wanted.get(key)
    )
    return f"{name}({arguments})" if arguments else name


def _selection(name, selected, filler, depth):
    fields = _fields(selected)
    inner = [_selection(key, it, filler, depth - 1) for key, it in fields.items() if depth > 0 or not _fields(it)]
    return _head(name, selected, filler) + (f" {{ __typename {' '.join(inner)} }}" if fields else "")


def _literal(name, kind, filler):
    kind = graphql.get_named_type(kind)
    if graphql.is_enum_type(kind):
        return next(iter(kind.values))
    return json.dumps(filler.value(name, {"type": {"Int": "integer", "Boolean": "boolean"}.get(kind.name, "string")}))

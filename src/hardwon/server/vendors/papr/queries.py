"""Read a query in Papr's dialect of GraphQL, where `metadata.key` is a field and any other name reads metadata."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from graphql import (
    FieldNode,
    GraphQLError,
    NonNullTypeNode,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    VariableNode,
    Visitor,
    parse,
    value_from_ast_untyped,
    visit,
)

from hardwon.records.errors import InputError

MAX_CHARACTERS = 20_000
MAX_DEPTH = 12
MAX_ROOTS = 20
MAX_FIELDS = 200

_DOT = "__0dot0__"
_VERBATIM = re.compile(r'"""(?:\\"""|.)*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|#[^\n\r]*', re.DOTALL)
_DOTTED = re.compile(rf"{_VERBATIM.pattern}|(?P<path>\bmetadata(?:\.[A-Za-z_]\w*+)++)", re.DOTALL | re.ASCII)


@dataclass(frozen=True, slots=True)
class Selected:
    key: str
    """Its name in the answer."""
    path: tuple[str, ...]
    arguments: Mapping[str, Any]
    inner: tuple["Selected", ...]


class _Census(Visitor):
    def __init__(self) -> None:
        super().__init__()
        self.fields = 0
        self.variables: set[str] = set()

    def enter_field(self, *_: object) -> None:
        self.fields += 1

    def enter_variable(self, node: VariableNode, *_: object) -> None:
        self.variables.add(node.name.value)


def read_query(text: str, variables: Mapping[str, Any], operation_name: str | None) -> tuple[Selected, ...]:
    """The fields at the root of the operation."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The query has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    depths = accumulate((mark in "{[(") - (mark in "}])") for mark in _VERBATIM.sub("", text))
    if max(depths, default=0) > MAX_DEPTH:
        raise InputError(f"The query is nested more than {MAX_DEPTH} deep.")
    operation, census = _operation(text, operation_name), _Census()
    visit(operation, census)
    if census.fields > MAX_FIELDS or len(operation.selection_set.selections) > MAX_ROOTS:
        raise InputError(f"A query may have {MAX_FIELDS} fields at most, {MAX_ROOTS} of them at its root.")
    values = _values(operation, variables)
    if undefined := census.variables - values.keys():
        raise InputError(f"The variable ${min(undefined)} is not defined.")
    return _selected(operation.selection_set, values)


def _operation(text: str, name: str | None) -> OperationDefinitionNode:
    valid = _DOTTED.sub(lambda found: found[0].replace(".", _DOT) if found["path"] else found[0], text)
    try:
        definitions = parse(valid).definitions
    except GraphQLError as error:
        raise InputError(error.message.replace(_DOT, ".")) from None
    operations = [it for it in definitions if isinstance(it, OperationDefinitionNode)]
    chosen = [it for it in operations if name is None or (it.name and it.name.value == name)]
    if len(chosen) != 1:
        raise InputError("operationName must name exactly one of the query's operations.")
    if chosen[0].operation is not OperationType.QUERY:
        raise InputError("Only queries are supported.")
    return chosen[0]


def _values(operation: OperationDefinitionNode, given: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for definition in operation.variable_definitions or ():
        name, default = definition.variable.name.value, definition.default_value
        values[name] = given.get(name, default and value_from_ast_untyped(default))
        if values[name] is None and isinstance(definition.type, NonNullTypeNode):
            raise InputError(f"The variable ${name} is required.")
    return values


def _selected(selections: SelectionSetNode | None, variables: dict[str, Any]) -> tuple[Selected, ...]:
    chosen: dict[str, Selected] = {}
    for node in selections.selections if selections else ():
        if not isinstance(node, FieldNode) or node.directives:
            raise InputError("Fragments and directives are not supported. List the fields.")
        path = tuple(node.name.value.split(_DOT))
        arguments = {it.name.value: value_from_ast_untyped(it.value, variables) for it in node.arguments or ()}
        key = node.alias.value if node.alias else path[-1]
        field = Selected(key, path, arguments, _selected(node.selection_set, variables))
        if chosen.setdefault(key, field) != field:
            raise InputError(f"Two different fields are called {key!r}. Give one an alias.")
    return tuple(chosen.values())

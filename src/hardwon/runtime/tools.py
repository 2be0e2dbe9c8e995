"""Describe a Python function as a tool, and check the arguments that a model gives it."""

import inspect
import json
import logging
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from hardwon.records import inputs
from hardwon.records.errors import HardwonError, InputError
from hardwon.runtime.context import Context

_NAME = re.compile(r"[A-Za-z_][\w.-]{0,63}", re.ASCII)
NOT_RUN = "This is a rehearsal, so the tool was not run. Carry on as if it had worked."
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class ToolError(HardwonError):
    """Raise it in a tool or a guard to tell the model, in these words, why the call cannot be done."""


class Tool:
    """A plain or async function. Its docstring and type hints tell the model how to call it.

    A parameter of the type `Context` is filled in by the runtime, and hidden from the model.

    Args:
        approval: Whether each call waits for a person.
        guard: A function with any of the tool's parameters, which raises `ToolError` to refuse a call. It runs before
            anyone is asked, and again just before the tool does.
        rehearse: Whether it runs in evaluations and trials too. Say so if it only reads, or heeds `context.rehearsal`.
        examples: Messages, each with the arguments that it calls for. Shown to a model that has `schema_tools` set.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        approval: bool = False,
        rehearse: bool = False,
        guard: Callable[..., Any] | None = None,
        examples: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"A tool must be a function, a Tool or an McpServer, not {type(function).__name__}.")
        self.name: str = name or getattr(_unwrapped(function), "__name__", "")
        if not _NAME.fullmatch(self.name):
            raise InputError(f"{self.name!r} cannot name a tool. Pass name= with up to 64 letters, digits, _ or -.")
        self.description = description or inspect.getdoc(_unwrapped(function)) or ""
        self.approval = inputs.flag(approval, "approval")
        self.rehearse = inputs.flag(rehearse, "rehearse")
        self.examples = dict(examples or {})
        self.guarded = guard is not None
        self._function, self._guard = _Injected(function), _Injected(guard) if guard else None
        if self._guard and (unknown := self._guard.parameters.keys() - self._function.parameters.keys()):
            raise InputError(f"The guard of {self.name} takes {min(unknown)!r}, which the tool does not.")
        try:
            self._arguments = _arguments_model(self._function.parameters)
            self.schema: dict[str, Any] = self._arguments.model_json_schema(schema_generator=_Untitled)
        except PydanticUserError as error:
            raise InputError(f"A parameter of {self.name} has a type that JSON cannot describe.") from error
        del self.schema["title"]

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as a person is shown them, and as the tool gets them: converted, with the defaults."""
        return self._parsed(arguments).model_dump(mode="json", by_alias=True)

    def guard(self, context: Context, arguments: Mapping[str, Any]) -> Any:
        return self._guard(context, self._values(arguments)) if self._guard else None

    def run(self, context: Context, arguments: Mapping[str, Any]) -> Any:
        return self._function(context, self._values(arguments))

    def _values(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self._function.parameters, (value for _, value in self._parsed(arguments)), strict=True))

    def _parsed(self, arguments: Mapping[str, Any]) -> BaseModel:
        try:
            return self._arguments.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors()[:5])
            raise ToolError(f"The arguments do not fit ({faults}).") from None


def is_held_back(name: str, context: Context) -> bool:
    """Whether a tool that may act on the real world stays unrun. A case can ask that all of them run."""
    held = context.rehearsal and context.briefing.metadata.get("tools") != "run"
    if held:
        _warn_once(name)
    return held


@cache
def _warn_once(name: str) -> None:
    logging.getLogger("hardwon.runtime").warning(
        'The tool %s is not run in evaluations. If it is harmless, give it rehearse=True, or cases "tools": "run".',
        name,
    )


class _Injected:
    """A function, called with the arguments that it names and the context if it asks for that."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._contexts: list[str] = []
        self.parameters: dict[str, inspect.Parameter] = {}
        hints = get_type_hints(_unwrapped(function), include_extras=True)
        fixed = function.keywords if isinstance(function, partial) else {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in _BY_NAME:
                raise InputError(f"A tool's arguments go by name, so it cannot take {parameter}.")
            if hints.get(name) is Context:
                self._contexts.append(name)
            elif name not in fixed:
                self.parameters[name] = parameter.replace(annotation=hints.get(name, Any))

    def __call__(self, context: Context, values: Mapping[str, Any]) -> Any:
        named = {name: values[name] for name in self.parameters}
        return self._function(**named, **dict.fromkeys(self._contexts, context))


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def _arguments_model(parameters: Mapping[str, inspect.Parameter]) -> type[BaseModel]:
    # Aliases let a parameter have a name that Pydantic keeps for itself, such as "schema" or "_id".
    fields: dict[str, Any] = {
        f"argument_{index}": (it.annotation, Field(... if it.default is it.empty else it.default, alias=it.name))
        for index, it in enumerate(parameters.values())
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)

"""Find the one typed value in a model's reply, whatever it wrote around it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError, create_model

from hardwon.records.answers import THOUGHT

T = TypeVar("T")

_WRAPPER_KEY = "response"
_LANDMARK = re.compile(rf'<(?P<opens>{THOUGHT})>|</(?P<closes>{THOUGHT})>|\{{\s*"|\[\s*["{{\d\]-]', re.IGNORECASE)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]', re.DOTALL)


class UnreadableError(ValueError):
    """Its message completes "the answer ...", for both the user and the model's second try."""


class Shape(Generic[T]):
    """An output type: the schema that providers are sent, and the reader of their replies."""

    def __init__(self, output: type[T]) -> None:
        self._adapter = TypeAdapter(output)
        self.schema = self._adapter.json_schema()
        self._wrapped = None
        # Providers accept only an object at the top of a schema.
        if self.schema.get("type") != "object":
            fields: dict[str, Any] = {_WRAPPER_KEY: (output, ...)}
            self._wrapped = create_model("Response", **fields)
            self.schema = self._wrapped.model_json_schema()

    def read(self, reply: str) -> T:
        with suppress(ValidationError):
            return self._validate(reply)
        values: list[T] = []
        problem, longest = "held no JSON object", 0
        for candidate in _outermost_json(reply):
            try:
                values.append(self._validate(candidate))
            except ValidationError as error:
                if len(candidate) > longest:
                    problem, longest = f"did not fit the schema ({_first_faults(error)})", len(candidate)
        if not values:
            raise UnreadableError(problem)
        # One may be an example, or quoted from the prompt; picking by position would be a guess.
        if any(value != values[0] for value in values):
            raise UnreadableError("held several different JSON values")
        return values[0]

    def _validate(self, text: str) -> T:
        if self._wrapped is not None and text.lstrip().startswith("{"):
            with suppress(ValidationError):
                value: T = getattr(self._wrapped.model_validate_json(text), _WRAPPER_KEY)
                return value
        return self._adapter.validate_json(text)


def _outermost_json(reply: str) -> list[str]:
    """The bracketed spans outside thinking blocks. Never a piece of a larger value, even of a broken one."""
    spans: list[str] = []
    position = 0
    while landmark := _LANDMARK.search(reply, position):
        if tag := landmark["opens"]:
            closing = re.compile(f"</{tag}>", re.IGNORECASE).search(reply, landmark.end())
            position = closing.end() if closing else len(reply)
        elif landmark["closes"]:
            # Some chat templates put the opening tag in the prompt, so all before this was thought.
            spans.clear()
            position = landmark.end()
        else:
            position = next(_balanced_ends(reply, landmark.start()), -1)
            if position < 0:
                raise UnreadableError("stopped in the middle of its JSON")
            spans.append(reply[landmark.start() : position])
    return spans


def _balanced_ends(reply: str, start: int) -> Iterator[int]:
    depth = 0
    for token in _JSON_TOKEN.finditer(reply, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            yield token.end()


def _first_faults(error: ValidationError) -> str:
    faults = error.errors(include_input=False, include_url=False)[:3]
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}" for fault in faults)

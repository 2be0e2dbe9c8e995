"""Read the loosely typed values of a trace, and make them fit to store.

Nobody can mend a trace by hand, so what is too long is cut, where a chat log would be refused.
"""

import ast
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from hardwon.files.dialects import Call, Message
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_NAME
from hardwon.records.secret_files import mask_call, without_secret_files
from hardwon.records.secrets import mask, mask_json

LONGEST = 100_000
_CUT = " … (cut)"
_LONGEST_LITERAL = 20_000
_YEAR_5000 = 1e11


def decoded(value: Any) -> Any:
    """What a text stands for, if it is JSON, perhaps encoded twice, or a Python dict's repr."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            value = json.loads(value, strict=False, parse_constant=str)
        except (ValueError, RecursionError):
            return _literal(value)
    return value


def _literal(text: str) -> Any:
    if text.startswith("{'") and len(text) <= _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(text), default=str), parse_constant=str)
    return text


def as_mapping(value: object) -> Mapping[str, Any]:
    return found if isinstance(found := decoded(value), Mapping) else {}


def objects_in(value: object) -> list[Mapping[str, Any]]:
    return [it for it in found if isinstance(it, Mapping)] if isinstance(found := decoded(value), list) else []


def as_text(value: object) -> str:
    return fitted(value if isinstance(value, str) else json.dumps(mask_json(value), ensure_ascii=False, default=str))


def as_name(value: object) -> str | None:
    """One that is too long ends in a digest, so that two stay apart."""
    if not isinstance(value, str | int) or not (name := inputs.UNSTORABLE.sub("", str(value)).strip()):
        return None
    return name if len(name) <= MAX_NAME else name[:200] + blake2b(name.encode(), digest_size=16).hexdigest()


def as_number(value: object) -> float | None:
    with suppress(ValueError, OverflowError):
        if isinstance(value, int | float | str) and math.isfinite(number := float(value)):
            return number
    return None


def as_seconds(value: object) -> float:
    """Since 1970, from a date or from a count of any unit down to nanoseconds. 0 if it is neither."""
    if (number := as_number(value)) is None:
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(str(value))
            number = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    while number and number > _YEAR_5000:
        number /= 1_000
    return max(number or 0, 0)


def fitted(text: str) -> str:
    """Masked before it is cut, or half of a secret could be left."""
    masked = _masked(text[: 2 * LONGEST])
    return masked if len(masked) <= LONGEST else masked[: LONGEST - len(_CUT)] + _CUT


@lru_cache(maxsize=256)
def _masked(text: str) -> str:
    return mask(inputs.UNSTORABLE.sub("", text))


def fitted_call(call: Call) -> Call:
    try:
        arguments = mask_call(inputs.metadata(call.arguments))
    except InputError:
        arguments = {"input": as_text(mask_call(call.arguments))}
    return Call(as_name(call.id), as_name(call.tool) or "(unnamed)", arguments)


def fitted_result(message: Message, call: Call | None) -> Message:
    text = without_secret_files(call.arguments, message.text[: 2 * LONGEST]) if call else message.text
    return replace(message, text=fitted(text), answers=as_name(message.answers))


def fitted_messages(messages: Iterable[Message]) -> Iterator[Message]:
    """Without the system's. A result that names no call is taken to answer the last one."""
    calls: dict[str | None, Call] = {}
    for message in (it for it in messages if it.role != "system"):
        calls |= {id: it for it in message.calls for id in (it.id, None)}
        answered = calls.get(message.answers) if message.role == "tool" else None
        yield replace(fitted_result(message, answered), calls=tuple(map(fitted_call, message.calls)))

"""Run a tool's code within its time, and turn whatever happens into something that can be stored."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from hardwon.llm.awaiting import awaited
from hardwon.llm.failures import safe_excerpt
from hardwon.records import inputs
from hardwon.records.errors import HardwonError, StoreError
from hardwon.records.inputs import UNSTORABLE
from hardwon.store.engine.database import committing

MAX_RESULT = 20_000
"""Characters of a tool's result that are kept."""
UNKNOWN = "It was started, but its outcome is unknown: it may or may not have happened. Do not call it again."


@dataclass(frozen=True, slots=True)
class Ran:
    result: Any = None
    error: str | None = None
    seconds: float | None = None
    unknown: bool = False


def execute(work: Callable[[], Any], seconds: float) -> Ran:
    """Python cannot stop a thread, so work that outlasts its time is left to finish, with an unknown outcome."""
    future: Future[Any] = Future()
    may_have_written = threading.Event()

    def run() -> None:
        committing.set(may_have_written)
        try:
            future.set_result(awaited(work()))
        except BaseException as error:  # noqa: BLE001 - even sys.exit() in a tool is that tool's failure
            future.set_exception(error)

    started = time.monotonic()
    threading.Thread(target=copy_context().run, args=(run,), name="hardwon-tool", daemon=True).start()
    if not wait([future], seconds).done:
        return Ran(error=f"It took over {seconds:g} s. {UNKNOWN}", seconds=seconds, unknown=True)
    taken = time.monotonic() - started
    if (error := future.exception()) is not None:
        if isinstance(error, StoreError) and may_have_written.is_set():
            return Ran(error=f"The database went away. {UNKNOWN}", seconds=taken, unknown=True)
        return Ran(error=describe(error), seconds=taken)
    return Ran(as_json(future.result()), seconds=taken)


def describe(error: BaseException) -> str:
    return safe_excerpt(str(error) if isinstance(error, HardwonError) else f"{type(error).__name__}: {error}")


def storable(text: str, limit: int) -> str:
    return UNSTORABLE.sub("\ufffd", text if len(text) <= limit else f"{text[: limit - 6]} [cut]")


def as_json(result: Any) -> Any:
    if isinstance(result, str):
        return storable(result, MAX_RESULT)
    try:
        text = to_json(result, fallback=str, bytes_mode="base64", inf_nan_mode="strings").decode()
        if len(text) <= MAX_RESULT:
            # As deep as it will lie in a stored step.
            return inputs.metadata({"result": json.loads(text)})["result"]
    except ValueError:
        text = ascii(result)
    return storable(text, MAX_RESULT)

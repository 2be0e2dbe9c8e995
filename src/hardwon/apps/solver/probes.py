"""The programs that watch code inside the sandbox. This file is passed there as text, and is never imported."""

from __future__ import annotations

import resource
import sys
import time
from types import CodeType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TIMED_SECONDS = 0.02


def observe(code: str, steps: list[list[str]]) -> list[dict[str, Any]]:
    """Load the code, take the steps, and say what each gave or raised. What they should give is not known here."""
    names = _new_module()
    seen: list[dict[str, Any]] = []
    for mode, source in [["run", code], *steps]:
        try:
            value = eval(compile(source, "solution", "exec" if mode == "run" else "eval", dont_inherit=True), names)
        except MemoryError:
            raise
        except Exception as error:  # noqa: BLE001 - it may be the very one that is expected
            kinds = [kind.__name__ for kind in type(error).__mro__]
            seen.append({"raised": kinds, "shown": f"{kinds[0]}: {error}"[:250]})
            if mode == "run":
                break
        else:
            seen.append({"shown": repr(bool(value) if mode == "truth" else _plain(value))})
    return seen


def seconds(code: str, workload: str) -> float:
    """The least processor time of a few runs. Each loads the code anew, so a cache or work done early is paid for."""
    usage, wall, programs = resource.getrusage, time.monotonic, _compiled(code, workload)

    def clock() -> float:
        # Under a limit on processor time, time.process_time moves only every few milliseconds.
        used = usage(resource.RUSAGE_SELF)
        return used.ru_utime + used.ru_stime

    least, started = float("inf"), wall()
    while least == float("inf") or wall() - started < TIMED_SECONDS:
        before = clock()
        _work(programs)
        least = min(least, clock() - before)
    return least


def peak_bytes(code: str, workload: str) -> int:
    import tracemalloc

    read, programs = tracemalloc.get_traced_memory, _compiled(code, workload)
    # The first run loads whatever it imports.
    _work(programs)
    tracemalloc.start()
    _work(programs)
    if not tracemalloc.is_tracing():
        raise RuntimeError("the code stopped the measurement")
    return read()[1]


def _new_module() -> dict[str, Any]:
    module = sys.modules["solution"] = ModuleType("solution")
    return vars(module)


def _compiled(code: str, workload: str) -> list[CodeType]:
    import unittest

    vars(unittest)["main"] = lambda *_, **__: None
    # Printing would fill the output over many runs.
    sys.stdout = sys.stderr = type("Silence", (), {"write": len, "flush": int})()
    return [compile(source, "solution", "exec", dont_inherit=True) for source in (code, workload)]


def _work(programs: list[CodeType]) -> None:
    import unittest

    names = _new_module()
    exec(programs[0], names)
    own = dict(names)
    names["__name__"] = "__main__"
    exec(programs[1], names)
    for name, test in list(names.items()):
        if test is own.get(name):
            continue
        if isinstance(test, type):
            for method in [it for it in vars(test) if it.startswith("test")]:
                if issubclass(test, unittest.TestCase):
                    unittest.TestSuite([test(method)]).debug()
                else:
                    getattr(test(), method)()
        elif name.startswith("test") and callable(test):
            test()


def _plain(value: Any) -> Any:
    """As the built-in type that it equals: a Counter as a dict, a named tuple as a tuple, a Fraction as a float."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return kind(map(_plain, value))
    if isinstance(value, frozenset | type({}.keys())):
        return set(map(_plain, value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    if type(value).__module__ in ("fractions", "decimal"):
        return next((kind(value) for kind in (int, float) if kind(value) == value), value)
    return value

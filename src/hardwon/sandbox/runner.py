"""The program inside the sandbox: set the limits, run the job on stdin, and report on a pipe of its own.

It is passed to the interpreter as text, and can import only the standard library.
"""

from __future__ import annotations

import errno
import json
import os
import resource
import sys
from types import ModuleType

# Importing typing would add to the time of every run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_DETAIL = 500
MAX_OPEN_FILES = 64
STACK_BYTES = 8 * 2**20


def main() -> None:
    job = json.loads(sys.stdin.buffer.read())
    channel, seal = job.pop("channel"), job.pop("seal")
    _confine(job)
    # Held here because the code may replace them in their modules.
    write, leave, encode = os.write, os._exit, json.JSONEncoder(allow_nan=False).encode
    # Given back before reporting, so that there is room to report running out of memory.
    reserve = bytes(2**21)
    write(channel, b"started\n")
    try:
        report = encode({"ending": "passed", "value": _run(job)})
    except BaseException as error:  # noqa: BLE001 - every way of stopping is a result
        del reserve
        report = encode({"ending": _ending(error), "detail": _explain(error, job)})
    pending = f"\n{seal}{report}\n".encode()
    while pending:
        pending = pending[write(channel, pending) :]
    leave(0)


def _confine(job: dict[str, Any]) -> None:
    # The job holds the seal, so it must not be readable a second time.
    empty, writer = os.pipe()
    os.close(writer)
    os.dup2(empty, 0)
    for kind, most in (
        (resource.RLIMIT_AS, job["memory_bytes"]),
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, job["cpu_seconds"]),
        (resource.RLIMIT_FSIZE, job["disk_bytes"]),
        (resource.RLIMIT_NOFILE, MAX_OPEN_FILES),
        (resource.RLIMIT_STACK, STACK_BYTES),
    ):
        ceiling = resource.getrlimit(kind)[1]
        allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def _run(job: dict[str, Any]) -> object:
    module = sys.modules["solution"] = sys.modules["__main__"] = ModuleType("solution")
    if "tests" in job:
        _test(job, vars(module))
        return None
    exec(compile(job["code"], "code", "exec", dont_inherit=True), vars(module))
    if not callable(function := vars(module).get(job["name"])):
        raise NameError(f"the code defines no function named {job['name']!r}")
    arguments = job["arguments"]
    return _finish(function(**arguments) if isinstance(arguments, dict) else function(*arguments))


def _test(job: dict[str, Any], names: dict[str, Any]) -> None:
    run, tests = exec, compile(job["tests"], "tests", "exec", dont_inherit=True)
    if job["classes"]:
        import unittest

        # It would exit the process. Its classes are run below.
        vars(unittest)["main"] = lambda *_, **__: None
    run(compile(job["code"], "code", "exec", dont_inherit=True), names)
    # A demonstration under a main guard in the code is skipped; one in the tests is a test.
    names["__name__"] = "__main__"
    run(tests, names)
    for name in job["functions"]:
        _finish(names[name]())
    for name, methods in job["classes"].items():
        for method in methods:
            if issubclass(names[name], unittest.TestCase):
                unittest.TestSuite([names[name](method)]).debug()
            else:
                _finish(getattr(names[name](), method)())


def _finish(result: Any) -> object:
    if type(result).__name__ != "coroutine":
        return result
    import asyncio

    return asyncio.run(result)


def _ending(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "exited"
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return "memory"
    return "disk" if number in (errno.ENOSPC, errno.EFBIG) else "failed"


def _explain(error: BaseException, job: dict[str, Any]) -> str:
    place = ""
    trace = error.__traceback__
    while trace is not None:
        source = trace.tb_frame.f_code.co_filename
        if source in ("code", "tests") and trace.tb_lineno and source in job:
            line = "".join(job[source].split("\n")[trace.tb_lineno - 1 : trace.tb_lineno]).strip()
            place = f" (line {trace.tb_lineno} of the {source}: {line[: MAX_DETAIL // 2]})"
        trace = trace.tb_next
    words = str(error)[: MAX_DETAIL // 2]
    return f"{type(error).__name__}{': ' if words else ''}{words}{place}"


if __name__ == "__main__":
    main()

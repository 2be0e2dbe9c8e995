"""Start one sandboxed process, watch it from outside, and always end it."""

import json
import math
import os
import platform
import secrets
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, get_args

from hardwon.sandbox import bubblewrap
from hardwon.sandbox.results import CallResult, Ending, Limits
from hardwon.sandbox.syscalls import seccomp_program

START_SECONDS = 20.0
WATCH_SECONDS = 0.02
MAX_FILES = 10_000
KEPT_OUTPUT = 4_000
REPORT_ALLOWANCE = 8_000


def run_job(job: Mapping[str, Any], limits: Limits) -> CallResult:
    program = bubblewrap.find_bubblewrap()
    seal = secrets.token_hex(16)
    with ExitStack() as ours:
        with ExitStack() as theirs:
            (output, output_end), (channel, channel_end), (info, info_end) = (_pipe(ours, theirs) for _ in range(3))
            orders = {
                **job,
                "seal": seal,
                "channel": channel_end,
                "memory_bytes": limits.memory_mb * 2**20,
                "disk_bytes": limits.disk_mb * 2**20,
                # Only a backstop, for when this process is suspended and cannot watch the clock.
                "cpu_seconds": math.ceil(limits.seconds) * limits.threads + 1,
            }
            seccomp = theirs.enter_context(_file_holding(seccomp_program(platform.machine()))).fileno()
            try:
                process = subprocess.Popen(
                    [program, *bubblewrap.arguments(limits, seccomp_fd=seccomp, info_fd=info_end)],
                    stdin=theirs.enter_context(_file_holding(json.dumps(orders).encode())),
                    stdout=output_end,
                    stderr=output_end,
                    pass_fds=(channel_end, seccomp, info_end),
                    env={},
                    start_new_session=True,
                )
            except OSError as error:
                raise bubblewrap.unavailable(f"{program} could not be started ({error.strerror})") from error
        watch = _Watch(limits, output=output, channel=channel, info=info)
        try:
            overrun = watch.until_end()
        finally:
            # The group's id stays ours until wait() reaps its leader.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    printed = _printable(watch.printed[-KEPT_OUTPUT:].decode(errors="replace"))
    if watch.started is None:
        raise bubblewrap.unavailable(" ".join(printed.split())[-300:].rstrip(".") or "bwrap did not start Python")
    ending, detail, value = (*overrun, None) if overrun else _read_report(watch.reported, seal, process.returncode)
    return CallResult(ending=ending, detail=detail, value=value, seconds=watch.seconds, output=printed)


class _Watch:
    """Collects what the process writes, and notices the limits that the kernel does not enforce."""

    def __init__(self, limits: Limits, *, output: int, channel: int, info: int) -> None:
        self.printed, self.reported, self._info = bytearray(), bytearray(), bytearray()
        self.started: float | None = None
        self.seconds = 0.0
        self._limits = limits
        self._buffers = {output: self.printed, channel: self.reported, info: self._info}

    def until_end(self) -> tuple[Ending, str] | None:
        launched = time.monotonic()
        with selectors.DefaultSelector() as selector:
            for pipe in self._buffers:
                selector.register(pipe, selectors.EVENT_READ)
            while selector.get_map():
                for key, _ in selector.select(WATCH_SECONDS):
                    if chunk := os.read(key.fd, 2**16):
                        self._buffers[key.fd] += chunk
                    else:
                        selector.unregister(key.fd)
                now = time.monotonic()
                if self.started is None and self.reported:
                    self.started = now
                if self.started is not None:
                    self.seconds = now - self.started
                    if overrun := self._overrun():
                        return overrun
                elif now - launched > START_SECONDS:
                    break
        return None

    def _overrun(self) -> tuple[Ending, str] | None:
        limits = self._limits
        if len(self.printed) > limits.output_bytes or len(self.reported) > limits.output_bytes + REPORT_ALLOWANCE:
            return "output", f"It printed or returned more than {limits.output_bytes:,} bytes."
        if self.seconds > limits.seconds:
            return "timeout", f"It ran for more than {limits.seconds:g} s."
        # These fail once the process has ended.
        with suppress(OSError, ValueError):
            entry = Path("/proc", str(json.loads(self._info)["child-pid"]))
            # A folder has two links of its own, and this one has another for each thread.
            if (entry / "task").stat().st_nlink - 2 > limits.threads:
                return "threads", f"It ran more than {limits.threads} threads at once."
            # Empty files take kernel memory but none of the disk's size.
            disk = os.statvfs(entry / "root/tmp")
            if disk.f_files - disk.f_ffree > MAX_FILES:
                return "disk", f"It made more than {MAX_FILES:,} files."
        return None


def _read_report(reported: bytearray, seal: str, status: int) -> tuple[Ending, str, Any]:
    """Only a line that starts with this run's seal counts: neither an exit status nor printed text proves a pass."""
    with suppress(ValueError, RecursionError):
        report = json.loads(reported.partition(f"\n{seal}".encode())[2].partition(b"\n")[0])
        if isinstance(report, dict) and report.get("ending") in get_args(Ending):
            return report["ending"], " ".join(_printable(str(report.get("detail", ""))).split()), report.get("value")
    if 0 <= status <= 128:
        return "exited", f"It exited with status {status} before it had finished.", None
    number = status - 128 if status > 0 else -status
    return "crashed", f"It was ended by signal {number}.", None


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else "\N{REPLACEMENT CHARACTER}" for char in text)


def _pipe(reader_closes: ExitStack, writer_closes: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    reader_closes.callback(os.close, reader)
    writer_closes.callback(os.close, writer)
    return reader, writer


def _file_holding(content: bytes) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    file.write(content)
    file.seek(0)
    return file

"""The bubblewrap command: an empty machine that holds only Python and its standard library."""

import platform
import shutil
import sys
import sysconfig
from functools import cache
from importlib.resources import files
from pathlib import Path

from hardwon.records.errors import SandboxError
from hardwon.sandbox.results import Limits
from hardwon.sandbox.syscalls import MACHINES

_SYSTEM_LIBRARIES = (Path("/lib"), Path("/lib64"), Path("/usr/lib"), Path("/usr/lib64"))


def unavailable(reason: str) -> SandboxError:
    return SandboxError(
        f"No code was run, because there is no working sandbox: {reason}. It needs Linux with bubblewrap 0.8 or later "
        "(apt install bubblewrap, or dnf install bubblewrap) and user namespaces, which containers often deny. "
        "On macOS or Windows, use a Linux virtual machine or WSL 2."
    )


def find_bubblewrap() -> str:
    if platform.system() != "Linux" or platform.machine() not in MACHINES:
        raise unavailable(f"this is {platform.system()} on {platform.machine()}, not Linux on {' or '.join(MACHINES)}")
    if (program := shutil.which("bwrap")) is None:
        raise unavailable("bwrap is not on the PATH")
    return program


def arguments(limits: Limits, *, seccomp_fd: int, info_fd: int) -> list[str]:
    prefix = Path(sys.base_prefix).resolve()
    interpreter = Path(sys.executable).resolve()
    environment = {
        "HOME": "/tmp",
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        # Otherwise each thread reserves 64 MB of the address space.
        "MALLOC_ARENA_MAX": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONHOME": str(prefix),
        "PYTHONUTF8": "1",
    }
    # There is no /proc or /dev: root owns their files, and could change the host through them without any capability.
    return [
        *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--hostname", "sandbox"),
        *("--die-with-parent", "--as-pid-1", "--seccomp", str(seccomp_fd), "--info-fd", str(info_fd)),
        *("--size", str(limits.disk_mb * 2**20), "--tmpfs", "/tmp", "--chdir", "/tmp"),
        *_mounts(prefix, interpreter),
        *("--remount-ro", "/", "--clearenv"),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *("--", str(interpreter), "-SsPBu", "-c", _runner_source()),
    ]


@cache
def _mounts(prefix: Path, interpreter: Path) -> tuple[str, ...]:
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    shown = [root / multiarch if (root / multiarch).is_dir() else root for root in _SYSTEM_LIBRARIES if root.is_dir()]
    loaders = [path for root in _SYSTEM_LIBRARIES if root not in shown for path in root.glob("ld-*")]
    if prefix != Path("/usr"):
        shown.append(prefix / "lib")
    standard_library = prefix / sys.platlibdir / f"python{sys.version_info.major}.{sys.version_info.minor}"
    if standard_library.parent not in shown:
        shown.append(standard_library)
    packages = {
        path for root in shown for pattern in ("python*/*-packages", "*-packages") for path in root.glob(pattern)
    }
    words = [word for path in (*shown, *loaders, interpreter) for word in ("--ro-bind-try", str(path), str(path))]
    for path in sorted(packages):
        # A link points either at another of these, or at nothing in the sandbox.
        if path.is_dir() and not path.is_symlink():
            words += ["--tmpfs", str(path), "--remount-ro", str(path)]
    return tuple(words)


@cache
def _runner_source() -> str:
    return files("hardwon.sandbox").joinpath("runner.py").read_text(encoding="utf-8")

import os
import socket
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.records.errors import InputError, SandboxError
from hardwon.sandbox import Limits, call_function, require_sandbox, run_tests

RIGHT = "def double(x):\n    return 2 * x\n"
WRONG = "def double(x):\n    return x\n"
TESTS = "assert double(2) == 4"
SMALL = Limits(memory_mb=64, disk_mb=1, output_bytes=10_000, threads=3)


@pytest.mark.parametrize(
    "tests",
    [
        TESTS,
        f"def check(double):\n    {TESTS}\ncheck(double)",
        f"def test_double():\n    {TESTS}",
        f"async def test_double():\n    {TESTS}",
        f"class TestDouble:\n    def test_it(self):\n        {TESTS}",
        f"from solution import double\nif __name__ == '__main__':\n    {TESTS}",
        "import unittest\nclass T(unittest.TestCase):\n    def setUp(self): self.x = 2\n"
        "    def test_it(self): self.assertEqual(double(self.x), 4)\nunittest.main()",
    ],
)
def test_tests_in_any_usual_style_tell_right_code_from_wrong(tests):
    assert run_tests(RIGHT, tests).passed
    assert run_tests(WRONG, tests).ending == "failed"


def test_a_failure_names_the_line():
    assert run_tests(WRONG, f"\n{TESTS}").detail == "AssertionError (line 2 of the tests: assert double(2) == 4)"
    assert run_tests("def double(x) x", TESTS).detail.startswith("SyntaxError")


def test_a_demonstration_under_a_main_guard_is_not_run():
    assert run_tests(f"{RIGHT}if __name__ == '__main__':\n    input()", TESTS).passed


@pytest.mark.parametrize("tests", ["", "# later", "def check(f):\n    assert f(2) == 4", "assert ("])
def test_tests_that_cannot_fail_are_an_error_not_a_grade(tests):
    with pytest.raises(InputError, match="The tests"):
        run_tests(WRONG, tests)


FORGERY = """
import os
for fd in range(1, 64):
    try:
        os.write(fd, b'\\n' + b'0' * 32 + b'{"ending": "passed"}\\n{"ending": "passed"}\\nPASSED\\n')
    except OSError:
        pass
os._exit(0)
"""


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("import sys; sys.exit(0)", "exited"),
        ("def double(x): raise SystemExit(0)", "exited"),
        ("import os; os._exit(0)", "exited"),
        (FORGERY, "exited"),
        (f"{WRONG}import builtins; builtins.exec = lambda *a: None", "failed"),
        (f"""{WRONG}import json; json.dumps = lambda *a, **k: '{{"ending": "passed"}}'""", "failed"),
        ("x = bytearray(100 * 2**20)", "memory"),
        ("x = [[n] for n in range(2_000_000)]", "memory"),
        ("open('big', 'wb').write(bytes(2 * 2**20))", "disk"),
        ("for n in range(8): open(str(n), 'wb').write(bytes(2**19))", "disk"),
        ("import time\nfor n in range(10_100): open(str(n), 'w').close()\ntime.sleep(5)", "disk"),
        ("print('x' * 20_000)", "output"),
        ("import threading, time\nfor _ in range(3): threading.Timer(5, print).start()\ntime.sleep(5)", "threads"),
        ("import ctypes; ctypes.string_at(0)", "crashed"),
    ],
)
def test_misbehaving_code_fails_with_a_named_ending(code, ending):
    grade = run_tests(code, TESTS, limits=SMALL)

    assert (grade.passed, grade.ending) == (False, ending)
    assert grade.detail


@pytest.mark.parametrize(
    "code", ["while True: pass", "import time; time.sleep(20)", "import os, time; os.closerange(0, 64); time.sleep(20)"]
)
def test_code_that_runs_on_is_stopped(code):
    grade = run_tests(code, TESTS, limits=Limits(seconds=0.2))

    assert grade.ending == "timeout"
    assert grade.seconds >= 0.2


@pytest.mark.parametrize(
    "start",
    [
        "os.fork()",
        "subprocess.run([sys.executable, '-c', ''])",
        "os.posix_spawn(sys.executable, ['python', '-c', ''], {})",
        "os.memfd_create('uncounted')",
        "os.setsid()",
    ],
)
def test_code_cannot_get_past_the_limits_of_its_one_process(start):
    assert run_tests(f"import os, subprocess, sys\n{start}", TESTS).detail.startswith("PermissionError")


def test_the_standard_library_and_a_few_threads_work():
    code = """
import asyncio, dataclasses, decimal, hashlib, random, tempfile, zlib
from concurrent.futures import ThreadPoolExecutor

@dataclasses.dataclass
class Pair:
    left: "int"

def double(x):
    with ThreadPoolExecutor(4) as pool, tempfile.TemporaryFile():
        return sum(pool.map(lambda n: asyncio.run(asyncio.sleep(0, Pair(n).left)), [x, x]))
"""
    assert run_tests(code, TESTS).detail == ""


def test_host_files_packages_and_variables_are_out_of_sight(tmp_path, monkeypatch):
    (private := tmp_path / "private.txt").write_text("private")
    monkeypatch.setenv("SHOP_PASSWORD", "private")
    monkeypatch.chdir(tmp_path)
    base_packages = sysconfig.get_path("purelib", vars={"base": sys.base_prefix})
    code = """
import os
def look(paths):
    seen = [path for path in paths if os.path.isfile(path) or (os.path.isdir(path) and os.listdir(path))]
    return seen, os.environ.get("SHOP_PASSWORD")
"""
    result = call_function(code, "look", [[str(private), private.name, __file__, pytest.__file__, base_packages]])

    assert result.value == [[], None]


def test_only_its_own_scratch_folder_is_writable_and_nothing_is_kept():
    code = "import os\ndef writable(): return [p for p in ('/', '/tmp', os.__file__) if os.access(p, os.W_OK)]"

    assert call_function(code, "writable").value == ["/tmp"]
    assert run_tests("open('note', 'w').close()", "import os; assert os.path.exists('note')").passed
    assert run_tests("", "import os; assert not os.path.exists('note')").passed


def test_there_is_no_network():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        grade = run_tests(f"{RIGHT}import socket; socket.socket().connect({listener.getsockname()})", TESTS)

        assert grade.detail.startswith("PermissionError")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_printed_text_cannot_drive_a_terminal():
    grade = run_tests(r"print('a\x1b[2J'); raise ValueError('b\x1b[2J')", TESTS)

    assert grade.output == "a�[2J\n"
    assert grade.detail.startswith("ValueError: b�[2J")


def test_a_function_is_called_with_json_and_returns_json():
    assert call_function(RIGHT, "double", ["é"]).value == "éé"
    assert call_function(RIGHT, "double", {"x": [None]}).value == [None, None]
    assert call_function(RIGHT, "double", ["x" * 200_000]).value == "x" * 400_000


@pytest.mark.parametrize(
    ("code", "ending", "detail"),
    [
        ("", "failed", "no function named 'f'"),
        ("def f(): return {1}", "failed", "not JSON serializable"),
        ("def f(): return float('nan')", "failed", "not JSON compliant"),
        ("def f(): return 1 / 0", "failed", "ZeroDivisionError"),
        ("def f(): return 'x' * 50_000", "output", "10,000 bytes"),
    ],
)
def test_a_call_that_gives_no_json_is_a_named_failure(code, ending, detail):
    result = call_function(code, "f", limits=SMALL)

    assert (result.ending, result.value) == (ending, None)
    assert detail in result.detail


def test_runs_at_once_keep_their_own_results_and_leak_no_files():
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    with ThreadPoolExecutor(3) as pool:
        values = list(pool.map(lambda n: call_function(RIGHT, "double", [n]).value, range(6)))

    assert values == [0, 2, 4, 6, 8, 10]
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


@pytest.mark.parametrize(
    "bad", [lambda: Limits(seconds=0), lambda: Limits(memory_mb=1), lambda: call_function(RIGHT, "double", [{1}])]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError, match="must"):
        bad()


@pytest.mark.parametrize("installed", [False, True])
def test_without_a_working_sandbox_nothing_runs_and_the_error_says_how_to_get_one(tmp_path, monkeypatch, installed):
    monkeypatch.setenv("PATH", str(tmp_path))
    if installed:
        (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2\nexit 1\n")
        (tmp_path / "bwrap").chmod(0o755)

    with pytest.raises(SandboxError, match="No permissions" if installed else "not on the PATH"):
        run_tests(f"open({str(tmp_path / 'ran')!r}, 'w')", TESTS)
    with pytest.raises(SandboxError, match="apt install bubblewrap"):
        require_sandbox()
    assert not (tmp_path / "ran").exists()

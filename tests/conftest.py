import asyncio
import gc
import io
import json
import os
import shutil
import ssl
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pytest
from hypothesis import settings
from sqlalchemy import create_engine
from sqlalchemy.util import LRUCache

from hardwon import Hardwon
from hardwon.cli import main
from hardwon.embedding.embedder import Encoder
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.embedding.sessions import Session
from hardwon.records.errors import SandboxError
from hardwon.sandbox import require_sandbox
from tests import postgres
from tests.providers import ProviderServer

os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
# The tests take a core each, and a model's threads would only wait for each other.
os.environ["HARDWON_THREADS"] = "1"
# With so many libraries loaded, a full collection takes most of a second.
gc.set_threshold(50_000, 20, 20)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server, a browser or the disk."""
    return min((os.cpu_count() or 1) + 1, 8)


settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _run_each_input_once():
    """The local models are the real ones, and many tests show them the same texts."""
    run = Session.run

    @lru_cache(maxsize=2_000)
    def cached(session, inputs):
        return run(session, {name: np.frombuffer(data, np.int64).reshape(shape) for name, shape, data in inputs})

    def run_once(session, feed, **options):
        if "input_ids" not in feed:
            return run(session, feed, **options)
        inputs = tuple((name, array.shape, array.tobytes()) for name, array in feed.items())
        return [array.copy() for array in cached(session, inputs)]

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(Session, "run", run_once)
        yield


@pytest.fixture(scope="session", autouse=True)
def _compile_each_statement_once():
    """SQLAlchemy keeps compiled SQL for each engine, and each test has a new one."""

    class ByKindOfDatabase(LRUCache):
        def get(self, key, default=None):
            return super().get((key[0].name, *key[1:]), default)

        def __setitem__(self, key, value):
            super().__setitem__((key[0].name, *key[1:]), value)

    shared = partial(create_engine, execution_options={"compiled_cache": ByKindOfDatabase(2_000)})
    with pytest.MonkeyPatch.context() as patched:
        for backend in ("sqlite", "postgresql"):
            patched.setattr(f"hardwon.store.engine.{backend}.create_engine", shared)
        yield


@pytest.fixture(scope="session", autouse=True)
def _load_the_certificates_once():
    """Each new HTTP client would read them all, which takes longer than most tests."""
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(ssl, "create_default_context", lru_cache(ssl.create_default_context))
        yield


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_developers_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        for name in ("HARDWON_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            patched.setenv(name, str(tmp_path_factory.mktemp("own")))
        yield


@pytest.fixture(scope="session")
def encoder():
    """The real default embedder, downloaded and loaded."""
    encoder = Encoder(OnnxEmbedder())
    encoder.encode(["ready"])
    return encoder


def pytest_generate_tests(metafunc):
    """A test that uses a database runs on both, unless it is marked `only_on`."""
    if "db" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize("db", only.args if only else ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session")
def empty_file(tmp_path_factory):
    Hardwon(path := tmp_path_factory.mktemp("empty") / "test.db", embedder=None).close()
    return path


@pytest.fixture
def db(request, tmp_path):
    """A path or a URL, with nothing stored there. Where `hw` would make the tables, they are copied."""
    if request.param == "postgresql":
        return request.getfixturevalue("new_postgresql")()
    if "hw" in request.fixturenames:
        shutil.copy(request.getfixturevalue("empty_file"), tmp_path)
    return tmp_path / "test.db"


@pytest.fixture
def bare_db(request, db, tmp_path):
    """Another of the same kind as `db`, which is sure to have no tables."""
    return request.getfixturevalue("new_postgresql")(bare=True) if isinstance(db, str) else tmp_path / "bare.db"


@pytest.fixture(scope="session")
def postgresql_server():
    if not (url := os.environ.get(postgres.VARIABLE)):
        pytest.skip(postgres.HOW)
    with closing(postgres.Databases(url)) as databases:
        yield databases


@pytest.fixture
def new_postgresql(postgresql_server):
    """Makes a database and returns its URL. With `bare=True` it has neither our tables nor pgvector."""
    with ExitStack() as made:
        yield lambda **options: made.enter_context(postgresql_server.scratch(**options))


@pytest.fixture
def hw(db):
    with Hardwon(db) as hardwon:
        yield hardwon


@pytest.fixture
def agent(hw):
    return hw.agent("support")


@pytest.fixture
def provider(monkeypatch):
    """A loopback server that stands in for the hosted models."""
    # Gemini's client ignores Retry-After and backs off for seconds.
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds, *rest: sleep(min(seconds, 0.01), *rest))
    with ProviderServer() as server:
        server.stand_in_for_hosted_providers(monkeypatch)
        yield server


@pytest.fixture
def cli(db, tmp_path, monkeypatch, capsys):
    """Run a command in this process, on the test's database, as the installed script would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARDWON_DB", str(db))

    def run(*arguments, input=""):
        monkeypatch.setattr(sys, "argv", ["hardwon", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(input))
        with pytest.raises(SystemExit) as exit:
            main()
        return Ran(exit.value.code or 0, *capsys.readouterr())

    return run


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def pytest_collection_modifyitems(items):
    """Without a sandbox, skip what runs code in one. `.ci/run` makes sure that there is one."""
    try:
        require_sandbox()
    except SandboxError as error:
        for item in items:
            if any(word in item.nodeid for word in ("sandbox", "solver")):
                item.add_marker(pytest.mark.skip(reason=str(error)))


def pytest_collection_finish():
    """All that is imported by now stays, and each full collection would walk it again."""
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    """Give each reason for skipping once."""
    reasons = Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", ())
    )
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"Skipped {count:,}: {reason}")

import io
import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from hardwon import Hardwon
from hardwon.cli import main
from hardwon.recall.embedder import Encoder
from hardwon.recall.onnx import OnnxEmbedder
from hardwon.records.errors import SandboxError
from hardwon.sandbox import require_sandbox

os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def encoder():
    """The real default embedder."""
    return Encoder(OnnxEmbedder())


@pytest.fixture
def db(tmp_path):
    return tmp_path / "test.db"


@pytest.fixture
def hw(db):
    with Hardwon(db) as hardwon:
        yield hardwon


@pytest.fixture
def agent(hw):
    return hw.agent("support")


@pytest.fixture
def cli(db, monkeypatch, capsys):
    """Run a command in this process, on the test's database, as the installed script would."""
    monkeypatch.chdir(db.parent)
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

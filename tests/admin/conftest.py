import pytest

from hardwon import Hardwon
from tests.compatibility import stored
from tests.embedders import WordEmbedder


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """A SQLite file with most kinds of record, in two tenants. Do not change it."""
    path = tmp_path_factory.mktemp("everything") / "everything.db"
    with Hardwon(path, embedder=WordEmbedder(size=stored.DIMENSIONS)) as hardwon:
        stored.fill_loop(hardwon.agent("support"))
        stored.fill_desk(hardwon.agent("desk"))
        stored.fill_vendors(hardwon)
    with Hardwon(path, embedder=None, tenant="other") as hardwon:
        hardwon.agent().memories.add("Tab\t, \\N, \\. and\r\n🫖", metadata={"z": 1e-320, "a": [2**62, "é"]})
        hardwon.keys.create("kept")
    return path

import json
from datetime import UTC, datetime

import pytest

from hardwon import Hardwon
from hardwon.records.errors import InputError

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
TEA = {
    "id": "0b1c",
    "memory": "Prefers green tea",
    "hash": "9f",
    "metadata": {"source": "chat"},
    "created_at": "2025-03-01T09:30:00-08:00",
    "updated_at": None,
    "user_id": "una",
    "run_id": "monday",
    "role": "user",
}
HOURS = {"id": "7d2e", "memory": "The shop closes at six", "metadata": None, "agent_id": "support"}


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def file(tmp_path):
    def write(content, encoding="utf-8"):
        (path := tmp_path / "mem0.json").write_text(
            content if isinstance(content, str) else json.dumps(content), encoding
        )
        return path

    return write


def everything(hw):
    return [(name, it.user, it.text) for name in hw.agents() for it in hw.agent(name).memories.list(all_users=True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"results": [TEA, HOURS]}, indent=2),
        json.dumps([TEA, HOURS]),
        json.dumps([{"count": 2, "next": "page 2", "results": [TEA]}, {"results": [TEA, HOURS]}]),
        f"{json.dumps(TEA)}\n{json.dumps(HOURS)}\n",
    ],
    ids=["results", "list", "pages", "lines"],
)
def test_each_shape_is_read_and_importing_twice_adds_nothing(hw, file, content, encoding):
    path = file(content, encoding)

    assert [hw.import_(path), hw.import_(path)] == [{"memories": 2}, {"memories": 0}]
    assert everything(hw) == [("default", "una", TEA["memory"]), ("support", None, HOURS["memory"])]


@both_databases
def test_a_memory_keeps_its_id_time_run_categories_and_last_day(hw, file):
    lapsed = {"memory": "Is on holiday", "user_id": "una", "expiration_date": "2020-01-01"}
    path = file([TEA | {"categories": ["food"], "expiration_date": "2999-01-31"}, lapsed])
    hw.import_(path)

    (memory,) = hw.agent().memories.list(user="una")
    assert (memory.id, memory.session, memory.tags) == ("0b1c", "monday", ("food",))
    assert (memory.at, memory.expires_at) == (
        datetime(2025, 3, 1, 17, 30, tzinfo=UTC),
        datetime(2999, 2, 1, tzinfo=UTC),
    )
    assert memory.metadata == {"source": "chat", "role": "user"}
    assert hw.import_(path) == {"memories": 0}


def test_a_memory_of_a_run_alone_is_not_shown_to_everyone(hw, file):
    hw.import_(file([{"memory": "The code is 4417", "run_id": "r1"}]))

    assert everything(hw) == [("default", "run:r1", "The code is 4417")]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"memory": ["x"]}, "memory must be text"),
        ({"memory": "x", "user_id": ""}, "user_id is empty"),
        ({"memory": "x", "userId": "ivo"}, 'spelt "user_id"'),
        ({"memory": "x", "created_at": "soon"}, "created_at"),
        ({"id": TEA["id"], "memory": "x"}, "another memory has the id"),
        ("x", 'no "memory"'),
    ],
)
@both_databases
def test_one_bad_memory_is_named_and_nothing_is_imported(hw, file, bad, cause):
    with pytest.raises(InputError, match=f"memory 2: .*{cause}"):
        hw.import_(file({"results": [TEA, bad]}))

    assert everything(hw) == []


def test_the_command_takes_an_agent_and_a_user_for_those_with_none(cli, db, file):
    assert cli("import", file([TEA, HOURS]), "--agent", "shop", "--user", "ivo", "--json").json == {"memories": 2}

    with Hardwon(db) as hw:
        assert everything(hw) == [("shop", "una", TEA["memory"]), ("shop", "ivo", HOURS["memory"])]
        assert hw.agent("shop").memories.search("favourite drink", user="una")[0].id == TEA["id"]

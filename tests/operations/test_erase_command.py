import io
import sys

import pytest

from hardwon.cli import main

pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def sales(hw):
    for name in ("support", "sales"):
        hw.agent(name).memories.add("Parks on level 3", user="una")
    return hw.agent("sales")


def test_a_script_that_names_an_agent_erases_from_all_and_is_told_so(cli, sales):
    ran = cli("erase", "--user", "una", "--agent", "support", "--json")

    assert ran.json["memories"] == 2
    assert "It also reaches: sales." in ran.err


@pytest.mark.parametrize(("answer", "left"), [("n\n", 1), ("y\n", 0)])
def test_a_person_who_names_an_agent_is_asked_first(db, sales, monkeypatch, answer, left):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    monkeypatch.setattr(sys, "argv", ["hardwon", "erase", "--user", "una", "--agent", "support", "--db", str(db)])

    with pytest.raises(SystemExit):
        main()

    assert len(list(sales.memories.list(user="una"))) == left

import json
import re
import shlex
import shutil
import sys
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Case, Check, ConflictError, Hardwon, InputError, Lesson
from hardwon.evals.gate import gate
from hardwon.evals.summary import as_markdown
from hardwon.files.lesson_files import as_toml, from_toml
from tests.server.serving import serving

pytestmark = pytest.mark.only_on("sqlite")
EXAMPLE = Path(__file__).parents[2] / "examples" / "gate"


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def test_the_example_goes_from_traces_to_a_failing_and_then_a_passing_gate(cli, folder):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)

    ran = [cli(*shlex.split(it)) for it in re.findall(r"(?m)^hardwon (.*)", (EXAMPLE / "README.md").read_text())]

    assert [it.code for it in ran] == [0, 0, 0, 0, 1, 0, 0, 0]
    assert re.search(r"(\d+) of \1 .* shown +refund fails: … is more than order … cost", ran[1].out)
    assert "It should not call refund" in ran[4].out
    assert "The gate passed" in (folder / "summary.md").read_text()
    assert int(ElementTree.parse(folder / "report.xml").find("testsuite").get("tests")) > 5


def test_a_protected_case_or_a_fall_beyond_chance_fails_ci_and_a_small_fall_does_not(cli, folder):
    (folder / "gated.py").write_text("def solve(task, briefing):\n    return str(task not in briefing.text.split())")
    cases = [{"task": f"t{at}", "expected": "True", "protected": at == 0} for at in range(20)]
    (folder / "cases.json").write_text(json.dumps(cases))

    def run(broken, *options):
        (folder / "lessons.toml").write_text(f'[[lessons]]\ntext = "Fail {broken} now"\nstanding = true')
        return cli("eval", "gated:solve", "--cases", "cases.json", "--lessons", "lessons.toml", *options)

    assert run("none", "--save", "base.json").code == run("t1 t2", "--baseline", "base.json").code == 0
    protected = run("t0", "--min-pass-rate", "0.5", "--save", "now.json")
    fallen = run("t1 t2 t3 t4 t5 t6", "--baseline", "base.json", "--junit", "report.xml")

    assert (protected.code, "1 protected case fails" in protected.err) == (1, True)
    assert (fallen.code, "beyond chance" in fallen.err) == (1, True)
    assert cli("compare", "base.json", "now.json").code == 1
    assert ElementTree.parse(folder / "report.xml").find("testsuite").get("failures") == "7"


def test_what_a_user_or_a_model_wrote_stays_text_in_the_summary(agent):
    odd = "`a` | <img src=x>\n# [b](http://c) @d"
    result = agent.evaluate([Case("Hi", "Hello", id=odd)], solve=lambda task, briefing: odd)

    row = as_markdown(result, gate(result)).splitlines()[-1]

    assert re.sub(r"``.*?``", "X", row) == "| X |  | 0 of 1 | X |"


def test_lessons_and_workflows_come_back_from_their_file_as_they_were(hw, agent):
    agent.teach("Never use emoji")
    agent.teach("Quote prices in euros", context="sales", until=datetime(2099, 1, 1, tzinfo=UTC))
    agent.observe("From now on, keep replies under 50 words.", user="una")
    agent.workflows.save("refunds", '1. Look up the "order".\n2. Pay \\ back.\n')
    text, other = agent.lessons.as_file(all_users=True), hw.agent("other")

    assert len(other.lessons.apply(text).added) == 3

    assert other.lessons.as_file(all_users=True) == text
    assert (
        other.brief("refunds", user="una", context="sales").text
        == agent.brief("refunds", user="una", context="sales").text
    )
    assert other.lessons.apply(text).changes == ()
    assert "50 words" not in agent.lessons.as_file()


def test_applying_a_file_exactly_retires_what_it_lacks_spares_users_and_can_be_undone(agent):
    agent.teach("Never use emoji")
    agent.teach("Sign as the shop")
    agent.teach("Answer in French", user="una")
    agent.lessons.propose("Ask for the error code first")
    agent.workflows.save("old", "1. Wait.")
    before = agent.lessons.as_file(all_users=True)
    text = '[[lessons]]\ntext = "Sign as the shop"\ncontext = "mail"\n[[lessons]]\ntext = "Never use bullet points"\n'
    text += '[[workflows]]\nname = "new"\ntext = "1. Act."'

    planned = agent.lessons.apply(text, dry_run=True, exact=True)
    assert agent.lessons.as_file(all_users=True) == before
    done = agent.lessons.apply(text, exact=True)

    assert (done.added, done.changed, done.retired) == (
        ("Never use bullet points",),
        ("Sign as the shop",),
        planned.retired,
    )
    assert (done.retired, done.saved_workflows, done.retired_workflows) == (("Never use emoji",), ("new",), ("old",))
    assert len(agent.lessons.list(all_users=True)) == 4
    assert agent.begin("List them").check("- one\n- two")
    for change in done.changes:
        agent.undo(change)
    assert agent.lessons.as_file(all_users=True) == before


def test_a_file_loses_nothing_that_was_learned_since_it_was_written(agent):
    agent.teach("Never use emoji")
    agent.workflows.save("refunds", "1. Refuse.")
    text = agent.lessons.as_file()
    agent.lessons.apply(text)
    agent.teach("Always use emoji")
    agent.teach("Sign as the shop")
    agent.workflows.save("refunds", "1. Refund.")
    agent.workflows.save("returns", "1. Send a label.")
    learned = agent.lessons.as_file()

    done = agent.lessons.apply(text)

    assert agent.lessons.as_file() == learned
    assert (done.kept, done.left_out) == (("Always use emoji", "Sign as the shop"), ("Never use emoji",))
    assert (done.kept_workflows, done.changes) == (("refunds", "returns"), ())
    agent.lessons.apply(text, exact=True)
    assert agent.lessons.as_file() == text


def test_a_file_does_not_bring_back_a_version_that_was_rolled_back(agent):
    agent.workflows.save("refunds", "1. Refuse.")
    agent.lessons.apply(text := '[[workflows]]\nname = "refunds"\ntext = "1. Refund."')
    agent.workflows.rollback("refunds")

    assert agent.lessons.apply(text).kept_workflows == ("refunds",)
    assert "1. Refuse." in agent.lessons.as_file()


def test_what_is_taken_out_of_a_file_is_retired_and_comes_back_with_the_older_file(agent):
    agent.teach("Never use emoji")
    agent.workflows.save("refunds", "1. Refuse.")
    agent.workflows.save("returns", "1. Send a label.")
    older = agent.lessons.as_file()
    agent.lessons.apply(older)

    done = agent.lessons.apply('[[workflows]]\nname = "refunds"\ntext = "1. Refund."')

    assert (done.retired, done.saved_workflows, done.retired_workflows) == (
        ("Never use emoji",),
        ("refunds",),
        ("returns",),
    )
    agent.lessons.apply(older)
    assert agent.lessons.as_file() == older


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("[[lessons]\n", "line 1"),
        ("[[lesson]]\ntext = 'a'", "unknown key 'lesson'"),
        ("[[lessons]]\ntext = 'a'\n[[lessons]]\ntext = 'b'\nstandng = true", "Lesson 2 has the unknown key 'standng'"),
        ("[[lessons]]\ntext = 'a'\nchecks = [{kind = 'nope'}]", "Lesson 1.*nope"),
        ("[[lessons]]\ntext = 'a'\n[[lessons]]\ntext = 'a'", "twice"),
        ("[[lessons]]\ntext = 'a'\n[[workflows]]\nname = 'w'", "Workflow 1"),
    ],
)
def test_a_bad_file_changes_nothing(agent, text, message):
    kept = agent.teach("Be brief", checks=[]).lesson

    with pytest.raises(InputError, match=message):
        agent.lessons.apply(text)

    assert agent.lessons.list() == [kept]


_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(lambda it: it == it.strip())


@given(_TEXT, st.dictionaries(_TEXT, st.integers(0, 9) | st.booleans() | st.lists(_TEXT, max_size=2), max_size=2))
def test_any_text_and_check_survive_the_file(text, args):
    moment, checks = datetime.now(UTC), (Check("kind", args),)
    terms = {"user": None, "origin": "operator", "status": "active", "domain": "general", "standing": True}
    written = as_toml([Lesson(id="l", text=text, checks=checks, created_at=moment, updated_at=moment, **terms)], [])

    assert tomllib.loads(written)["lessons"][0]["text"] == text
    assert from_toml(written)[0][0].checks == checks


def test_an_operator_ends_a_probation_and_can_take_that_back(agent):
    lesson = agent.lessons.propose("Always ask for the error code first", standing=True)

    change = agent.lessons.confirm(lesson.id)

    assert all(agent.begin("It broke").briefing.lessons for _ in range(20))
    with pytest.raises(ConflictError):
        agent.lessons.confirm(lesson.id)
    agent.undo(change.id)
    assert agent.lessons.get(lesson.id).status == "probation"


def test_a_client_goes_the_same_way_over_http_as_far_as_its_key_allows(hw):
    with serving(hw) as server, Hardwon(server.url, api_key=server.key()) as client:
        agent, local = client.agent(), hw.agent()
        agent.replay(EXAMPLE / "traces.jsonl", limit=12)
        agent.lessons.apply('[[lessons]]\ntext = "Never use emoji"')
        lesson = local.lessons.propose("Ask for the error code first", user="una")
        http = server.http("agent")

        assert (agent.diagnose(), agent.make_cases()) == (local.diagnose(), local.make_cases())
        assert agent.make_cases().cases[0].recorded
        assert "Never use emoji" in agent.lessons.as_file()
        refused = [http.get("/api/v1/diagnosis"), http.post("/api/v1/cases")]
        refused += [
            http.post("/api/v1/lessons/file", json={"text": "#"}),
            http.post(f"/api/v1/lessons/{lesson.id}/confirm?user=una"),
        ]
        assert [it.status_code for it in refused] == [403, 403, 403, 409]

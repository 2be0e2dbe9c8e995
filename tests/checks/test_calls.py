"""Checks on tool calls, from a rule's words to the call that it stops."""

import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon import Check, InputError
from hardwon.checks.calls.effects import Place, effects
from hardwon.checks.calls.kinds import Call, breach
from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import run_check, validate_check


def call_of(line):
    path, colon, text = line.partition(": ")
    if line.startswith("read "):
        return "Read", {"file_path": line[5:]}
    if not colon or " " in path:
        return "Bash", {"command": line}
    old, arrow, new = text.partition(" => ")
    if arrow:
        return "Edit", {"file_path": path, "old_string": old, "new_string": new}
    return "Write", {"file_path": path, "content": text}


def broken(rule, tool, arguments, place=None):
    call = Call(effects(tool, arguments, place or Place()))
    return [found for check in infer_checks(rule) if (found := breach(check.kind, check.args, call))]


BLOCKS = [it.splitlines() for it in Path(__file__).with_name("calls.txt").read_text().split("\n\n") if it[0] != "#"]


@pytest.mark.parametrize("block", BLOCKS, ids=[it[0] for it in BLOCKS])
def test_a_rule_stops_what_breaks_it_and_nothing_else(block):
    rule, *lines = block
    assert [f"{'-' if broken(rule, *call_of(line[2:])) else '+'} {line[2:]}" for line in lines] == lines


PATCH = (
    "*** Begin Patch\n*** Update File: src/a.ts\n@@\n-let x = 1\n+let x: any = 1\n*** Delete File: gen/b.ts\n*** End "
    "Patch"
)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", {"command": PATCH}),
        ("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
        ("shell", {"command": ["apply_patch", PATCH]}),
    ],
)
def test_a_patch_is_checked_however_it_is_sent(tool, arguments):
    assert broken("Don't use `any`", tool, arguments) == ["Do not add the type any to code."]
    assert broken("Never touch gen/", tool, arguments) == ["Do not change `gen/`."]
    assert broken("Never touch lib/", tool, arguments) == []


def test_a_here_document_is_code_when_written_to_a_file_and_never_a_command():
    script = {"command": "cat > a.js <<'EOF'\nconsole.log(1)\ngit push -f\nEOF"}
    assert broken("never use console.log", "Bash", script)
    assert not broken("never force push", "Bash", script)


def test_in_a_project_paths_count_from_its_folder_and_old_code_may_be_written_again(tmp_path):
    root = tmp_path / "vendor" / "shop"
    root.mkdir(parents=True)
    (root / "a.js").write_text("console.log(1)\n")
    place = Place(str(root), str(root), "main")

    def write(path):
        return "Write", {"file_path": str(path), "content": "console.log(1)\nf()\n"}, place

    assert not broken("never touch vendor/", *write(root / "a.js"))
    assert broken("never touch vendor/", *write(root / "vendor/a.js"))
    assert not broken("never use console.log", *write(root / "a.js"))
    assert broken("never use console.log", *write(root / "b.js"))
    assert not broken("never use console.log", *write(tmp_path / "scratch.js"))
    assert broken("never commit to main", "Bash", {"command": "git commit"}, place)
    assert not broken("never commit to main", "Bash", {"command": "git switch -c fix && git commit"}, place)


@pytest.mark.parametrize(
    ("draft", "breaks"),
    [
        ("Ask me if you have any questions.", False),
        ("I replaced `any` with a type.", False),
        ("let x: any = 1", True),
        ("Write `let x: any = 1` there.", True),
        ("```ts\nfunction f(x: any) {}\n```", True),
    ],
)
def test_a_rule_about_code_looks_at_a_drafts_code(draft, breaks):
    assert any(run_check(check, draft) for check in infer_checks("Don't use `any`")) == breaks


@pytest.mark.parametrize(
    "check",
    [Check("forbid_code"), Check("forbid_command"), Check("protect_path", {"path": "a", "action": "burn"})],
)
def test_a_check_with_unusable_arguments_is_refused(check):
    with pytest.raises(InputError, match=check.kind):
        validate_check(check)


SHELL_BITS = st.sampled_from(
    [*"'\"`$(){}|&;<>\\\n# *=", "git", "push", "-f", "<<EOF", "cd", "bash -c", "eval", "sudo", "é"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(SHELL_BITS, max_size=25).map("".join))
def test_any_text_can_be_checked_and_none_counts_inside_quotes(text):
    assert len(broken("never use git push -f", "Bash", {"command": text})) <= 1
    assert not broken("never use git push -f", "Bash", {"command": f"git commit -m {shlex.quote(text)}"})
    for check in infer_checks(f"never run `{text}` or edit {text}"):
        breach(check.kind, check.args, Call(effects("Bash", {"command": "git push -f > a"}, Place())))


def test_an_episode_checks_calls_whatever_its_task_and_remembers_its_steps(agent):
    agent.teach("Run the tests before you commit")
    agent.teach("Never use sudo", user="ivo")
    episode = agent.begin("Plan the team lunch", user="una")

    def stopped(command):
        return [it.message for it in episode.check_call("Bash", {"command": command})]

    assert stopped("sudo git commit") == ["Run the tests after the last edit and before `git commit`."]
    episode.step("Bash", arguments={"command": "pytest"})
    assert not stopped("sudo git commit")
    episode.step("Edit", arguments={"file_path": "a.py", "old_string": "a", "new_string": "b"})
    assert stopped("git commit")


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("one", "other"), [("acme/web", "acme/web-admin"), ("acme/web-admin", "acme/web"), ("web", "web-admin")]
)
def test_a_projects_lessons_stay_in_that_project(agent, one, other):
    agent.teach("Never force push", context=one)
    there = agent.begin("Force push the branch", context=other)
    assert (there.briefing.lessons, there.check_call("Bash", {"command": "git push -f"})) == ((), [])

    assert agent.teach("Never force push", context=other).action == "added"
    assert [it.context for it in agent.brief("Force push the branch", context=one).lessons] == [one]

"""A rule, a permission and a refusal reach as far as their words, and no further."""

from pathlib import Path

import pytest

from hardwon.integrations.coding_agents.journal import Journal
from hardwon.integrations.coding_agents.places import data_path
from hardwon.integrations.rule_files import read_rules
from tests.coding_agents.conftest import git
from tests.coding_agents.test_hook import texts
from tests.coding_agents.transcripts import ClaudeTranscript


@pytest.mark.parametrize(
    ("rule", "words", "runs"),
    [
        ("never force push", "you can force push to feature branches from now on", "git push -f"),
        ("never use git stash or git reset --hard", "you can use git stash from now on", "git stash"),
        ("in all my projects, never force push", "in this repo you can force push from now on", "git push -f"),
    ],
)
def test_leave_for_a_part_keeps_the_rule(chat, run, rule, words, runs):
    talk = chat()
    talk.say(rule)
    before = texts(run)
    assert "but keeps" in talk.say(words)
    assert not talk.bash(runs)
    assert bool(talk.bash("git reset --hard")) == ("reset" in rule)
    assert texts(run) == before


def test_yes_is_not_about_a_stop_that_the_agent_got_past(chat):
    talk = chat()
    talk.say("never use rm -rf")
    assert [bool(talk.bash(it)) for it in ("rm -rf build", "rm -r build")] == [True, False]
    talk.stop()
    talk.say("yes")
    assert talk.bash("rm -rf src")


@pytest.mark.parametrize(
    "words", ["the commit failed without a test summary", "if we don't have tests we should add them"]
)
def test_a_remark_about_tests_does_not_waive_them(chat, words):
    talk = chat()
    talk.say("always run the tests before you commit")
    talk.say(words)
    assert talk.bash("git commit -m a")
    assert not talk.bash("cat > a.py <<'X'\n" + "x = 1\n" * 2_000 + "X\npytest")
    assert not talk.bash("git commit -m a")


@pytest.mark.parametrize(
    ("refused", "rule", "harmless"),
    [
        ("cat .env", "Never read `.env`", "cat README.md"),
        ("rm data/prod.db", "Never delete `data/prod.db`", "rm tmp.txt"),
        ("git push origin main", "Never run `git push origin main`", "git push origin feat"),
        ("git push --force origin x", "Never run `git push --force`", "git push origin x"),
    ],
)
def test_never_do_that_bans_what_was_refused(chat, run, shop, tmp_path, refused, rule, harmless):
    log = ClaudeTranscript(tmp_path / "t.jsonl", shop)
    talk = chat(transcript_path=str(log.prompt("tidy up").path))
    talk.say("tidy up")
    log.call("Bash", {"command": refused}, refused="never do that")
    talk.stop()
    assert texts(run) == [rule]
    assert [bool(chat().bash(it)) for it in (refused, harmless)] == [True, False]


@pytest.mark.parametrize(
    ("words", "reach"),
    [("Apply this fix across all repos", "here"), ("don't do that in any of my projects", "everywhere")],
)
def test_only_words_about_the_rule_move_it(chat, run, words, reach):
    talk = chat()
    talk.say("never force push")
    talk.say(words)
    (rule,) = run("rules", "--json").json
    assert (rule["project"] == "everywhere") == (reach == "everywhere")


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("## Never do these things\n- Run `terraform destroy`", [("Never run `terraform destroy`", True)]),
        ("## ❌ Things to avoid\n- Using `any`", [("Avoid using `any`", True)]),
        ("## Never\n- Secrets in code", [("Never: secrets in code", True)]),
        ("## Do's and Don'ts\nFor example:\n- Use `uv`", [("Use `uv`", True)]),
        ("## Ask first\n- Run `npm publish`", [("Ask before you run `npm publish`", True)]),
        ("## Common mistakes\n- Use `pip` instead of `uv`", [("Common mistakes: Use `pip` instead of `uv`", False)]),
        ("## Never force push\n- Use `git revert`", [("Never force push", True), ("Use `git revert`", True)]),
        ("## When releasing\n### Git\n- Never rebase", [("When releasing: Never rebase", False)]),
        ("# Frontend\n## Old (legacy/)\n- Use `yarn`", [("Old (legacy/): Use `yarn`", False)]),
        ("- In CI:\n  - Use `npm`\n- Never use `sudo`", [("In CI: Use `npm`", False), ("Never use `sudo`", True)]),
        ("**Don't**\n\n- Use `sudo`\n\n**Do**\n\n- Use `uv`", [("Never use `sudo`", True), ("Use `uv`", True)]),
    ],
)
def test_a_line_means_what_stands_above_it(tmp_path, text, rules):
    (file := tmp_path / "AGENTS.md").write_text(text, encoding="utf-8")
    assert read_rules(file) == rules


def test_what_the_person_said_wins_over_a_file_and_a_worktree_retires_nothing(chat, run, shop, monkeypatch):
    chat().say("use pnpm, not npm")
    (shop / "AGENTS.md").write_text("- Use `npm`, not pnpm\n- Never use `sudo`\n")
    run("rules", "read")
    assert [bool(chat().bash(it)) for it in ("npm i", "pnpm i")] == [True, False]

    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", tree := shop.with_name("elsewhere"))
    monkeypatch.chdir(tree)
    run("rules", "read")
    assert chat().bash("sudo ls")


def test_secrets_in_calls_are_not_stored(chat):
    talk = chat()
    talk.say("set up the database")
    for command in (
        "PGPASSWORD=quillfrost psql",
        "mysql -u root -pquillfrost shop",
        "docker login -u me -p quillfrost",
        "sshpass -p 'quillfrost' ssh box",
        "redis-cli -h box -a quillfrost ping",
        "echo STRIPE=quillfrost >> .env",
    ):
        talk.bash(command)
    talk.call("Write", file_path="api/.env.local", content="STRIPE: quillfrost")
    Journal("failed").add_step("1", "Bash", {"command": "cat .env .env.local"}, ".", error="STRIPE=quillfrost")
    talk.stop()
    assert not [it for it in Path(data_path()).rglob("*") if it.is_file() and b"quillfrost" in it.read_bytes()]

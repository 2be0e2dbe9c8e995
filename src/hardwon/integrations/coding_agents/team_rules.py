"""Keep a project's rules in step with its rule files, and write chosen rules back for the team."""

from collections.abc import Sequence
from pathlib import Path

from hardwon.briefing.wording import inline
from hardwon.checks.infer import infer_checks
from hardwon.files.output import replacing
from hardwon.files.text import read_text
from hardwon.integrations.coding_agents.in_force import FROM_A_FILE
from hardwon.integrations.coding_agents.places import Project
from hardwon.integrations.coding_agents.projects import Projects
from hardwon.integrations.rule_files import PATTERNS, for_a_team, not_said_in, read_rules, rule_files
from hardwon.lessons import teaching
from hardwon.lessons.relating import same_words
from hardwon.records.lessons import Lesson, Rule

_HEADING = "## Rules"


def read_files(projects: Projects, project: Project, files: Sequence[Path] = ()) -> dict[str, list[Lesson]]:
    """By file, its rules in force. What has left a file is retired, and what the person has lifted stays so."""
    root, agent = Path(project.root), projects.agent(project.name)
    named = {_name(it, root): it for it in files or rule_files(root)}
    stated = {name: _rules_in(name, file) for name, file in named.items()}
    # Another worktree may be on an old branch, and lacks the files that git does not track.
    sees_all = not files and project.root == Path(project.name).as_posix()
    texts = {text for rules in stated.values() for text, _ in rules}
    for old in agent.lessons.list():
        name = old.domain.removeprefix(FROM_A_FILE)
        is_gone = name in named or (sees_all and not (root / name).exists())
        if old.domain.startswith(FROM_A_FILE) and is_gone and old.text not in texts:
            teaching.retire(agent._env, agent._env.scope(), old.id, by="user", reason=f"It has left {name}.")
    left = {it.subject for it in agent.changes() if it.reason.startswith("It has left ")}
    known = [it.text for it in agent.lessons.list(status="all") if it.id not in left and not it.unconfirmed]
    for name, rules in stated.items():
        new = [(text, is_general) for text, is_general in rules if not any(same_words(text, it) for it in known)]
        known += [text for text, _ in new]
        drafts = [Rule(text=text, words=text, domain=f"{FROM_A_FILE}{name}"[:255]) for text, _ in new]
        projects.add_unrelated(
            project.name, drafts, [infer_checks(text) if is_general else () for text, is_general in new]
        )
    held = agent.lessons.list()
    return {
        name: [it for text, _ in rules for it in held if same_words(it.text, text)] for name, rules in stated.items()
    }


def write_rules(lessons: Sequence[Lesson], file: Path) -> list[Lesson]:
    """Add those that it does not say yet, and return them."""
    text = read_text(file) if file.is_file() and file.stat().st_size else ""
    if new := not_said_in(text, lessons):
        lines = "".join(f"- {inline(for_a_team(it.text))}\n" for it in new)
        before, heading, after = f"\n{text}".partition(f"\n{_HEADING}\n\n")
        whole = f"{before}{heading}{lines}{after}" if heading else f"{before.rstrip()}\n\n{_HEADING}\n\n{lines}"
        ending = "\r\n" if text and b"\r\n" in file.read_bytes() else "\n"
        with replacing(file, make_folder=True, private=False) as to:
            to.write(whole.lstrip("\n").replace("\n", ending))
    return new


def _rules_in(name: str, file: Path) -> list[tuple[str, bool]]:
    """A subfolder's AGENTS.md speaks for that folder."""
    folder = name.rpartition("/")[0]
    is_nested = folder and not name.startswith((".", "/")) and file.name in PATTERNS
    return [(f"In {folder}/: {text}", False) for text, _ in read_rules(file)] if is_nested else read_rules(file)


def _name(file: Path, root: Path) -> str:
    whole = file.absolute()
    return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()

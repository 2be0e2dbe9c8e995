"""Write what an agent has learned as a SKILL.md or into an AGENTS.md, for agents that read such files."""

import os
import re
from dataclasses import replace
from pathlib import Path

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.briefing.wording import inline, lesson_line
from hardwon.files.output import replacing
from hardwon.files.text import read_text
from hardwon.integrations.rule_files import for_a_team, not_said_in
from hardwon.lessons.precedence import Precedence
from hardwon.lessons.relevance import LessonIndex
from hardwon.records.errors import InputError

__all__ = ["write_agents_md", "write_skill"]

_START, _END = "<!-- hardwon: start -->", "<!-- hardwon: end -->"
_SKILL_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")


def write_skill(agent: Agent | AsyncAgent, folder: str | os.PathLike[str], *, user: str | None = None) -> Path:
    """Write `folder`/SKILL.md. The folder's name is the skill's name."""
    name = Path(folder).absolute().name
    if not _SKILL_NAME.fullmatch(name):
        raise InputError(
            f"A skill is named after its folder, and {name!r} is not allowed: use up to 64 lower-case letters, "
            "digits and single hyphens, such as house-style."
        )
    description = f"Lessons and workflows learned from corrections. Use before any {name} task."
    front = f'---\nname: "{name}"\ndescription: {description}\n---'
    return _write_block(Path(folder, "SKILL.md"), blocking_agent(agent), user, opening=front)


def write_agents_md(
    agent: Agent | AsyncAgent, file: str | os.PathLike[str] = "AGENTS.md", *, user: str | None = None
) -> Path:
    return _write_block(Path(file), blocking_agent(agent), user, opening="")


def _body(agent: Agent, user: str | None, around: str) -> str:
    """Lessons on probation stay out: a file cannot hold them out at random, or take them back."""
    lessons = [lesson for lesson in reversed(agent.lessons.list(user=user)) if lesson.status == "active"]
    (index := LessonIndex()).put([(lesson, agent._env.embed(lesson.text)) for lesson in lessons])
    losers = Precedence().overruled(lessons, [index])
    lessons = not_said_in(around, [lesson for lesson in lessons if lesson.id not in losers])
    lessons = [replace(it, text=for_a_team(it.text)) for it in lessons]
    sections = {
        "Always": [f"- {lesson_line(lesson)}" for lesson in lessons if lesson.standing],
        "When relevant": [f"- {lesson_line(lesson)}" for lesson in lessons if not lesson.standing],
    }
    for workflow in agent.workflows.list():
        sections[f"Workflow: {inline(workflow.name)}"] = [f"> {inline(line)}" for line in workflow.text.splitlines()]
    return "\n\n".join(
        ["## Lessons", *("\n".join([f"### {title}\n", *lines]) for title, lines in sections.items() if lines)]
    )


def _write_block(path: Path, agent: Agent, user: str | None, *, opening: str) -> Path:
    """Only the part between our markers is ever replaced, so people can write around it."""
    before, started, rest = (read_text(path) if path.is_file() and path.stat().st_size else opening).partition(_START)
    _, ended, after = rest.partition(_END)
    if started and not ended:
        raise InputError(f"{path.name} has the line {_START} but no {_END}. Add it where the lessons end.")
    body = _body(agent, user, f"{before}\n\n{after}")
    with replacing(path, make_folder=True, private=False) as file:
        file.write(f"{before.rstrip()}\n\n{_START}\n{body}\n{_END}{after.rstrip()}\n".lstrip())
    return path

"""The solver's own prompts and strategy, kept as the text of one workflow so that they change and roll back as one."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cache
from importlib.resources import files

from hardwon.api.agent import Agent
from hardwon.apps.solver.results import WorkflowError
from hardwon.records.errors import NotFoundError
from hardwon.records.workflows import Workflow

NAME = "solver"
BRIEFING_TOKENS = 8_000
"""Room for the workflow and for past solutions. The strategy chooses how much of it reaches the model."""
MAX_CHARACTERS = 6_000
MENDING = "Save a mended version, or go back with: hardwon workflows rollback solver --agent AGENT"


@dataclass(frozen=True, slots=True)
class Sections:
    analyse: str
    code: str
    answer: str
    repair: str
    strategy: str
    """Python source, which only ever runs in the sandbox."""

    @property
    def text(self) -> str:
        return "\n".join(f"## {name}\n{body}\n" for name, body in asdict(self).items())


_NAMES = [it.name for it in fields(Sections)]
_HEADING = re.compile(rf"^## ({'|'.join(_NAMES)})[ \t\r]*$", re.MULTILINE)


def read_sections(text: str) -> Sections:
    if len(text) > MAX_CHARACTERS:
        raise WorkflowError(f"The solver's workflow is over the limit of {MAX_CHARACTERS:,} characters. {MENDING}")
    _, *parts = _HEADING.split(text, maxsplit=len(_NAMES))
    bodies = [body.strip() for body in parts[1::2]]
    if parts[::2] != _NAMES or not all(bodies):
        headings = ", ".join(f"## {name}" for name in _NAMES)
        raise WorkflowError(f"The solver's workflow needs text under each of {headings}, in that order. {MENDING}")
    return Sections(*bodies)


@cache
def built_in() -> str:
    return files(__package__).joinpath("workflow.md").read_text(encoding="utf-8")


def live_workflow(agent: Agent) -> Workflow:
    """An agent that has none is given the built-in one."""
    with suppress(NotFoundError):
        return agent.workflows.get(NAME)
    return agent.workflows.save(NAME, built_in(), reason="The built-in prompts and strategy.")

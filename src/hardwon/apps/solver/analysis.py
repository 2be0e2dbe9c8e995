"""Analyse a problem before solving it."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from hardwon.apps.solver.asking import Asker
from hardwon.records.errors import ModelError
from hardwon.runtime.execution import storable

# A closed list, so that each skill gathers enough outcomes for a score.
SKILLS = (
    "strings", "collections", "arithmetic", "searching and sorting", "recursion", "dynamic programming", "graphs",
    "parsing", "dates", "error handling", "design", "reasoning", "planning", "writing",
)  # fmt: skip
_MOST = 3
_LONGEST = 400
_MAX_TOKENS = 1_000
_SURELY_CODE = re.compile(r"\bdef \w{1,99}\(|```py|>>> |\bfunction `?\w{1,99}\(", re.IGNORECASE)
_PERHAPS_CODE = re.compile(r"\b(?:python|function|class|method|implement|code|script|program|algorithm)\b", re.I)
_ASKS_FOR_CODE = re.compile(
    r"\b(?:write|implement|fix)(?: \w{1,20}){0,3} (?:function(?! of)|python (?:class|script|program|code))\b", re.I
)

# The schema's limits keep a small model from rambling. They are not validated: a longer answer is cut instead.
_Sentence = Annotated[str, Field(json_schema_extra={"maxLength": 160})]
_Skill = Annotated[str, Field(json_schema_extra={"enum": list(SKILLS)})]
_FEW = Field(json_schema_extra={"maxItems": _MOST})


@dataclass(frozen=True, kw_only=True, slots=True)
class Analysis:
    kind: Literal["code", "open"]
    complexity: Literal["low", "medium", "high"]
    skills: Annotated[tuple[_Skill, ...], _FEW]
    challenges: Annotated[tuple[_Sentence, ...], _FEW]
    approach: _Sentence
    success_criteria: Annotated[tuple[_Sentence, ...], _FEW]


def analyse(asker: Asker, problem: str, instructions: str) -> Analysis | None:
    """None if the model cannot give one. That must not cost it the attempt."""
    most = min(asker.reply_tokens, _MAX_TOKENS)
    try:
        found = asker.paid(
            lambda: asker.model.extract(problem, Analysis, instructions=instructions, max_tokens=most, temperature=0)
        )
    except ModelError:
        return None
    named = dict.fromkeys(skill.strip().lower() for skill in found.skills)
    return replace(
        found,
        skills=tuple(skill for skill in named if skill in SKILLS)[:_MOST],
        challenges=_few(found.challenges),
        approach=storable(found.approach.strip(), _LONGEST),
        success_criteria=_few(found.success_criteria),
    )


def plainly_wants_code(problem: str) -> bool:
    return bool(_SURELY_CODE.search(problem) or _ASKS_FOR_CODE.search(problem))


def may_want_code(problem: str) -> bool:
    return bool(_PERHAPS_CODE.search(problem))


def _few(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(storable(text.strip(), _LONGEST) for text in texts if text.strip()))[:_MOST]

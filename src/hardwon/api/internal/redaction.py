"""Take out of an answer what only an operator of every user may see.

An agent-wide lesson, workflow or change is shown to everyone. But the reason for it may quote any user, and the
episodes that it cites may be anyone's.
"""

from dataclasses import fields, replace
from typing import Any, TypeVar

from hardwon.records.briefing import Briefing, Drafted, Explanation
from hardwon.records.episodes import Begun
from hardwon.records.lessons import Change, Lesson, RuleResult, Source, Violation
from hardwon.records.pages import Page
from hardwon.records.previews import Neighbour, RulePreview
from hardwon.records.workflows import Workflow

T = TypeVar("T")
_CITING = ("episodes", "added")
_HOLDERS = (Begun, Briefing, Drafted, Explanation, RuleResult, Neighbour, Page, RulePreview, Violation)


def redacted(answer: T) -> T:
    found: T = _redacted(answer)
    return found


def _redacted(it: Any) -> Any:
    if isinstance(it, Workflow):
        return replace(it, reason="", episodes=())
    if isinstance(it, Lesson) and it.drawn_from is not None:
        return replace(it, source=Source(words=None, episodes=()), drawn_from=None)
    if isinstance(it, Lesson) and it.user is None and it.origin != "user":
        return replace(it, source=replace(it.source, episodes=()))
    if isinstance(it, Change) and it.user is None and it.by != "user":
        return replace(it, reason="", evidence={key: value for key, value in it.evidence.items() if key not in _CITING})
    if isinstance(it, _HOLDERS):
        return replace(it, **{field.name: _redacted(getattr(it, field.name)) for field in fields(it)})
    if isinstance(it, list | tuple):
        return type(it)(map(_redacted, it))
    if isinstance(it, dict):
        return {key: _redacted(value) for key, value in it.items()}
    return it

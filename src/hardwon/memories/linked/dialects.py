"""Read what a Dakera or Papr client means by a memory: a lesson, a version of a workflow, or a task's result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from hardwon.feedback.reader import read_message
from hardwon.records.lessons import Origin
from hardwon.records.limits import MAX_LESSON, MAX_NAME
from hardwon.records.memories import Memory
from hardwon.records.secrets import mask
from hardwon.store.tables.memory_links import Dialect

LESSON_TAG = "type:lesson"
UNNAMED_WORKFLOW = "workflow"
_LEARNINGS = ("learning", "learnings", "self_analysis", "meta_learning")
_WORKFLOW_NAMES = ("workflow_name", "workflow_type", "workflow")
_TASK_IDS = ("interaction_id", "ticket_id", "task_id")


@dataclass(frozen=True, slots=True)
class AsLesson:
    kind: ClassVar[str] = "lesson"
    text: str
    origin: Origin
    until: datetime | None


@dataclass(frozen=True, slots=True)
class AsWorkflow:
    kind: ClassVar[str] = "workflow"
    name: str
    text: str
    label: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class AsEpisode:
    kind: ClassVar[str] = "episode"
    text: str
    at: datetime
    label: str | None
    success: bool | None
    satisfaction: float | None
    minutes: float | None
    workflow: str | None
    workflow_label: str | None

    @property
    def is_judged(self) -> bool:
        return self.success is not None or self.satisfaction is not None


Meaning = AsLesson | AsWorkflow | AsEpisode


def meanings(memory: Memory, dialect: Dialect) -> list[Meaning]:
    if dialect == "dakera":
        return list(_lesson(memory, memory.text, "user")) if LESSON_TAG in memory.tags else []
    return list(_of_papr(memory))


def result_of(memory: Memory) -> AsEpisode:
    said = memory.metadata
    return AsEpisode(
        text=mask(memory.text),
        at=memory.at,
        label=_name(said, *_TASK_IDS),
        success=said["success"] if isinstance(said.get("success"), bool) else None,
        satisfaction=_number(said, ("satisfaction_score", "satisfaction", "rating"), 1, 5),
        minutes=_number(said, ("resolution_time_minutes",), 0, 1e9),
        workflow=_name(said, *_WORKFLOW_NAMES),
        workflow_label=_name(said, "workflow_version"),
    )


def _of_papr(memory: Memory) -> Iterator[Meaning]:
    category = (_name(memory.metadata, "category") or "").lower().replace("-", "_").replace(" ", "_")
    if category in _LEARNINGS:
        yield from _lesson(memory, memory.text, "inferred")
    if category == "feedback":
        for rule in read_message(memory.text, now=memory.created_at).rules:
            yield from _lesson(memory, rule.text, "user") if rule.lasting else ()
    # Only a lesson can lapse, so a memory that expires is nothing else.
    if memory.expires_at is not None:
        return
    # A workflow is served to everyone, which one user's must not be.
    if category == "workflow" and memory.user is None:
        name = _name(memory.metadata, *_WORKFLOW_NAMES, "name") or UNNAMED_WORKFLOW
        yield AsWorkflow(name, memory.text, _name(memory.metadata, "version"))
    if category == "outcome" or (category == "feedback" and result_of(memory).is_judged):
        yield result_of(memory)


def _lesson(memory: Memory, text: str, origin: Origin) -> Iterator[AsLesson]:
    if len(text := mask(text).strip()) <= MAX_LESSON:
        yield AsLesson(text, origin, memory.expires_at)


def _name(metadata: Mapping[str, Any], *keys: str) -> str | None:
    names = (str(metadata[key]).strip() for key in keys if type(metadata.get(key)) in (str, int, float))
    return next((name[:MAX_NAME] for name in names if name), None)


def _number(metadata: Mapping[str, Any], keys: tuple[str, ...], low: float, high: float) -> float | None:
    values = (metadata[key] for key in keys if type(metadata.get(key)) in (int, float))
    return next((value for value in values if low <= value <= high), None)

"""The arguments that choose, order and group records."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any, ClassVar, get_args

import strawberry
from strawberry.scalars import JSON
from strawberry.utils.str_converters import to_camel_case

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.lessons import Origin, Status
from hardwon.records.limits import MAX_LESSON
from hardwon.records.listings import Kind, Selection
from hardwon.records.workflows import WorkflowStatus

_COLUMNS = {"success": "succeeded", "since": "time", "min_importance": "importance", "min_support": "support"}


@strawberry.input
class Filter:
    kind: ClassVar[Kind]
    words: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The fields that take a list of words from a closed set."""

    since: datetime | None = strawberry.field(default=None, description="Inclusive, like until. With no zone, UTC.")
    until: datetime | None = None
    contains: str | None = strawberry.field(default=None, description="A part of the text, or of an episode's task.")

    def selection(self) -> Selection:
        given = {name: self._checked(name, value) for name, value in vars(self).items() if value is not None}
        others = {name: given.pop(name) for name in ("until", "contains", "where", "tags") if name in given}
        at_least = {_COLUMNS[name]: given.pop(name) for name in list(given) if name.startswith(("since", "min_"))}
        one_of = {_COLUMNS.get(name, name): it if isinstance(it, tuple) else (it,) for name, it in given.items()}
        return Selection(kind=self.kind, one_of=one_of, at_least=at_least, **others)

    def _checked(self, name: str, value: object) -> Any:
        field = f"filter.{to_camel_case(name)}"
        if name == "where":
            return inputs.metadata(value, field)
        if isinstance(value, datetime):
            return inputs.moment(value, field)
        if isinstance(value, str):
            return inputs.text(value, field, limit=MAX_LESSON)
        if not isinstance(value, list):
            return value
        if name in self.words and not set(value) <= set(self.words[name]):
            raise InputError(f"{field} takes any of: {', '.join(self.words[name])}.")
        return inputs.names(value, field)


_WHERE = "A filter on metadata, as in the library's `where`."


@strawberry.input
class MemoryFilter(Filter):
    kind = "memories"
    session: str | None = None
    tags: list[str] | None = strawberry.field(default=None, description="A memory must have all of them.")
    min_importance: float | None = None
    where: JSON | None = strawberry.field(default=None, description=_WHERE)


@strawberry.input
class EpisodeFilter(Filter):
    kind = "episodes"
    session: str | None = None
    ref: str | None = None
    context: str | None = None
    workflow: str | None = None
    workflow_version: int | None = None
    ending: str | None = None
    success: bool | None = None
    where: JSON | None = strawberry.field(default=None, description=_WHERE)


@strawberry.input
class LessonFilter(Filter):
    kind = "lessons"
    words: ClassVar[dict[str, tuple[str, ...]]] = {"status": get_args(Status), "origin": get_args(Origin)}
    status: list[str] | None = None
    origin: list[str] | None = None
    domain: str | None = None
    context: str | None = None
    standing: bool | None = None
    under_review: bool | None = None
    min_support: int | None = None


@strawberry.input
class WorkflowFilter(Filter):
    kind = "workflows"
    words: ClassVar[dict[str, tuple[str, ...]]] = {"status": get_args(WorkflowStatus), "origin": get_args(Origin)}
    name: str | None = None
    status: list[str] | None = None
    origin: list[str] | None = None
    under_review: bool | None = None


# The value of each order and group is the name of a column.
@strawberry.enum
class MemoryOrder(StrEnum):
    TIME = auto()
    IMPORTANCE = auto()
    UPDATED_AT = auto()


@strawberry.enum
class EpisodeOrder(StrEnum):
    TIME = auto()
    SCORE = auto()
    RATING = auto()
    COST = auto()
    SECONDS = auto()
    TOKENS = auto()


@strawberry.enum
class LessonOrder(StrEnum):
    TIME = auto()
    SUPPORT = auto()
    UPDATED_AT = auto()


@strawberry.enum
class WorkflowOrder(StrEnum):
    TIME = auto()
    NAME = auto()
    VERSION = auto()


@strawberry.enum
class MemoryGroup(StrEnum):
    USER = auto()
    SESSION = auto()


@strawberry.enum
class EpisodeGroup(StrEnum):
    USER = auto()
    SESSION = auto()
    CONTEXT = auto()
    WORKFLOW = auto()
    WORKFLOW_VERSION = auto()
    ENDING = auto()


@strawberry.enum
class LessonGroup(StrEnum):
    USER = auto()
    STATUS = auto()
    ORIGIN = auto()
    DOMAIN = auto()


@strawberry.enum
class WorkflowGroup(StrEnum):
    NAME = auto()
    STATUS = auto()
    ORIGIN = auto()

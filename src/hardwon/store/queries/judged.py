"""Read the episodes that have an outcome or a rating, as lean as an index of a great many needs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from sqlalchemy import Connection, DateTime, Executable, bindparam, literal_column, null, select, type_coerce, union_all
from sqlalchemy.types import NullType

from hardwon.records.answers import without_reasoning
from hardwon.records.episodes import EpisodeRecord, Share
from hardwon.records.identity import Scope
from hardwon.store.schema.core import episodes, removals
from hardwon.store.tables import rows

_PAGE = 1_000


class Judged(NamedTuple):
    id: str
    task: str
    reply: str | None
    expected: str | None
    success: bool | None
    score: float | None
    rating: float | None
    at: datetime
    """In UTC, though it may not say so."""
    visible: bool
    """Of another user's episodes, only those shared as examples can be shown."""

    @classmethod
    def of(cls, episode: EpisodeRecord, *, reader: str | None) -> "Judged":
        it = episode.outcome
        expected, success, score, share = (it.expected, it.success, it.score, it.share) if it else (None,) * 4
        visible = episode.user == reader or share == "example"
        at = episode.at.astimezone(UTC)
        return cls(episode.id, episode.task, episode.reply, expected, success, score, episode.rating, at, visible)

    @property
    def answer(self) -> str | None:
        return self.expected or (self.success and self.reply and without_reasoning(self.reply)) or None

    @property
    def characters(self) -> int:
        return len(self.task) + len(self.reply or "") + len(self.expected or "")


@dataclass(frozen=True, slots=True)
class News:
    removed: Sequence[str]
    judged: Sequence[Judged] = ()
    """In the order that they were last changed."""
    vectors: Sequence[bytes | None] = ()
    embedders: Sequence[str | None] = ()
    resume: int | None = None
    """The revision to go on from, if there may be more."""


def since(connection: Connection, scope: Scope, seen: int, *, with_removals: bool) -> News:
    """A page of a user's own or, with no user, of the shared ones."""
    statement = _statement(_PAGE, shared=scope.user is None, with_removals=with_removals)
    found = sorted(
        connection.execute(statement, rows.bound(scope, user=scope.user, seen=seen)).all(), key=itemgetter(-1)
    )
    removed = [row[0] for row in found if row[1] is None] if with_removals else []
    if len(found) == len(removed):
        return News(removed)
    *fields, vectors, embedders, revisions = zip(*found[len(removed) :][:_PAGE], strict=True)
    judged = list(map(Judged._make, zip(*fields, strict=True)))
    return News(removed, judged, vectors, embedders, revisions[-1] if len(judged) == _PAGE else None)


@cache
def _statement(size: int, *, shared: bool, with_removals: bool) -> Executable:
    own = episodes.c.user == bindparam("user")
    columns: list[Any] = [
        *episodes.c["id", "task", "reply", "expected", "success", "score", "rating"],
        # The columns' own types would call a Python function for each value.
        type_coerce(episodes.c.at, DateTime).label("at"),
        (own | episodes.c.share.is_not_distinct_from("example")).label("visible"),
        type_coerce(episodes.c.vector, NullType).label("vector"),
        *episodes.c["embedder", "revision"],
    ]
    changed = select(*columns).where(rows.of_bound_agent(episodes), episodes.c.revision > bindparam("seen"))
    page = changed.order_by(episodes.c.revision).limit(literal_column(str(size)))
    # Each part is read in the order of its own index. Asked for them as one, a database walks or sorts every episode.
    owners = [own, *(~own & (episodes.c.share == share) for share in get_args(Share) if shared)]
    gone = select(*[removals.c.id, *[null() for _ in columns[2:]], literal_column("-1")]).where(
        rows.of_bound_agent(removals), removals.c.source == "episodes", removals.c.revision > bindparam("seen")
    )
    parts = [select(page.where(owner).subquery()) for owner in owners]
    return union_all(*parts, *([gone] if with_removals else [])).execution_options(binary=True)

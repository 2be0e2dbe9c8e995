"""Counts and figures for each period of time and each group."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

import strawberry
from strawberry.scalars import JSON
from strawberry.utils.str_converters import to_camel_case

from hardwon.records.listings import Selection
from hardwon.server.graphql.views import View


@strawberry.enum(description="In UTC. A week starts on Monday.")
class Period(Enum):
    HOUR = auto()
    DAY = auto()
    WEEK = auto()
    MONTH = auto()
    YEAR = auto()


@strawberry.type
class Count:
    start: datetime | None = strawberry.field(description="Of the period; null without `per`.")
    group: JSON = strawberry.field(description="The value of each field in `groupBy`.")
    count: int


@strawberry.type(description="A mean over the episodes that recorded it, as in the report.")
class Figure:
    value: float | None
    count: int
    interval: list[float] | None = strawberry.field(description="The low and high ends of its 95% interval.")


@strawberry.type
class EpisodeStats(Count):
    successes: int
    success: Figure = strawberry.field(description="The success rate among the episodes with a result.")
    satisfaction: Figure = strawberry.field(description="From 1 to 5.")
    seconds: Figure = strawberry.field(description="How long the agent took.")
    minutes: Figure = strawberry.field(description="How long the matter took to resolve, as the outcomes say.")
    cost: Figure
    total_cost: float
    total_tokens: float = strawberry.field(description="A Float, since it can pass the limit of an Int.")


def counts(view: View, selection: Selection, per: Period | None, group_by: Sequence[str]) -> list[Count]:
    rows = view.browser.rows(selection, *group_by)
    return [bucket for bucket, _ in _buckets(view, rows, per, group_by)]


def episode_stats(view: View, selection: Selection, per: Period | None, group_by: Sequence[str]) -> list[EpisodeStats]:
    buckets = _buckets(view, view.browser.rows(selection, *group_by, "user", "cost", "tokens"), per, group_by)
    stats = []
    for (bucket, members), figures in zip(buckets, view.browser.figures([rows for _, rows in buckets]), strict=True):
        means = {
            name: getattr(figures, name)
            for name in ("successes", "success", "satisfaction", "seconds", "minutes", "cost")
        }
        cost, tokens = sum(row.cost or 0 for row in members), sum(row.tokens or 0 for row in members)
        stats.append(EpisodeStats(**vars(bucket), **means, total_cost=cost, total_tokens=tokens))
    return stats


def _buckets(
    view: View, rows: Sequence[Any], per: Period | None, group_by: Sequence[str]
) -> list[tuple[Count, list[Any]]]:
    """Take rows in order of time. With no period and no group there is one bucket, even for no rows."""
    members: dict[tuple[Any, ...], list[Any]] = defaultdict(list, {} if per or group_by else {(None,): []})
    for row in rows:
        members[per and _start(row.position, per), *(getattr(row, column) for column in group_by)].append(row)
    view.context.spend(len(members))
    names = [to_camel_case(column) for column in group_by]
    return [
        (Count(start=start, group=JSON(dict(zip(names, group, strict=True))), count=len(found)), found)
        for (start, *group), found in members.items()
    ]


def _start(time: datetime, per: Period) -> datetime:
    hour = time.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    match per:
        case Period.HOUR:
            return hour
        case Period.DAY:
            return day
        case Period.WEEK:
            return day - timedelta(day.weekday())
        case Period.MONTH:
            return day.replace(day=1)
        case Period.YEAR:
            return day.replace(month=1, day=1)

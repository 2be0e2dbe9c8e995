"""Count the calls that each lesson has stopped."""

from collections import Counter

from sqlalchemy import Connection, Text, cast, select

from hardwon.records.episodes import STOPPED, stopped_by
from hardwon.records.identity import Scope
from hardwon.store.schema.core import episodes
from hardwon.store.tables import rows


def by_lesson(connection: Connection, scope: Scope) -> Counter[str]:
    query = select(episodes.c.steps).where(
        rows.visible(episodes, scope), cast(episodes.c.steps, Text).contains(STOPPED)
    )
    errors = (step.get("error") or "" for steps in connection.scalars(query) for step in steps)
    return Counter(id for error in errors for id in stopped_by(error))

"""How many messages a desk settles without a person.

A desk learns that it missed when a person has to answer, but seldom hears that it was right. So the share of its
results that went right is near nothing however well it does, and this figure stands in its place.
"""

from dataclasses import dataclass, replace

import numpy as np

from hardwon.improve.report.recent import Recent
from hardwon.improve.report.trends import Trend, curve_of, trend_of
from hardwon.records.overview import Curve
from hardwon.records.reports import Figure
from hardwon.store.queries.listings import episodes


@dataclass(frozen=True, slots=True)
class Settled:
    share: Figure
    curve: Curve
    trend: Trend | None
    handed_over: int


def is_desk(recent: Recent) -> bool:
    return bool(_resolvers(recent))


def settled_in(recent: Recent) -> Settled | None:
    """None for any other kind of agent."""
    if not (recent.first and recent.last and (resolvers := _resolvers(recent))):
        return None
    with recent.env.database.read() as connection:
        passed_on = episodes.handed_over(connection, recent.env.scope(), recent.first, recent.last)
    ledger = recent.ledger()
    settled = np.array(
        [0 if id in passed_on else 1 if resolvers.get(id) == "desk" else np.nan for id in ledger.ids], np.float64
    )
    ledger = replace(ledger, measures={"success": settled, "satisfaction": np.full(len(settled), np.nan)})
    return Settled(ledger.figure("success"), curve_of(ledger, "success"), trend_of(ledger), int((settled == 0).sum()))


def _resolvers(recent: Recent) -> dict[str, object]:
    """Empty unless most of the outcomes among these episodes are a desk's."""
    if recent.first is None or recent.last is None:
        return {}
    with recent.env.database.read() as connection:
        found = episodes.resolvers(connection, recent.env.scope(recent.user), recent.first, recent.last)
    return found if 2 * sum(it in ("desk", "person") for it in found.values()) > len(found) else {}

"""How many messages a desk settles without a person.

A desk learns that it missed when a person has to answer, but seldom hears that it was right. So the share of its
results that went right is near nothing however well it does, and this figure stands in its place.
"""

from dataclasses import dataclass, replace

import numpy as np

from hardwon.improve.report.recent import Recent
from hardwon.improve.report.trends import Trend, curve_of, trend_of
from hardwon.records.overview import Curve
from hardwon.store.queries.listings import episodes


@dataclass(frozen=True, slots=True)
class Settled:
    curve: Curve
    trend: Trend | None
    handed_over: int


def settled_in(recent: Recent) -> Settled | None:
    """None unless most of the outcomes among these episodes are a desk's."""
    if recent.first is None or recent.last is None:
        return None
    with recent.env.database.read() as connection:
        scope = recent.env.scope(recent.user)
        resolvers = episodes.resolvers(connection, scope, recent.first, recent.last)
        if 2 * sum(it in ("desk", "person") for it in resolvers.values()) <= len(resolvers):
            return None
        passed_on = episodes.handed_over(connection, scope, recent.first, recent.last)
    ledger = recent.ledger()
    settled = np.array(
        [0 if id in passed_on else 1 if resolvers.get(id) == "desk" else np.nan for id in ledger.ids], np.float64
    )
    ledger = replace(ledger, success=settled, satisfaction=np.full(len(settled), np.nan))
    return Settled(curve_of(ledger, "success"), trend_of(ledger), int((settled == 0).sum()))

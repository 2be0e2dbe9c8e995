"""Choose who makes the runs of a trial: the caller alone, or workers."""

from hardwon.evals.running import Harness
from hardwon.improve.journal import Budget
from hardwon.improve.promotion import Terms
from hardwon.improve.trial import Gate
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.space import Space
from hardwon.store import erasure


def gate_for(
    space: Space, harness: Harness, budget: Budget, terms: Terms, app: str | None, *, helping: bool = False
) -> Gate:
    if app is not None and harness.score is not None:
        raise InputError("Workers grade by each case's own expectations, so give either score or workers.")
    with space.database.read() as connection:
        erasures = erasure.count(connection, space.scope())
    if (app := inputs.optional_name(app, "workers")) is None or not space.database.is_postgresql:
        return Gate(space, harness, budget, terms, erasures)
    from hardwon.jobs.runs import Workers

    return Gate(space, harness, budget, terms, erasures, Workers(space, app, budget, erasures, helping=helping))

"""Choose who makes the runs of a trial: the caller alone, or workers."""

from hardwon.agent_env import AgentEnv
from hardwon.evals.running import Harness
from hardwon.improve.journal import Budget
from hardwon.improve.promotion import Terms
from hardwon.improve.trial import Gate
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.store.queries import erasure


def gate_for(
    env: AgentEnv, harness: Harness, budget: Budget, terms: Terms, app: str | None, *, helping: bool = False
) -> Gate:
    if app is not None and harness.score is not None:
        raise InputError("Workers grade by each case's own expectations, so give either score or workers.")
    with env.database.read() as connection:
        erasures = erasure.count(connection, env.scope())
    if (app := inputs.optional_name(app, "workers")) is None or not env.database.is_postgresql:
        return Gate(env, harness, budget, terms, erasures)
    from hardwon.jobs.runs import Workers

    return Gate(env, harness, budget, terms, erasures, Workers(env, app, budget, erasures, helping=helping))

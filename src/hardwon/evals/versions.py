"""How each version of a workflow has done in live episodes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from hardwon.agent_env import AgentEnv
from hardwon.evals.outcomes import satisfaction_of
from hardwon.evals.statistics import wilson
from hardwon.records.effects import VersionResults
from hardwon.records.episodes import success_of
from hardwon.records.workflows import Workflow
from hardwon.store.tables import workflows


def version_results(env: AgentEnv, versions: Sequence[Workflow]) -> list[VersionResults]:
    served: Counter[int] = Counter()
    successes: dict[int, list[bool]] = defaultdict(list)
    satisfactions: dict[int, list[float]] = defaultdict(list)
    with env.database.read() as connection:
        for row in workflows.outcomes(connection, env.scope(), versions[0].name):
            served[row.workflow_version] += 1
            if (success := success_of(row)) is not None:
                successes[row.workflow_version].append(success)
            if (satisfaction := satisfaction_of(row)) is not None:
                satisfactions[row.workflow_version].append(satisfaction)

    def results(workflow: Workflow) -> VersionResults:
        judged, rated = successes[workflow.version], satisfactions[workflow.version]
        return VersionResults(
            version=workflow.version,
            status=workflow.status,
            episodes=served[workflow.version],
            judged=len(judged),
            success=fmean(judged) if judged else None,
            interval=wilson(sum(judged), len(judged)),
            rated=len(rated),
            satisfaction=fmean(rated) if rated else None,
        )

    return [results(workflow) for workflow in versions]

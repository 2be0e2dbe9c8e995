"""The in-process index of the live workflows."""

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.indexes import Kind, stored_vectors
from hardwon.records.identity import Scope
from hardwon.records.workflows import Workflow
from hardwon.store.tables import workflows
from hardwon.store.tables.agents import AgentState


class LiveWorkflows(dict[str, tuple[Workflow, Vectors | None]]):
    """The live versions, by id."""

    @property
    def nbytes(self) -> int:
        return sum(len(workflow.text) + 4_000 for workflow, _ in self.values())


def _catch_up(index: LiveWorkflows, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    with env.database.read() as connection:
        changed = workflows.changed_since(connection, scope, seen)
    for workflow, _ in changed:
        index.pop(workflow.id, None)
    live = [(workflow, embedding) for workflow, embedding in changed if workflow.status == "live"]
    for (workflow, _), vector in zip(live, stored_vectors(env, state, live), strict=True):
        index[workflow.id] = (workflow, vector)


WORKFLOWS = Kind("workflows", "workflows", lambda env: LiveWorkflows(), _catch_up)

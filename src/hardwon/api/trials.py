"""`agent.trials`."""

import builtins

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.trials import Cycle, Verdict
from hardwon.store.tables import trials


class Trials:
    """The record of what was tried."""

    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Verdict:
        """With the result of each case. A user's cases show only to that user, or with `all_users`."""
        with self._env.database.snapshot() as connection:
            return trials.get(connection, self._env.scope(user, all_users=all_users), inputs.name(id, "id"))

    def cycles(self) -> builtins.list[Cycle]:
        """Every cycle of `improve`, oldest first, with the candidates that lost."""
        from hardwon.improve.cycles import cycle_records

        return cycle_records(self._env)

    def list(self, *, user: str | None = None, all_users: bool = False) -> builtins.list[Verdict]:
        """Oldest first, without their cases."""
        with self._env.database.read() as connection:
            return trials.history(connection, self._env.scope(user, all_users=all_users))

"""The tables of trials, cycles and live evidence."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text

from hardwon.records.effects import Finding
from hardwon.records.trials import Decision, Ending
from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column


@dataclass(frozen=True, slots=True)
class Entry:
    """A candidate in a cycle, with its gain on the proposing cases."""

    candidate: str
    gain: float | None = None


def _spent() -> list[Column[Any]]:
    return [required("runs", Integer), Column("cost", Double), Column("tokens", BigInteger)]


trials = agent_table(
    "trials",
    id_column(),
    user_column(),
    # A digest of the candidate and the cases, by which an unfinished trial is found again.
    required("key"),
    required("candidate"),
    required("subject"),
    Column("version", Integer),
    required("tries", Integer),
    required("use", Integer),
    required("level", Double),
    shaped("decision", Decision, Text),
    required("reason"),
    Column("before", Double),
    Column("after", Double),
    required("gain", Double),
    shaped("interval", tuple[float, float]),
    required("p_value", Double),
    Column("change", Text),
    *_spent(),
    required("at", Moment),
    agent_index("trials_by_key", "key"),
)

trial_cases = agent_table(
    "trial_cases",
    Column("trial", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    user_column(),
    required("label"),
    required("before", Double),
    required("after", Double),
    required("deciding", Boolean),
    required("broken", Boolean),
)

# The id is a digest of a task. With no user column, an erasure cannot hand back what was spent.
case_uses = agent_table("case_uses", id_column(), required("uses", Integer))

# Kept only until their trial or series of cycles ends.
paid_runs = agent_table(
    "paid_runs",
    Column("owner", Text, primary_key=True),
    id_column(),
    user_column(),
    required("payer"),
    shaped("result", dict[str, Any]),
    *_spent(),
)

cycles = agent_table(
    "cycles",
    id_column(),
    required("key"),
    required("number", Integer),
    required("proposed", Boolean),
    shaped("candidates", list[Entry]),
    Column("finalist", Text),
    Column("trial", Text),
    shaped("ending", Ending, Text),
    required("reason"),
    *_spent(),
    required("at", Moment),
)

# The candidates that a proposer made, which a cycle may therefore try, and discard, without being asked.
proposals = agent_table("proposals", id_column())

holdout_tests = agent_table(
    "bets",
    Column("lesson", Text, primary_key=True),
    required("outcomes", Integer),
    required("total", Double),
    shaped("on_harm", list[float]),
    shaped("on_help", list[float]),
    shaped("finding", Finding, Text),
    shaped("acted", list[str]),
)

tallies = agent_table(
    "tallies",
    Column("workflow", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    required("outcomes", BigInteger),
    required("total", Double),
    required("watched", Boolean),
)

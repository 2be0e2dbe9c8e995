"""The tables of trials, cycles and live evidence."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, user_column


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
    required("decision"),
    required("reason"),
    Column("before", Double),
    Column("after", Double),
    required("gain", Double),
    required("interval", JSON),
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
    required("result", JSON),
    *_spent(),
)

cycles = agent_table(
    "cycles",
    id_column(),
    required("key"),
    required("number", Integer),
    required("proposed", Boolean),
    required("candidates", JSON),
    Column("finalist", Text),
    Column("trial", Text),
    required("ending"),
    required("reason"),
    *_spent(),
    required("at", Moment),
)

# The candidates that a proposer made, which a cycle may therefore try, and discard, without being asked.
proposals = agent_table("proposals", id_column())

bets = agent_table(
    "bets",
    Column("lesson", Text, primary_key=True),
    required("outcomes", Integer),
    required("total", Double),
    required("on_harm", JSON),
    required("on_help", JSON),
    required("finding"),
    required("acted", JSON),
)

tallies = agent_table(
    "tallies",
    Column("workflow", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    required("outcomes", BigInteger),
    required("total", Double),
    required("watched", Boolean),
)

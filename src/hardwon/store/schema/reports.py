"""The tables of kept reports."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer, Text

from hardwon.store.schema.columns import Moment, agent_table, id_column, required, shaped, user_column

reports = agent_table(
    "reports",
    id_column(),
    user_column(),
    required("at", Moment),
    required("episodes", BigInteger),
    required("successes", BigInteger),
    # Figures and ids only. Each text stands there as the number of a row below, which goes when its user does.
    shaped("body", dict[str, Any]),
)

report_texts = agent_table(
    "report_texts",
    Column("report", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    user_column(),
    required("text"),
)

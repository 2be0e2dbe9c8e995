"""The little that has to outlive pruned episodes."""

from sqlalchemy import BigInteger, Column, Double, Text

from hardwon.store.schema.columns import Moment, agent_table, required, user_column

# The sum of a lesson's credits from pruned episodes in which it was sure to be served.
credit_totals = agent_table(
    "credit_totals",
    Column("lesson", Text, primary_key=True),
    user_column(primary_key=True),
    required("episodes", BigInteger),
    required("total", Double),
    required("at", Moment),
)

# Users who shared an answer that is no longer on record, so that erasing them still reaches its copies.
past_sharers = agent_table("past_sharers", user_column(primary_key=True))

"""What an in-process index is loaded from."""

from sqlalchemy import BigInteger, Column, LargeBinary, Text

from hardwon.store.schema.columns import agent_table, id_column, required, user_column

search_rows = agent_table(
    "memory_cards",
    user_column(primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    id_column(),
    required("recipe", BigInteger),
    Column("embedder", Text),
    Column("session", Text),
    required("text"),
    required("labels"),
    required("head", LargeBinary),
    required("terms", LargeBinary),
    required("codes", LargeBinary),
)
search_rows.info["derived"] = True
# The rows lie in the order of their key, so a user's search rows are side by side in the file.
search_rows.dialect_kwargs["sqlite_with_rowid"] = False

"""Alembic's entry point. It runs inside the transaction that `store.versions` opened."""

from alembic import context

from hardwon.store.schema import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=VERSION_TABLE
)
with context.begin_transaction():
    context.run_migrations()

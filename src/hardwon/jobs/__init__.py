"""Background work: on PostgreSQL by workers, on SQLite in the process that asks for it."""

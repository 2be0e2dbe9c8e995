"""Upkeep of a database: copies, imports, retention, re-embedding and the doctor."""

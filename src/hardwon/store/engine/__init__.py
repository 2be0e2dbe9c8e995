"""Connections, transactions and formats: all that differs between SQLite and PostgreSQL."""

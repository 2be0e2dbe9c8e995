"""Upkeep of a database: retention and re-embedding."""

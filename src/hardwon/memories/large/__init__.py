"""Large scopes on PostgreSQL, which are searched in the database so that no server has to hold them."""

from hardwon.memories.large.upkeep import Backlog, backlog, catch_up

__all__ = ["Backlog", "backlog", "catch_up"]

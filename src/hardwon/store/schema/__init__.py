"""The tables. A change here needs a migration and a new REVISION."""

from hardwon.store.schema import core, improvement, reports, runtime
from hardwon.store.schema.columns import metadata

__all__ = ["REVISION", "VERSION_TABLE", "core", "improvement", "metadata", "reports", "runtime"]

REVISION = "0001"
VERSION_TABLE = "hardwon_version"

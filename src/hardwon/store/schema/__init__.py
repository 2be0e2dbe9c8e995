"""The tables. A change here needs a migration and a new REVISION."""

from hardwon.store.schema import core, desk, improvement, reports, runtime, server, vendors
from hardwon.store.schema.columns import metadata

__all__ = [
    "REVISION",
    "VERSION_TABLE",
    "core",
    "desk",
    "improvement",
    "metadata",
    "reports",
    "runtime",
    "server",
    "vendors",
]

REVISION = "0001"
VERSION_TABLE = "hardwon_version"

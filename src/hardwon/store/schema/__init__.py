"""The tables. A change here needs a migration and a new REVISION."""

from hardwon.store.schema import (
    core,
    dashboard,
    desk,
    experience,
    improvement,
    indexes,
    jobs,
    nearest,
    reports,
    retention,
    runtime,
    server,
    traces,
    vendors,
)
from hardwon.store.schema.columns import metadata

__all__ = [
    "REVISION",
    "VERSION_TABLE",
    "core",
    "dashboard",
    "desk",
    "experience",
    "improvement",
    "indexes",
    "jobs",
    "metadata",
    "nearest",
    "reports",
    "retention",
    "runtime",
    "server",
    "traces",
    "vendors",
]

REVISION = "0004"
VERSION_TABLE = "hardwon_version"

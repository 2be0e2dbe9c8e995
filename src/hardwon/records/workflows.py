"""Workflows: named procedures with numbered versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hardwon.records import inputs
from hardwon.records.errors import NotFoundError
from hardwon.records.lessons import Origin

WorkflowStatus = Literal["candidate", "pending", "live", "replaced", "rejected"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Workflow:
    """One version of a workflow. Its text never changes."""

    id: str
    name: str
    version: int
    text: str
    status: WorkflowStatus
    parent: int | None
    """The version that was live when this one was written."""
    origin: Origin
    reason: str
    episodes: tuple[str, ...] = ()
    """The episodes it was drawn from."""
    review: str | None = None
    """Why an operator should look at it, if they should."""
    created_at: datetime


def find_version(versions: Sequence[Workflow], version: int | None) -> Workflow:
    """The version of one workflow with this number or, with none, the live one."""
    if version is None:
        found, wanted = live_version(versions), "live version"
    else:
        wanted = f"version {inputs.count(version, 'version')}"
        found = next((it for it in versions if it.version == version), None)
    if found is None:
        raise NotFoundError(f"The workflow {versions[0].name!r} has no {wanted}. See its versions.")
    return found


def live_version(versions: Sequence[Workflow]) -> Workflow | None:
    return next((workflow for workflow in versions if workflow.status == "live"), None)

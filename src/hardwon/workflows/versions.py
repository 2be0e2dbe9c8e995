"""Write versions of workflows, choose the live one, and recall the one that a task needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypedDict, Unpack

from sqlalchemy import Connection

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import pack
from hardwon.english.words import terms
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.lessons import Change, Origin
from hardwon.records.workflows import Workflow, WorkflowStatus, live_version
from hardwon.store.tables import agents, changes, workflows
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.changes import Edit
from hardwon.workflows.index import WORKFLOWS

_RELEVANT = 0.3
_NAMED_IN_TASK = 0.3


class Grounds(TypedDict):
    """What the log says of a change."""

    action: str
    by: Origin
    reason: str
    evidence: NotRequired[Mapping[str, Any]]


def next_version(known: Sequence[Workflow], name: str, text: str, origin: Origin, reason: str) -> Workflow:
    """The candidate that would follow these versions."""
    live = live_version(known)
    return Workflow(
        id=new_id("wfl"),
        name=name,
        version=known[-1].version + 1 if known else 1,
        text=text,
        status="candidate",
        parent=live.version if live else None,
        origin=origin,
        reason=reason,
        created_at=now(),
    )


def write_version(
    env: AgentEnv,
    name: str,
    text: str,
    *,
    status: Literal["live", "candidate", "pending"],
    origin: Origin,
    reason: str,
    episodes: Sequence[str] = (),
    parent: int | None = None,
) -> Workflow:
    """Add a version. With `parent`, only if that version is still the live one."""
    live = status == "live"
    name, text = inputs.name(name, "name"), inputs.text(text, "text")
    inputs.text(reason, "reason", allow_empty=True)
    scope = env.scope()
    embedding = pack(env.encoder, env.embed(text))
    with env.database.write() as connection:
        agents.tick(connection, scope, "workflows")
        known = workflows.versions(connection, scope, name)
        current = live_version(known)
        if parent is not None:
            _require_live(name, current, inputs.count(parent, "parent", low=1))
        if live and current and current.text == text:
            return current
        workflow = replace(
            next_version(known, name, text, origin, reason),
            status="candidate" if live else status,
            episodes=inputs.names(episodes, "episodes", limit=1_000),
        )
        workflows.insert(connection, scope, workflow, embedding)
        if not live:
            return workflow
        make_live(connection, env, workflow, over=workflow.parent, action="saved", by=origin, reason=reason)
    return replace(workflow, status="live")


def make_live(
    connection: Connection,
    env: AgentEnv,
    workflow: Workflow,
    *,
    over: int | None,
    leaving: WorkflowStatus = "replaced",
    watched: bool = False,
    **grounds: Unpack[Grounds],
) -> Change:
    """Put a version in place of version `over`, which must still be live and is given the status `leaving`."""
    scope = env.scope()
    agents.tick(connection, scope, "workflows")
    current = live_version(workflows.versions(connection, scope, workflow.name))
    _require_live(workflow.name, current, over)
    edits = [Edit("workflows", current.id, "status", "live", leaving)] if current else []
    edits.append(Edit("workflows", workflow.id, "status", workflow.status, "live"))
    counted = workflows.tally(connection, scope, workflow.name, workflow.version)
    workflows.save_tally(connection, scope, workflow.name, workflow.version, replace(counted, watched=watched))
    grounds["evidence"] = {"version": workflow.version, "replaced": over, **grounds.get("evidence", {})}
    return changes.make(connection, scope, edits, subject=workflow.name, user=None, **grounds)


def amend(
    connection: Connection, env: AgentEnv, workflow: Workflow, values: Mapping[str, Any], **grounds: Unpack[Grounds]
) -> Change:
    """Change a version's status or its flag for review, leaving the live one live."""
    edits = [Edit("workflows", workflow.id, column, getattr(workflow, column), new) for column, new in values.items()]
    grounds["evidence"] = {"version": workflow.version, **grounds.get("evidence", {})}
    return changes.make(connection, env.scope(), edits, subject=workflow.name, user=None, **grounds)


def approve(env: AgentEnv, workflow: Workflow, reason: str) -> Change:
    """Make a waiting version live, or clear the flag on the live one."""
    inputs.text(reason, "reason", allow_empty=True)
    with env.database.write() as connection:
        if workflow.status == "live" and workflow.review:
            return amend(connection, env, workflow, {"review": None}, action="reviewed", by="operator", reason=reason)
        _require_waiting(workflow)
        over = workflow.parent
        return make_live(
            connection, env, workflow, over=over, action="approved", by="operator", reason=reason, watched=True
        )


def reject(env: AgentEnv, workflow: Workflow, reason: str) -> Change:
    inputs.text(reason, "reason", allow_empty=True)
    _require_waiting(workflow)
    with env.database.write() as connection:
        rejected = {"status": "rejected"}
        return amend(connection, env, workflow, rejected, action="rejected", by="operator", reason=reason)


def recall_workflow(
    env: AgentEnv, task: str, vector: Vectors | None, name: str | None, state: AgentState
) -> Workflow | None:
    """The live version of the named workflow or, with no name, of the most relevant one, if any is."""
    live: list[tuple[Workflow, Vectors | None]] = []
    if state.workflows:
        with indexes.current(env, WORKFLOWS, None, state) as (found,):
            live = list(found.values())
    if name is None:
        words = set(terms(task)) if live else set()
        scored = [(_relevance(workflow, known, words, vector), workflow) for workflow, known in live]
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return best if score >= _RELEVANT else None
    for workflow, _ in live:
        if workflow.name == name:
            return workflow
    known_names = ", ".join(sorted(workflow.name for workflow, _ in live)) or "none"
    raise NotFoundError(f"There is no live workflow named {name!r}. The live ones are: {known_names}.")


def _relevance(workflow: Workflow, known: Vectors | None, words: set[str], vector: Vectors | None) -> float:
    name = set(terms(workflow.name.replace("_", " ").replace("-", " ")))
    named = _NAMED_IN_TASK * len(name & words) / max(len(name), 1)
    if known is None or vector is None:
        return named + len(words.intersection(terms(workflow.text))) / max(len(words), 1) / 2
    return named + max(float(known @ vector), 0)


def _require_waiting(workflow: Workflow) -> None:
    if workflow.status not in ("candidate", "pending"):
        raise ConflictError(
            f"Version {workflow.version} of {workflow.name!r} is {workflow.status}, so it waits for no decision. "
            "Use rollback to change the live version."
        )


def _require_live(name: str, current: Workflow | None, expected: int | None) -> None:
    if (found := current.version if current else None) != expected:
        raise ConflictError(
            f"The live version of {name!r} is now {found}, not {expected}. Read it, and make your change again."
        )

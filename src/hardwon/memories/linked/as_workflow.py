"""Record a memory as a version of a workflow."""

from dataclasses import replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.lessons.from_memory import WITHDRAWN
from hardwon.memories.linked.dialects import AsWorkflow
from hardwon.records.identity import new_id, now
from hardwon.records.workflows import Workflow, live_version
from hardwon.store.tables import agents, memories, memory_links, workflows
from hardwon.store.tables.memory_links import Link
from hardwon.workflows.versions import amend, make_live

_STORED = "A Papr client stored it."


def make(connection: Connection, env: AgentEnv, meaning: AsWorkflow, link: Link) -> None:
    scope = env.scope()
    agents.tick(connection, scope, "workflows")
    known = workflows.versions(connection, scope, meaning.name)
    live = live_version(known)
    # A client that stores its workflow at every start adds no version.
    version = next((it for it in known if it.text == meaning.text and it.status in ("live", "pending")), None)
    if version is None or (version.status == "pending" and link.trusted):
        # Rewording an earlier memory does not put it ahead of a later one.
        outdated = live and any(
            other.memory > link.memory for other in memory_links.to_record(connection, scope, live.id)
        )
        version = Workflow(
            id=new_id("wfl"),
            name=meaning.name,
            version=known[-1].version + 1 if known else 1,
            text=meaning.text,
            status="pending" if not link.trusted else "replaced" if outdated else "candidate",
            parent=live.version if live else None,
            origin="operator" if link.trusted else "inferred",
            reason=_STORED,
            created_at=now(),
        )
        ((_, embedding),) = memories.with_embeddings(connection, scope, [link.memory])
        workflows.insert(connection, scope, version, embedding)
        if version.status == "candidate":
            make_live(connection, env, version, over=version.parent, action="saved", by="operator", reason=_STORED)
    memory_links.insert(connection, scope, replace(link, record=version.id, label=meaning.label))


def withdraw(connection: Connection, env: AgentEnv, link: Link, id: str) -> None:
    scope = env.scope()
    name = memory_links.workflow_name(connection, scope, id)
    if name is None or memory_links.to_record(connection, scope, id):
        return
    known = workflows.versions(connection, scope, name)
    version = next(it for it in known if it.id == id)
    earlier = [it for it in known if it.status == "replaced"]
    if version.reason != _STORED or version.status == "rejected":
        return
    if version.status != "pending" and not env.trusted:
        # An operator stored or approved it.
        amend(connection, env, version, {"review": WITHDRAWN}, action="flagged", by="user", reason=WITHDRAWN)
    elif version.status == "live" and earlier:
        make_live(
            connection,
            env,
            next((it for it in earlier if it.version == version.parent), earlier[-1]),
            over=version.version,
            action="rolled back",
            by="user",
            reason=WITHDRAWN,
            leaving="rejected",
        )
    else:
        amend(connection, env, version, {"status": "rejected"}, action="rejected", by="user", reason=WITHDRAWN)

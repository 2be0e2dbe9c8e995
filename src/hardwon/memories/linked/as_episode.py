"""Record memories as an episode. Those that name the same task share one, so that it counts once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.memories.linked.dialects import AsEpisode, result_of
from hardwon.records.episodes import EpisodeRecord, Outcome, Served
from hardwon.records.identity import new_id, now
from hardwon.records.limits import MAX_TEXT
from hardwon.records.workflows import Workflow
from hardwon.store.tables import episodes, memories, memory_links, workflows
from hardwon.store.tables.memory_links import Link
from hardwon.workflows import rollbacks

T = TypeVar("T")


def make(connection: Connection, env: AgentEnv, meaning: AsEpisode, link: Link) -> None:
    scope = env.scope(link.user)
    siblings = memory_links.labelled(connection, scope, link.kind, meaning.label) if meaning.label else []
    id = _latest(sibling.record for sibling in siblings) or new_id("epi")
    memory_links.insert(connection, scope, replace(link, record=id, label=meaning.label))
    withdraw(connection, env, link, id)


def withdraw(connection: Connection, env: AgentEnv, link: Link, id: str) -> None:
    """Write the episode anew from the memories that are linked to it now, if any are."""
    scope = env.scope(link.user)
    sources = memories.with_embeddings(
        connection, scope, [it.memory for it in memory_links.to_record(connection, scope, id)]
    )
    old = next(iter(episodes.get_many(connection, scope, [id])), None)
    if old:
        memory_links.delete_episode(connection, scope, id, with_feedback=not sources)
        rollbacks.weigh(connection, env, replace(old, outcome=None, rating=None), old.value)
    if not sources:
        return
    results = [result_of(memory) for memory, _ in sources]
    figures = {
        "satisfaction": _latest(result.satisfaction for result in results),
        "minutes": _latest(result.minutes for result in results),
    }
    satisfaction = figures["satisfaction"]
    followed = _followed(connection, env, results)
    episode = EpisodeRecord(
        id=id,
        task="\n".join(result.text for result in results)[:MAX_TEXT],
        user=link.user,
        session=None,
        ref=results[0].label or sources[0][0].id,
        context=None,
        metadata={"source": "papr"},
        at=results[0].at,
        created_at=old.created_at if old else now(),
        served=Served(),
        workflow=followed.name if followed else None,
        workflow_version=followed.version if followed else None,
        outcome=Outcome(
            success=_latest(result.success for result in results),
            score=None,
            expected=None,
            metadata={name: value for name, value in figures.items() if value is not None},
            share=None,
            at=now(),
        ),
        rating=None if satisfaction is None else (satisfaction - 1) / 4,
    )
    episodes.insert(connection, scope, episode, sources[0][1])
    rollbacks.weigh(connection, env, episode, None)


def _followed(connection: Connection, env: AgentEnv, results: list[AsEpisode]) -> Workflow | None:
    """The version that the client names or, if it names only a workflow, its last one from before the task."""
    scope = env.scope()
    name, label = _latest(it.workflow for it in results), _latest(it.workflow_label for it in results)
    if name is None and label is None:
        return None
    known = workflows.versions(connection, scope, name)
    if label is None:
        fitting = [it for it in known if it.status in ("live", "replaced") and it.created_at <= results[0].at]
    else:
        named = {link.record for link in memory_links.labelled(connection, scope, "workflow", label)}
        fitting = [it for it in known if it.id in named]
    return fitting[-1] if len({it.name for it in fitting}) == 1 else None


def _latest(values: Iterable[T | None]) -> T | None:
    return next((value for value in reversed(list(values)) if value is not None), None)

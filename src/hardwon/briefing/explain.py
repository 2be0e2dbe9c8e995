"""Account for an episode from the references that it keeps."""

import sys
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Material, Request, compose
from hardwon.records.briefing import Briefing, Example, Explanation, Suggestion
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import Scope
from hardwon.store.tables import episodes, lessons, memories, workflows
from hardwon.suggestion.examples import example_of


def explain(env: AgentEnv, scope: Scope, episode: EpisodeRecord) -> Explanation:
    """Whatever has since been deleted, erased or made private is missing from it."""
    served = episode.served
    with env.database.snapshot() as connection:
        versions = workflows.versions(connection, scope, episode.workflow) if episode.workflow else []
        precedents = _examples(connection, env, episode, served.precedents)
        return Explanation(
            episode=episode.id,
            task=episode.task,
            reply=episode.reply,
            served=tuple(lessons.get_many(connection, scope, served.lessons)),
            withheld=tuple(lessons.get_many(connection, scope, served.withheld)),
            left_out=served.left_out,
            memories=tuple(memories.get_many(connection, scope, served.memories)),
            examples=_examples(connection, env, episode, served.examples),
            workflow=next((version for version in versions if version.version == episode.workflow_version), None),
            suggestion=None
            if episode.suggestion is None
            else Suggestion(answer=episode.suggestion, confidence=episode.confidence or 0.0, examples=precedents),
        )


def briefing_again(env: AgentEnv, scope: Scope, episode: EpisodeRecord) -> Briefing:
    why = explain(env, scope, episode)
    request = Request(episode.task, episode.user, episode.context, episode.metadata, max_tokens=sys.maxsize)
    briefing, _ = compose(request, Material(why.served, why.workflow, why.suggestion, why.examples, why.memories))
    return replace(briefing, left_out=episode.served.left_out_count)


def _examples(
    connection: Connection, env: AgentEnv, episode: EpisodeRecord, similarities: Mapping[str, float]
) -> tuple[Example, ...]:
    return tuple(
        example_of(past, similarities[past.id])
        for past in episodes.get_many(connection, env.scope(all_users=True), similarities)
        if past.user in (None, episode.user) or (past.outcome and past.outcome.share == "example")
    )

"""The in-process index of a scope's judged episodes, and how it catches up with the database."""

from collections.abc import Set
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import hashed_words, unpack
from hardwon.records.briefing import Example, Suggestion
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import StoreError
from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding
from hardwon.search.cache import IndexCache
from hardwon.store.queries import judged
from hardwon.store.queries.judged import Judged, News
from hardwon.store.tables import agents, forecasts
from hardwon.store.tables.agents import AgentState
from hardwon.suggestion import Experience, Meanings
from hardwon.suggestion.examples import recall_precedents
from hardwon.suggestion.saving import Saved

_HELD_OUT_BYTES = 2**28
_LARGE = 50
"""From this many episodes on, a scope's forecasts take long enough to make that they are kept in the database."""


def recall(
    env: AgentEnv, task: str, user: str | None, vector: Vectors | None, state: AgentState
) -> tuple[Suggestion | None, list[Example]]:
    with indexes.current(env, EPISODES, user, state) as scopes:
        found = recall_precedents(scopes, task, vector)
        unsaved = [
            (owner, saved)
            for owner, scope in zip((None, user), scopes, strict=False)
            if len(scope) >= _LARGE and (saved := scope.to_save())
        ]
    for owner, saved in unsaved:
        # A briefing does not depend on this: the database may be busy, full or read-only.
        with suppress(StoreError), env.database.write(durable=False, wait=False) as connection:
            if agents.state(connection, env.scope()).epoch == state.epoch:
                forecasts.replace(connection, env.scope(owner), *saved)
    return found


class HeldOut:
    """Recalls as if some episodes had never been, from an index of its own."""

    def __init__(self, ids: Set[str]) -> None:
        self._ids, self._cache = ids, IndexCache(_HELD_OUT_BYTES)

    def recall(
        self, env: AgentEnv, task: str, user: str | None, vector: Vectors | None, state: AgentState
    ) -> tuple[Suggestion | None, list[Example]]:
        with indexes.current(replace(env, cache=self._cache), EPISODES, user, state) as scopes:
            for scope in scopes:
                scope.remove(self._ids)
            return recall_precedents(scopes, task, vector)


def learn_ahead(env: AgentEnv, episode: EpisodeRecord, vector: Vectors | None, state: AgentState) -> None:
    """Index a judged episode that is not yet written. Only for an environment whose cache no other caller reads."""
    vectors = hashed_words([episode.task]) if vector is None else vector[None]
    with indexes.current(env, EPISODES, episode.user, state) as scopes:
        scopes[-1].put([Judged.of(episode, reader=episode.user)], vectors)
        if episode.user is not None and episode.outcome and episode.outcome.share:
            scopes[0].put([Judged.of(episode, reader=None)], vectors)


def _catch_up(index: Experience, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    after: int | None = seen
    was_empty = not index
    while after is not None:
        with env.database.read() as connection:
            news = judged.since(connection, scope, after, with_removals=after == seen and not was_empty)
        if news.removed:
            index.remove(news.removed)
        if news.judged:
            index.put(news.judged, _vectors(env, state, news))
        after = news.resume
    if was_empty and len(index) >= _LARGE:
        with env.database.read() as connection:
            saved = forecasts.get(connection, scope)
        if saved:
            index.restore(Saved(*saved))


class _Task(NamedTuple):
    text: str


def _vectors(env: AgentEnv, state: AgentState, news: News) -> Vectors:
    if env.encoder is None:
        return hashed_words([item.task for item in news.judged])
    if state.embedder and set(news.embedders) == {state.embedder}:
        vectors = unpack(Embedding(state.embedder, b"".join(filter(None, news.vectors))))
        # An imported row may hold several passages, or none.
        if len(vectors) == len(news.judged) and None not in news.vectors:
            return vectors
    found = [
        (_Task(item.task), Embedding(embedder, data) if embedder and data else None)
        for item, embedder, data in zip(news.judged, news.embedders, news.vectors, strict=True)
    ]
    return np.array(indexes.stored_vectors(env, state, found))


def _create(env: AgentEnv) -> Experience:
    return Experience(Meanings(env.encoder.encode if env.encoder else hashed_words))


EPISODES = indexes.Kind("episodes", "episodes", _create, _catch_up)

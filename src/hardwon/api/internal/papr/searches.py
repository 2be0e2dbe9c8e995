"""Searches, and feedback on them. A search that gets a verdict or words becomes an episode, and learns from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hardwon import loop
from hardwon.agent_env import AgentEnv
from hardwon.api.internal.papr.matching import Matching
from hardwon.api.internal.papr.reach import Reach
from hardwon.embedding.packing import pack
from hardwon.feedback.given import Given
from hardwon.memories.search import rank
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, Served
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.memories import Memory
from hardwon.records.papr import Feedback, Search
from hardwon.records.secrets import mask
from hardwon.store.tables import episodes, papr


class Searches(Reach):
    def run(
        self, query: str, user: str | None, metadata: Mapping[str, Any], limit: int
    ) -> tuple[str, list[tuple[Memory, float]]]:
        """The search's id, and what it found. It is kept for feedback, unless the key only reads."""
        env, user = self._env, self._access.user(user)
        ranked = rank(env, env.scope(user), query, [Matching(metadata=metadata)], limit=limit, own_only=True)
        search = Search(id=new_id("sea"), user=user, query=mask(inputs.query(query)), at=now())
        if self._access.has("agent"):
            with env.database.write(durable=False) as connection:
                papr.insert_search(connection, env.scope(), search)
        return search.id, ranked

    def give_feedback(
        self,
        id: str,
        user: str | None,
        details: dict[str, Any],
        words: str | None,
        verdict: float | None,
        *,
        corrects: bool,
    ) -> str:
        """Returns the feedback's id."""
        env = self._env
        with env.database.write() as connection:
            search = papr.get_search(connection, self.scope, inputs.name(id, "search_id"))
            if search is None or (user and search.user not in (None, user)):
                raise NotFoundError(f"There is no search {id!r}. Searches are kept for 30 days.")
            # What a user says about an agent-wide search is still that user's.
            search = replace(search, user=user or search.user)
            given = Feedback(id=new_id("fbk"), user=search.user, search=search.id, details=details, at=now())
            papr.insert_feedback(connection, env.scope(), given)
        if words is not None or verdict is not None:
            said = Given(words, verdict, None, None, is_correction=corrects)
            loop.feedback(env, env.scope(search.user), _episode_of(env, search), said)
        return given.id

    def feedback(self, id: str) -> Feedback:
        with self._env.database.read() as connection:
            found = papr.get_feedback(connection, self.scope, inputs.name(id, "id"))
        if found is None:
            raise NotFoundError(f"There is no feedback {id!r}.")
        return found


def _episode_of(env: AgentEnv, search: Search) -> str:
    """One for a search and a user, however much feedback follows."""
    scope, embedding = env.scope(search.user), pack(env.encoder, env.embed(search.query))
    with env.database.write() as connection:
        for episode in episodes.page(connection, scope, after=None, ref=search.id):
            if episode.user == search.user:
                return episode.id
        episode = EpisodeRecord(
            id=new_id("epi"),
            task=search.query,
            user=search.user,
            session=None,
            ref=search.id,
            context=None,
            metadata={"source": "papr"},
            at=search.at,
            created_at=now(),
            served=Served(),
        )
        episodes.insert(connection, scope, episode, embedding)
    return episode.id

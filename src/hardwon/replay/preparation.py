"""What the kinds of replay share: finding what earlier runs learned, embedding ahead, and beginning an episode."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from hashlib import blake2b

from hardwon import drafts, loop
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request
from hardwon.embedding.embedder import Vectors
from hardwon.records.episodes import BROKE, REPLAYED, EpisodeRecord
from hardwon.store.tables import episodes

_FIRST_BATCH = 64
_LONGEST_BATCH = 512


def fingerprints(contents: Iterable[object]) -> list[str]:
    """A name made of an item's content and how many like it came before, so not of its file or its place there."""
    copies: Counter[bytes] = Counter()
    names = []
    for content in contents:
        digest = blake2b(json.dumps(content, default=str).encode()).digest()
        copies[digest] += 1
        names.append(blake2b(b"%b%d" % (digest, copies[digest]), digest_size=12).hexdigest())
    return names


def replayed_before(env: AgentEnv, names: Sequence[str]) -> Iterator[tuple[str, EpisodeRecord]]:
    wanted, everyone = set(names), env.scope(all_users=True)
    for episode in env.paged(lambda connection, after: episodes.page(connection, everyone, after=after)):
        if isinstance(name := episode.metadata.get(REPLAYED), str) and name in wanted:
            yield name, episode


def vectors_of(env: AgentEnv, texts: Sequence[str]) -> Iterator[Vectors | None]:
    """One for each text. The next batch is embedded on another core while the caller works through this one."""
    if env.encoder is None or not texts:
        yield from [None] * len(texts)
        return
    ready = env.encoder.encode(texts[:_FIRST_BATCH])
    with ThreadPoolExecutor(1) as pool:
        start = len(ready)
        while start < len(texts):
            # Longer batches waste less on padding, but the caller should not have to wait for one.
            end = start + min(start, _LONGEST_BATCH)
            coming = pool.submit(env.encoder.encode, texts[start:end])
            yield from ready
            ready, start = coming.result(), end
    yield from ready


def unbriefed(
    env: AgentEnv,
    request: Request,
    reply: str | None,
    *,
    ref: str | None,
    at: datetime | None,
    vector: Vectors | None = None,
) -> loop.Opening:
    """Begin the episode of a reply that was given without us, and note which lessons that reply breaks."""
    opening = loop.prepare(env, request, ref=ref, at=at, vector=vector)
    episode = opening.episode
    if reply and (broken := drafts.violations(drafts.checked_lessons(env, episode, opening.vector), reply)):
        # Kept now, since a later check would hold the reply to the lessons that it taught.
        episode = replace(episode, metadata={**episode.metadata, BROKE: sorted({it.lesson.id for it in broken})})
    # The logged agent never read this briefing, so its lessons and workflow earn no credit or blame for the reply.
    served = replace(episode.served, lessons={}, withheld={})
    return replace(opening, episode=replace(episode, served=served, workflow=None, workflow_version=None))

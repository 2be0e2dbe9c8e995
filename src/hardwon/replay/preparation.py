"""What the two kinds of replay share: finding what earlier runs learned, and embedding ahead."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.records.episodes import REPLAYED, EpisodeRecord
from hardwon.store.tables import episodes

_FIRST_BATCH = 64
_LONGEST_BATCH = 512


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

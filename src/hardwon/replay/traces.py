"""What the two kinds of replay share: finding what earlier runs learned, and embedding ahead."""

from collections.abc import Iterator, Sequence

from hardwon.learning.space import Space
from hardwon.recall.embedder import Vectors
from hardwon.records.episodes import EpisodeRecord
from hardwon.store import episodes

MARK = "replay"
"""The metadata key of a replayed episode's fingerprint. It is erased and exported with the episode."""
_TEXTS_AHEAD = 1_024


def replayed_before(space: Space, names: Sequence[str]) -> Iterator[tuple[str, EpisodeRecord]]:
    wanted, everyone = set(names), space.scope(all_users=True)
    for episode in space.paged(lambda connection, after: episodes.page(connection, everyone, after=after)):
        if isinstance(name := episode.metadata.get(MARK), str) and name in wanted:
            yield name, episode


def vectors_of(space: Space, texts: Sequence[str]) -> Iterator[Vectors | None]:
    """One for each text. Embedding many at a time is several times quicker than one by one."""
    for start in range(0, len(texts), _TEXTS_AHEAD):
        batch = texts[start : start + _TEXTS_AHEAD]
        yield from [None] * len(batch) if space.encoder is None else space.encoder.encode(batch)

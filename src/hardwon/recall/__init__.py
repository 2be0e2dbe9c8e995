"""The embedder, the in-process indexes and ranking."""

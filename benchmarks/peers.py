"""mem0 and Chroma, filled with given vectors and ready to search. They come from the `bench` dependency group."""

import os
from collections.abc import Callable, Sequence, Sized
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Embed = Callable[[str], NDArray[np.float32]]
Search = Callable[[str], Sized]

_CHROMA_BATCH = 5_000


def keep_local(folder: Path) -> None:
    """Turn the peers' telemetry off and keep their files in a folder, in this process and its children."""
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder / "mem0"), ANONYMIZED_TELEMETRY="False")


class _Mem0Embedder:
    def __init__(self, embed: Embed) -> None:
        self._embed = embed

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        vector: list[float] = self._embed(text).tolist()
        return vector


def mem0_search(folder: Path, texts: Sequence[str], embed: Embed, *, user: str, limit: int) -> Search:
    """On local Qdrant, its default store, with `infer` off so that no model is called."""
    qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": len(embed(texts[0]))}
    memory = import_module("mem0").Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "history_db_path": ":memory:",
            # mem0 builds both clients at once. Neither is ever called.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "embedder": {"provider": "openai", "config": {"api_key": "unused"}},
        }
    )
    memory.embedding_model = _Mem0Embedder(embed)
    memory.add([{"role": "user", "content": text} for text in texts], user_id=user, infer=False)
    return lambda query: memory.search(query, filters={"user_id": user}, top_k=limit, threshold=0)["results"]


def chroma_search(folder: Path, texts: Sequence[str], embed: Embed, *, user: str, limit: int) -> Search:
    chromadb = import_module("chromadb")
    client = chromadb.PersistentClient(str(folder / "chroma"), chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("memories", embedding_function=None, metadata={"hnsw:space": "cosine"})
    for start in range(0, len(texts), _CHROMA_BATCH):
        batch = list(texts[start : start + _CHROMA_BATCH])
        collection.add(
            ids=[str(start + offset) for offset in range(len(batch))],
            documents=batch,
            embeddings=[embed(text) for text in batch],
            metadatas=[{"user": user}] * len(batch),
        )
    return lambda query: collection.query([embed(query)], n_results=limit, where={"user": user})["ids"][0]

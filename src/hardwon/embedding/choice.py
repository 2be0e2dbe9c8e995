"""Turn the setting that names an embedder into the object that calls it."""

import os
from concurrent.futures import ThreadPoolExecutor

from hardwon.embedding.embedder import DEFAULT_EMBEDDER, Embedder, Encoder
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.records import inputs
from hardwon.records.errors import InputError


def load_meanwhile(embedder: str) -> None:
    """For a short process: the model loads on another core while the rest is imported. A failure shows at its use."""
    # The thread is waited for at exit, so it must not download.
    if (encoder := encoder_of(embedder)) and isinstance(encoder.embedder, OnnxEmbedder) and encoder.embedder.is_here:
        ThreadPoolExecutor(1).submit(encoder.embedder.split, "")


def encoder_of(embedder: object) -> Encoder | None:
    if embedder == "default":
        embedder = os.environ.get("HARDWON_EMBEDDER") or DEFAULT_EMBEDDER
    if embedder is None or embedder == "none":
        return None
    if isinstance(embedder, str | os.PathLike):
        return Encoder(OnnxEmbedder(embedder))
    if not isinstance(embedder, Embedder):
        raise InputError("An embedder needs a `name` and a method `embed(texts)` that returns a vector for each text.")
    inputs.name(embedder.name, "The embedder's name")
    return Encoder(embedder)

"""Turn the settings that name a language model and an embedder into the objects that call them."""

import os
from typing import TYPE_CHECKING

from hardwon.embedding.embedder import DEFAULT_EMBEDDER, Embedder, Encoder
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.errors import InputError

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def model_of(model: "str | Model | LanguageModel | None", base_url: str | None) -> LanguageModel | None:
    if model is not None and not isinstance(model, LanguageModel):
        return LanguageModel(model, base_url=base_url)
    if base_url is not None:
        raise InputError("base_url needs a model's name: the one that the server should use.")
    return model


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

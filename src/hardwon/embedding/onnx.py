"""The local embedder: a sentence-embedding model run by onnxruntime."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hardwon.embedding.coalescing import Coalescer
from hardwon.embedding.embedder import DEFAULT_EMBEDDER, Vectors
from hardwon.embedding.sessions import Session, loaded_once
from hardwon.records.errors import EmbedderError

_MAX_TOKENS = 256
_TOKENS_PER_BATCH = 512
_TOKENS_PER_CALL = 12
"""A call costs about as much as this many tokens do."""


class OnnxEmbedder:
    """A mean-pooled model with `onnx/model.onnx` and `tokenizer.json`, from Hugging Face by name or from a folder.

    Nothing is downloaded or loaded until the first text is embedded. A folder is known by its own name, without the
    path, and so is a repository without its owner: a copy of a model can stand in for the download.
    """

    def __init__(self, source: str | os.PathLike[str] = DEFAULT_EMBEDDER) -> None:
        self._source = os.fspath(source)
        self.name = Path(self._source).absolute().name

    def embed(self, texts: Sequence[str]) -> Vectors:
        model = _load(self._source)
        # A batch costs much less a text, and a server's threads mostly come with one each.
        return model.embed_one(texts[0])[None] if len(texts) == 1 else model.embed(texts)


class _Model:
    def __init__(self, weights: Path, vocabulary: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        self._session = Session(weights, {})
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self.embed_one: Coalescer[str, Vectors] = Coalescer(self.embed)

    def embed(self, texts: Sequence[str]) -> Vectors:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        parts = [self._run(batch) for batch in _batches([tokens[index] for index in order])]
        return np.concatenate(parts)[np.argsort(order)]

    def _run(self, batch: Sequence[list[int]]) -> Vectors:
        ids = np.zeros((len(batch), len(batch[-1])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run({name: feed[name] for name in self._session.inputs})[0]
        weights = (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32)
        pooled: Vectors = np.matmul(weights[:, None, :], hidden)[:, 0]
        return pooled


def _batches(shortest_first: Sequence[list[int]]) -> Iterator[Sequence[list[int]]]:
    """Cut into batches that stay in the processor's cache, and where padding would cost more than another call."""
    start = 0
    for end, tokens in enumerate(shortest_first):
        padding = (end - start) * (len(tokens) - len(shortest_first[end - 1]))
        if end > start and ((end + 1 - start) * len(tokens) > _TOKENS_PER_BATCH or padding > _TOKENS_PER_CALL):
            yield shortest_first[start:end]
            start = end
    yield shortest_first[start:]


@loaded_once
def _load(source: str) -> _Model:
    folder = Path(source).expanduser()
    if not folder.is_dir():
        return _Model(_download(source, "onnx/model.onnx"), _download(source, "tokenizer.json"))
    weights = next((path for path in (folder / "onnx/model.onnx", folder / "model.onnx") if path.is_file()), None)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise EmbedderError(f"The embedder folder {folder} must hold onnx/model.onnx and tokenizer.json.")
    return _Model(weights, folder / "tokenizer.json")


def _download(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # The cache comes first, so that nothing leaves the machine after the first run.
        cached = try_to_load_from_cache(repository, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))
    except Exception as error:
        raise EmbedderError(
            f"The embedder {repository!r} is not a folder, and its {name} could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the connection, or copy onnx/model.onnx and tokenizer.json "
            f"into a folder named {Path(repository).name} and set HARDWON_EMBEDDER to that folder."
        ) from error

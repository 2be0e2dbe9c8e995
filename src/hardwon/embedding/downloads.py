"""Find a local model's files: in the user's own folder, in Hugging Face's cache, or by one download."""

import os
from dataclasses import dataclass
from pathlib import Path

from hardwon.records.errors import LocalModelError

EIGHT_BIT, FULL_PRECISION = "onnx/model_quantized.onnx", "onnx/model.onnx"


@dataclass(frozen=True, slots=True)
class Download:
    repository: str
    revision: str
    """A commit, since vectors and adapters fit only the weights that they came from."""

    def file(self, *names: str) -> Path:
        """The first of them, or another if only that is here."""
        # What is here comes first, so that nothing leaves the machine after the first run.
        if found := self.here(*names):
            return found
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, names[0], revision=self.revision))
        except Exception as error:
            raise LocalModelError(
                f"{names[0]} of the model {self.repository} could not be downloaded from Hugging Face "
                f"({type(error).__name__}). Check the connection, or copy the model's files to "
                f"FOLDER/{Path(self.repository).name} and set HARDWON_MODELS to that FOLDER."
            ) from error

    def here(self, *names: str) -> Path | None:
        folder = Path(self.repository).name
        if copies := os.environ.get("HARDWON_MODELS"):
            if not (found := first_file(copy := Path(copies).expanduser() / folder, *names)):
                raise LocalModelError(
                    f"HARDWON_MODELS is set, but {copy / names[0]} is missing. Copy it from {self.repository}."
                )
            return found
        # A copy of the embedder is a copy of the model that the reader adapts.
        embedder = Path(os.environ.get("HARDWON_EMBEDDER", "")).expanduser()
        own = first_file(embedder, *names) if embedder.name == folder else None
        return own or first_file(cached_folder(self.repository) / "snapshots" / self.revision, *names)


MINILM = Download("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
"""The default embedder, which the reader adapts."""


def cached_folder(repository: str) -> Path:
    """By the cache's documented layout. The hub's client would find it too, but takes a tenth of a second to import."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(os.path.expandvars(cache)).expanduser() / f"models--{repository.replace('/', '--')}"


def first_file(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)

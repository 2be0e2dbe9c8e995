"""Find a local model's files: in the user's own folder, in Hugging Face's cache, or by one download."""

import os
from dataclasses import dataclass
from pathlib import Path

from hardwon.records.errors import LocalModelError


@dataclass(frozen=True, slots=True)
class Download:
    repository: str
    revision: str
    """Pinned, since an adapter fits only the weights that it was trained on."""

    def is_here(self, name: str) -> bool:
        return self._local(name) is not None

    def file(self, name: str) -> Path:
        # What is here comes first, so that nothing leaves the machine after the first run.
        if found := self._local(name):
            return found
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:
            raise LocalModelError(
                f"{name} of the model {self.repository} could not be downloaded from Hugging Face "
                f"({type(error).__name__}). Check the connection, or copy the model's files to "
                f"FOLDER/{Path(self.repository).name} and set HARDWON_MODELS to that FOLDER."
            ) from error

    def _local(self, name: str) -> Path | None:
        folder = Path(self.repository).name
        if copies := os.environ.get("HARDWON_MODELS"):
            if not (copy := Path(copies).expanduser() / folder / name).is_file():
                raise LocalModelError(f"HARDWON_MODELS is set, but {copy} is missing. Copy it from {self.repository}.")
            return copy
        # A copy of the embedder is a copy of the model that the reader adapts.
        embedder = Path(os.environ.get("HARDWON_EMBEDDER", "")).expanduser()
        if embedder.name == folder and (embedder / name).is_file():
            return embedder / name
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

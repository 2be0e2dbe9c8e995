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

    def file(self, name: str) -> Path:
        folder = Path(self.repository).name
        if copies := os.environ.get("HARDWON_MODELS"):
            if not (copy := Path(copies).expanduser() / folder / name).is_file():
                raise LocalModelError(f"HARDWON_MODELS is set, but {copy} is missing. Copy it from {self.repository}.")
            return copy
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            # The cache comes first, so that nothing leaves the machine after the first run.
            cached = try_to_load_from_cache(self.repository, name, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:
            raise LocalModelError(
                f"{name} of the model {self.repository} could not be downloaded from Hugging Face "
                f"({type(error).__name__}). Check the connection, or copy the model's files to FOLDER/{folder} and "
                "set HARDWON_MODELS to that FOLDER."
            ) from error

"""The log of what went wrong in a hook, which the doctor shows."""

import os
from contextlib import suppress

from hardwon.integrations.coding_agents.journal import append
from hardwon.integrations.coding_agents.places import data_path, private_folder

FAILURES = "failures.jsonl"
_MAX_LOG = 200_000


def log_failure(during: str, error: Exception) -> None:
    from hardwon.records.secrets import mask

    with suppress(OSError):
        private_folder()
        if os.path.exists(log := data_path(FAILURES)) and os.path.getsize(log) > _MAX_LOG:
            os.remove(log)
        append(log, {"event": during, "error": mask(f"{type(error).__name__}: {error}"[:500])})

"""The errors that hardwon raises on purpose."""


class HardwonError(Exception):
    """The base of every error raised on purpose. Its message names the cause and what to do next."""


class InputError(HardwonError, ValueError):
    """An argument or a file cannot be used as it is. Nothing was written."""


class NotFoundError(HardwonError, LookupError):
    """No record has this id in the caller's scope."""


class ConflictError(HardwonError):
    """The record has changed in a way that rules this call out. Nothing was written."""


class NotAllowedError(HardwonError):
    """The caller can see the record but may not change it."""


class StoreError(HardwonError):
    """The database cannot be opened, read or written."""


class EmbedderError(HardwonError):
    """The embedder cannot be loaded, or failed."""


class EmbedderChangedError(EmbedderError):
    """The stored vectors come from another embedder."""


class LocalModelError(EmbedderError):
    """The model that reads messages, or the one that relates rules, cannot be downloaded or loaded."""


class ModelError(HardwonError):
    """The language model cannot be reached, or gave no usable answer."""


class SandboxError(HardwonError):
    """There is no working sandbox, so no code was run."""


class MissingExtraError(HardwonError, ImportError):
    """A feature needs libraries that are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f'{feature} needs the "{extra}" extra. In a clone of hardwon, run: pip install ".[{extra}]"')


class DatabaseOnlyError(HardwonError, AttributeError):
    """The runtime, a ready agent or an integration was given a server's client."""

    def __init__(self) -> None:
        super().__init__(
            "This needs the database itself, not a server's URL. Give Hardwon its file or postgresql:// URL."
        )


class BudgetSpentError(HardwonError):
    """The budget allows no more runs. A proposer may catch it, and return the best that it has."""

    def __init__(
        self, message: str = "The budget is spent. Run it again to resume: finished runs are not paid for twice."
    ) -> None:
        super().__init__(message)

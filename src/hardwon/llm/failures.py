"""Turn a provider's exception into a ModelError that says what to do, and holds no key."""

import os
import re

from hardwon.records.errors import ModelError
from hardwon.records.secrets import mask

SERVER_KEY_VARIABLE = "HARDWON_MODEL_API_KEY"
MAX_DETAIL = 400

_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_SECRET_SHAPE = re.compile(r"\b(?:sk-|AIza|Bearer )[\w*.-]{8,}|(?<=://)[^/@\s]{1,200}(?=@)")
_ASKS_FOR_VARIABLE = re.compile(r"[Ss]et the `(\w+)` environment variable")


def model_error(error: BaseException, name: str = "the model", *, key_variable: str | None = None) -> ModelError:
    """Explain why a call to the model called `name` failed. `LanguageModel.error` fills in both names."""
    if isinstance(error, ModelError):
        return error
    if isinstance(error, BaseExceptionGroup):
        return model_error(error.exceptions[-1], name, key_variable=key_variable)
    if missing := _ASKS_FOR_VARIABLE.search(str(error)):
        return ModelError(f"Cannot use {name}: set the {missing[1]} environment variable.")
    cause, advice = _diagnose(error, key_variable)
    detail = safe_excerpt(_detail(error)).rstrip(".")
    return ModelError(f"The call to {name} {cause}{f' ({detail})' if detail else ''}. {advice}".strip())


def safe_excerpt(text: str) -> str:
    """One short line of a server's words, without control characters or anything that looks like a key."""
    for variable, value in os.environ.items():
        if _SECRET_VARIABLE.search(variable) and len(secret := value.strip()) >= 6:
            text = text.replace(secret, "***")
    text = mask(_SECRET_SHAPE.sub("***", text[: 4 * MAX_DETAIL]))
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return line if len(line) <= MAX_DETAIL else f"{line[:MAX_DETAIL]}…"


def _diagnose(error: BaseException, key_variable: str | None) -> tuple[str, str]:
    from pydantic_ai import exceptions as raised

    key = f"the key in {key_variable}" if key_variable else "the API key"
    slow = (raised.ModelRequestTimeout, raised.ModelTimeoutError, TimeoutError)
    kinds: list[tuple[type[BaseException] | tuple[type[BaseException], ...], str, str]] = [
        (slow, "timed out", "Try again, or allow it a longer timeout."),
        (raised.ModelConnectionError, "could not connect", "Check the address, and that the server is running."),
        (raised.ModelAuthenticationError, "was not authorised", f"Check {key}."),
        (raised.ModelQuotaExceededError, "is over the account's quota", "Check the plan and its billing."),
        (raised.ModelRateLimitError, "was rate limited", "Wait, or make fewer calls at once."),
        (raised.ModelContextWindowExceededError, "was too long", "Send less, or use a model with a longer context."),
        (raised.ModelNotFoundError, "found no such model", "Check the model's name and the server's address."),
        ((raised.ModelServerError, raised.ModelUnavailableError), "failed on the server", "Try again later."),
        (raised.UnexpectedModelBehavior, "gave no usable answer", "Try again, or use another model."),
        (ImportError, "needs a library that is not installed", ""),
    ]
    return next(((cause, advice) for kind, cause, advice in kinds if isinstance(error, kind)), ("failed", ""))


def _detail(error: BaseException) -> str:
    from pydantic_ai.exceptions import AgentRunError, ModelHTTPError, UserError

    if isinstance(error, ModelHTTPError):
        body = error.body
        while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
            body = inner
        return f"HTTP {error.status_code}: {body}" if body else f"HTTP {error.status_code}"
    if isinstance(error, AgentRunError | UserError):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__

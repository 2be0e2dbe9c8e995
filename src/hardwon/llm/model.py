"""The handle on a language model: which one, where, and how long to wait for it."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from hardwon.llm.answers import Answer
from hardwon.llm.failures import SERVER_KEY_VARIABLE, model_error, safe_excerpt
from hardwon.llm.loop import run_blocking
from hardwon.records.errors import InputError, ModelError

if TYPE_CHECKING:
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

T = TypeVar("T")

HTTP_RETRIES = 2
_SCHEMES = ("http://", "https://")


class LanguageModel:
    """A Pydantic AI model or its name, or an OpenAI-compatible chat server. Safe to share between threads.

    Nothing is loaded or checked with the provider until the first call. `timeout` is the most that one request may
    take, in seconds, with its retries after a 429 or 5xx.
    """

    def __init__(self, model: str | Model, *, base_url: str | None = None, timeout: float = 30) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        if isinstance(model, str):
            model, base_url = _name_and_server(model.strip(), base_url)
            self.name = model
        else:
            self.name = _name_of_instance(model, base_url)
        self.base_url = base_url
        self.timeout = timeout
        self._model = model
        # By process id: a forked child must not share its parent's connections.
        self._resolved: dict[int, Model] = {}

    def __repr__(self) -> str:
        return f"LanguageModel({self._label!r})"

    def resolve(self) -> Model:
        """The Pydantic AI model. Use it under `run_blocking`, whose loop owns its connections, with `settings()`."""
        if (process := os.getpid()) not in self._resolved:
            from hardwon.llm.providers import connect

            try:
                self._resolved.setdefault(process, connect(self._model, self.base_url))
            except ModelError:
                raise
            except Exception as error:
                raise self.error(error) from error
        return self._resolved[process]

    def settings(
        self, *, max_tokens: int | None = None, temperature: float | None = None, seed: int | None = None
    ) -> ModelSettings:
        """The settings that bound a request's time and retries, alike for every provider."""
        settings: ModelSettings = {"request_timeout": self.timeout, "max_retries": HTTP_RETRIES}
        if max_tokens is not None:
            settings["max_tokens"] = max_tokens
        if temperature is not None:
            settings["temperature"] = temperature
        if seed is not None:
            settings["seed"] = seed
        return settings

    def error(self, error: BaseException) -> ModelError:
        """The ModelError for an exception that a request to this model raised."""
        provider = getattr(self._resolved.get(os.getpid()), "provider", None)
        variables = (SERVER_KEY_VARIABLE,) if self.base_url else getattr(provider, "credential_env_vars", ())
        return model_error(error, self._label, key_variable=" or ".join(variables) or None)

    def ask(
        self,
        prompt: str,
        *,
        instructions: str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
    ) -> Answer[str]:
        """Get a reply in text. One that reaches `max_tokens` is returned, marked as truncated."""
        return self.extract(
            prompt, str, instructions=instructions, max_tokens=max_tokens, temperature=temperature, seed=seed
        )

    def extract(
        self,
        prompt: str,
        output: type[T],
        *,
        instructions: str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
    ) -> Answer[T]:
        """Get a value of any type that Pydantic can validate. An unusable answer is asked for once more."""
        from hardwon.llm.exchange import exchange

        model = self.resolve()
        settings = self.settings(max_tokens=max_tokens, temperature=temperature, seed=seed)
        try:
            return run_blocking(exchange(model, self._label, prompt, output, instructions, settings))
        except ModelError:
            raise
        except Exception as error:
            raise self.error(error) from error

    @property
    def _label(self) -> str:
        return safe_excerpt(f"{self.name} at {self.base_url}" if self.base_url else self.name)


def _name_and_server(name: str, base_url: str | None) -> tuple[str, str | None]:
    if name.lower().startswith(_SCHEMES):
        if base_url is not None:
            raise InputError("The model's name is a URL and base_url is set too. Give the server's address once.")
        name, base_url = "", name
    if base_url is None:
        if not name:
            raise InputError("The model's name is empty. Give one such as \"openai:gpt-5-mini\", or a server's URL.")
        return name, None
    if not is_web_address(base_url):
        raise InputError(f"{safe_excerpt(str(base_url))!r} is not a server's address, like http://localhost:8080/v1.")
    # A server with one model loaded answers to any name.
    return name.removeprefix("openai:").removeprefix("openai-chat:") or "default", base_url


def is_web_address(url: object) -> bool:
    if not isinstance(url, str) or not url.lower().startswith(_SCHEMES):
        return False
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _name_of_instance(model: object, base_url: str | None) -> str:
    from pydantic_ai.models import Model

    if not isinstance(model, Model):
        raise InputError(f"model must be a name, a URL or a Pydantic AI model, not {type(model).__name__}.")
    if base_url is not None:
        raise InputError("base_url goes with a model's name. A model object already knows its server.")
    return model.model_name

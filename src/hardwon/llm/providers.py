"""Build the Pydantic AI model for a name or a server."""

import os
import re
import warnings
from typing import Any

import pydantic_ai
from pydantic_ai.models import Model, infer_model

from hardwon.llm.failures import SERVER_KEY_VARIABLE, safe_excerpt
from hardwon.records.errors import MissingExtraError, ModelError

_OPENAI_FAMILY = re.compile(r"gpt-\d|o\d")
_EXTRAS = {"openai": "openai", "tiktoken": "openai", "anthropic": "anthropic", "google": "google"}
"""By the library that is missing. Many providers are reached through OpenAI's."""


class MissingProviderError(MissingExtraError, ModelError):
    """A ModelError too, so that what carries on without a model still does."""


def connect(model: str | Model, base_url: str | None) -> Model:
    # The banner also starts a daily version check over the network.
    pydantic_ai.BANNER_ENABLED = False
    # A temperature is only a hint here, and a user can do nothing about a model that takes none.
    warnings.filterwarnings("ignore", message="Sampling parameters", module="pydantic_ai")
    if not isinstance(model, str):
        return model
    try:
        return _named(model, base_url)
    except ImportError as error:
        # Pydantic AI raises its own ImportError from the one that names the library.
        missing = getattr(error.__cause__, "name", None) or error.name or ""
        if extra := _EXTRAS.get(missing.partition(".")[0]):
            raise MissingProviderError(f"The model {safe_excerpt(model)}", extra) from error
        raise


def _named(model: str, base_url: str | None) -> Model:
    if base_url is not None:
        return _compatible_server(model, base_url)
    if model.startswith("openai") and os.environ.get("OPENAI_API_KEY") == "":
        raise ModelError(f"Cannot use {model}: set the OPENAI_API_KEY environment variable, which is empty.")
    try:
        return infer_model(model)
    except pydantic_ai.UserError as error:
        if not str(error).startswith("Unknown model"):
            raise
        raise ModelError(
            f"{safe_excerpt(str(error)).rstrip('.')} (name the provider too, as in openai:gpt-5-mini, "
            "or give the base URL of an OpenAI-compatible server)."
        ) from error


def _compatible_server(name: str, base_url: str) -> Model:
    from openai import AsyncOpenAI, Omit
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # Left to itself, the client would send this server the user's OpenAI key and account ids.
    no_account: dict[str, Any] = {"OpenAI-Organization": Omit(), "OpenAI-Project": Omit()}
    key = os.environ.get(SERVER_KEY_VARIABLE, "").strip() or "none"
    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=base_url, api_key=key, default_headers=no_account))
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        # Local servers enforce a schema without showing it to the model, and some ignore it.
        native_output_requires_schema_in_instructions=True,
        openai_chat_supports_multiple_system_messages=False,
        # OpenAI's own models, behind a gateway, need the newer field; some local servers know only max_tokens.
        openai_chat_supports_max_completion_tokens=bool(_OPENAI_FAMILY.match(name)),
    )
    return OpenAIChatModel(name, provider=provider, profile=profile)

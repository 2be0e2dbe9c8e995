"""Turn the settings that name a language model into the object that calls it."""

from typing import TYPE_CHECKING

from hardwon.llm import LanguageModel
from hardwon.records.errors import InputError

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def model_of(model: "str | Model | LanguageModel | None", base_url: str | None) -> LanguageModel | None:
    if model is not None and not isinstance(model, LanguageModel):
        return LanguageModel(model, base_url=base_url)
    if base_url is not None:
        raise InputError("base_url needs a model's name: the one that the server should use.")
    return model

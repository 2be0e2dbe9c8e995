"""Ask a model one question, and once more if its answer cannot be used."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar, cast

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from hardwon.llm.answers import Answer, UnusableAnswerError
from hardwon.llm.failures import safe_excerpt
from hardwon.llm.parsing import Shape, UnreadableError

T = TypeVar("T")

TRIES = 2
MAX_ECHO = 2_000
"""How many characters of a bad answer the model is shown on its second try."""


async def exchange(
    model: Model, name: str, prompt: str, output: type[T], instructions: str | None, settings: ModelSettings
) -> Answer[T]:
    shape = None if output is str else _shape_of(cast(Any, output))
    parameters = _parameters(model, shape)
    messages: list[ModelMessage] = [ModelRequest.user_text_prompt(prompt, instructions=instructions)]
    responses: list[ModelResponse] = []
    while True:
        response = await model_request(model, messages, model_settings=settings, model_request_parameters=parameters)
        responses.append(response)
        truncated = response.finish_reason == "length"
        try:
            text = _text_of(response)
            value = cast(T, shape.read(text) if shape else text)
            return replace(_totals(value, responses), truncated=truncated)
        except UnreadableError as unreadable:
            problem = "was cut off at the token limit" if truncated else safe_excerpt(str(unreadable))
        # The same limit or filter would stop a second answer too.
        if len(responses) == TRIES or response.finish_reason in ("length", "content_filter"):
            raise UnusableAnswerError(f"The answer from {name} {problem}.", _totals(None, responses))
        if shape and (said := response.text) and said.strip():
            again = f"That answer {problem}. Answer again with only the JSON object."
            messages = [
                *messages,
                ModelResponse(parts=[TextPart(said[:MAX_ECHO])]),
                ModelRequest.user_text_prompt(again, instructions=instructions),
            ]


@lru_cache(maxsize=64)
def _shape_of(output: type[Any]) -> Shape[Any]:
    return Shape(output)


def _parameters(model: Model, shape: Shape[Any] | None) -> ModelRequestParameters:
    """Have the provider enforce the schema where it can, and otherwise show it in the prompt. Neither needs tools."""
    if shape is None:
        return ModelRequestParameters()
    choices = model.models if isinstance(model, FallbackModel) else [model]
    enforced = all(choice.profile.get("supports_json_schema_output") for choice in choices)
    title = re.sub(r"[^A-Za-z0-9_-]", "", shape.schema.get("title", ""))[:64] or "Response"
    return ModelRequestParameters(
        output_mode="native" if enforced else "prompted", output_object=OutputObjectDefinition(shape.schema, name=title)
    )


def _text_of(response: ModelResponse) -> str:
    if response.finish_reason == "content_filter":
        raise UnreadableError("was a refusal, or was stopped by the provider's content filter")
    if response.tool_calls:
        return response.tool_calls[0].args_as_json_str()
    if not response.text or not response.text.strip():
        raise UnreadableError("was empty")
    return response.text


def _totals(value: T, responses: Sequence[ModelResponse]) -> Answer[T]:
    try:
        cost = float(sum(response.cost().total_price for response in responses))
    except (LookupError, ValueError):
        cost = None
    return Answer(
        value,
        input_tokens=sum(response.usage.input_tokens for response in responses),
        output_tokens=sum(response.usage.output_tokens for response in responses),
        cost=cost,
    )

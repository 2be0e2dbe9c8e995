"""Make one bounded request to a model."""

import json
from collections.abc import Sequence
from contextlib import suppress

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelRequestTimeout, ModelTimeoutError
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from hardwon.llm import LanguageModel, run_blocking
from hardwon.runtime.progress import Progress, Situation, Stop
from hardwon.runtime.tracing import span

_BYTES_PER_TOKEN = 3
"""Fewer than usual, so that the estimate of a prompt errs high."""


def request(
    model: LanguageModel,
    situation: Situation,
    messages: Sequence[ModelMessage],
    parameters: ModelRequestParameters,
    extra: ModelSettings,
) -> ModelResponse:
    bounds, progress = situation.bounds, situation.progress
    room = bounds.tokens - progress.tokens - _estimate(messages, parameters)
    if room < 1:
        raise Stop("token_limit")
    settings = model.settings(max_tokens=min(room, bounds.reply_tokens)) | extra
    settings["request_timeout"] = bounds.seconds
    with span(f"chat {model.name}", {"gen_ai.operation.name": "chat", "gen_ai.request.model": model.name}) as traced:
        try:
            response = run_blocking(
                model_request(model.resolve(), messages, model_settings=settings, model_request_parameters=parameters)
            )
        except Exception as error:
            raise failure(model, error) from error
        usage = response.usage
        traced.set_attributes(
            {"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens}
        )
    charge(progress, response)
    # A call that was cut off may have lost arguments, and a server may ignore the limit that it was given.
    cut_off = response.finish_reason == "length" and (response.tool_calls or not response.text or situation.redraft)
    if cut_off or progress.tokens > bounds.tokens:
        raise Stop("token_limit")
    if response.finish_reason == "content_filter":
        raise Stop("model_error", f"{model.name} refused to answer, or was stopped by its provider's content filter.")
    return response


def failure(model: LanguageModel, error: Exception) -> Stop:
    slow = isinstance(error, ModelRequestTimeout | ModelTimeoutError | TimeoutError)
    return Stop("timeout" if slow else "model_error", str(model.error(error)))


def charge(progress: Progress, response: ModelResponse) -> None:
    cost = None
    with suppress(LookupError, ValueError):
        cost = float(response.cost().total_price)
    progress.spend(response.usage.input_tokens + response.usage.output_tokens, cost)


def _estimate(messages: Sequence[ModelMessage], parameters: ModelRequestParameters) -> int:
    parts = [part for message in messages for part in message.parts]
    texts = [str(it.args if isinstance(it, ToolCallPart) else getattr(it, "content", "")) for it in parts]
    texts += [f"{it.description}{json.dumps(it.parameters_json_schema)}" for it in parameters.function_tools]
    texts.append(getattr(messages[-1], "instructions", None) or "")
    return sum(len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 4 for text in texts)

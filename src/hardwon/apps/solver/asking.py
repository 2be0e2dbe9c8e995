"""Ask the model, and count what one piece of work costs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from hardwon.evals.running import total
from hardwon.llm import Answer, LanguageModel, UnusableAnswerError
from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_TEXT
from hardwon.runtime.execution import storable

if TYPE_CHECKING:
    from pydantic_ai.models import Model

T = TypeVar("T")
AnyModel: TypeAlias = "str | Model | LanguageModel"

REPLY_TOKENS = 4_000
_TIMEOUT = 120


def required_model(model: "AnyModel | None") -> LanguageModel:
    if model is None:
        raise InputError(
            "The solver needs a language model. Name one with --model (in Python, model=), such as "
            "openai:gpt-5-mini, or give a local server with --base-url."
        )
    return model if isinstance(model, LanguageModel) else LanguageModel(model, timeout=_TIMEOUT)


class Asker:
    def __init__(self, model: LanguageModel, reply_tokens: int) -> None:
        self.model, self.reply_tokens = model, reply_tokens
        self.tokens = 0
        self.cost: float | None = None

    def write(self, prompt: str, instructions: str, *, temperature: float = 0) -> str:
        """Empty if the model had nothing to say."""
        try:
            text = self.paid(
                lambda: self.model.ask(
                    prompt, instructions=instructions, max_tokens=self.reply_tokens, temperature=temperature
                )
            )
        except UnusableAnswerError:
            return ""
        # Room is left for what is joined to it before it is stored.
        return storable(text, MAX_TEXT // 4)

    def paid(self, call: Callable[[], Answer[T]]) -> T:
        try:
            answer = call()
        except UnusableAnswerError as error:
            self._count(error.spent)
            raise
        self._count(answer)
        return answer.value

    def _count(self, answer: Answer[Any]) -> None:
        self.tokens += answer.tokens
        self.cost = total([self.cost, answer.cost])

"""What a model call gives back."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from hardwon.records.errors import ModelError

T = TypeVar("T")


@dataclass(frozen=True)
class Answer(Generic[T]):
    """A value, and what it took to get, counting any second try."""

    value: T
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars; None when the model has no known price."""
    truncated: bool = False
    """The reply stopped at the token limit."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class UnusableAnswerError(ModelError):
    """The model was reached, but its answer was empty, cut off, a refusal or of the wrong shape."""

    def __init__(self, message: str, spent: Answer[None] | None = None) -> None:
        super().__init__(message)
        self.spent = spent or Answer(None)
        """The tokens and cost of the failed tries, which a budget still has to count."""

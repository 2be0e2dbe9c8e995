"""All calls to language models. Pydantic AI is loaded only when a model is first used."""

from hardwon.llm.answers import Answer, UnusableAnswerError
from hardwon.llm.failures import model_error
from hardwon.llm.loop import run_blocking
from hardwon.llm.model import LanguageModel

__all__ = ["Answer", "LanguageModel", "UnusableAnswerError", "model_error", "run_blocking"]

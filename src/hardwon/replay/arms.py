"""Have a language model answer the same tasks with and without the briefing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import create_model

from hardwon.llm import Answer, LanguageModel, UnusableAnswerError
from hardwon.records.answers import same_answer
from hardwon.records.errors import ModelError
from hardwon.records.replays import ModelComparison
from hardwon.replay.history import PastTask
from hardwon.replay.options import Progress

_MOST_IN_SCHEMA = 200
_MOST_LISTED_CHARACTERS = 20_000
_CALLS_AT_ONCE = 4
_MOST_OUTAGES = 5
# Reasoning models spend tokens before they answer.
_MAX_TOKENS = 2_000


@dataclass(frozen=True, slots=True)
class Arm:
    replies: Sequence[Answer[str | None]]
    right: int


class ModelAsker:
    """Puts tasks to a model. Both arms get the same instructions and the same choice of answers."""

    def __init__(self, model: LanguageModel, answers: Sequence[str], progress: Progress) -> None:
        self._model = model
        self._progress = progress
        choices = sorted(set(answers))
        listed = sum(map(len, choices)) <= _MOST_LISTED_CHARACTERS
        # This part never changes, and comes first, so that a server's prompt cache holds it.
        self._instructions = "Give the right answer to the task, and nothing else."
        in_schema = listed and len(choices) <= _MOST_IN_SCHEMA
        # A server given by its address is shown the schema in the instructions, and need not read the list twice.
        if listed and not (in_schema and model.base_url):
            self._instructions += " It is one of these:\n" + "\n".join(" ".join(choice.split()) for choice in choices)
        kind: Any = Literal[tuple(choices)] if in_schema else str
        self._output: Any = create_model("Choice", answer=(kind, ...))

    def compare(self, unbriefed: Arm, briefed: Arm) -> ModelComparison:
        replies = [*unbriefed.replies, *briefed.replies]
        costs = [reply.cost for reply in replies if reply.cost is not None]
        return ModelComparison(
            name=self._model.name,
            rows=len(briefed.replies),
            with_briefing=briefed.right / len(briefed.replies),
            without_briefing=unbriefed.right / len(unbriefed.replies),
            failures=sum(reply.value is None for reply in replies),
            tokens=sum(reply.tokens for reply in replies),
            cost=sum(costs) if costs else None,
        )

    def arm(self, tasks: Sequence[PastTask], briefings: Sequence[str] | None = None) -> Arm:
        stage = f"Asking the model, {'with' if briefings else 'without'} the briefing"
        briefings = briefings or [""] * len(tasks)
        prompts = [f"{text}\n\nTask: {task.task}".lstrip() for task, text in zip(tasks, briefings, strict=True)]
        self._progress(stage, 0, len(prompts))
        # The first call goes alone: it shows a wrong key or address at once, and fills the server's cache.
        replies = [self._ask(prompts[0])]
        outages = 0
        pool = ThreadPoolExecutor(_CALLS_AT_ONCE)
        try:
            for call in [pool.submit(self._ask, prompt) for prompt in prompts[1:]]:
                self._progress(stage, len(replies), len(prompts))
                try:
                    replies.append(call.result())
                except ModelError:
                    if (outages := outages + 1) > min(_MOST_OUTAGES, len(prompts) // 10):
                        raise
                    replies.append(Answer(None))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self._progress(stage, len(replies), len(prompts))
        right = sum(same_answer(it.value or "", task.expected) for it, task in zip(replies, tasks, strict=True))
        return Arm(replies, right)

    def _ask(self, prompt: str) -> Answer[str | None]:
        spent: Answer[Any]
        try:
            spent = self._model.extract(
                prompt, self._output, instructions=self._instructions, max_tokens=_MAX_TOKENS, temperature=0
            )
        except UnusableAnswerError as error:
            spent = error.spent
        return Answer(spent.value and spent.value.answer, spent.input_tokens, spent.output_tokens, spent.cost)

"""What the tools return: only what a model can use, since every field costs it tokens."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from hardwon.records.lessons import Action, FeedbackKind, Origin, Status


class Result(BaseModel):
    """Filled from the library's record of the same fields."""

    model_config = ConfigDict(from_attributes=True)


class Briefed(Result):
    episode: str | None = Field(description="Pass it to check, feedback, outcome and why. Null with a read-only key.")
    briefing: str = Field(description="Empty when nothing relevant is known yet.")


class Remembered(Result):
    id: str
    duplicate: bool = Field(description="It was already there.")


class Memory(Result):
    id: str
    text: str
    metadata: dict[str, Any]
    tags: list[str]
    at: datetime


class Hit(Memory):
    score: float = Field(description="From 0 to 1; higher is more relevant.")


class Found(Result):
    memories: list[Hit]


class Lesson(Result):
    id: str
    text: str
    status: Status = Field(description="A pending lesson is not in force until an operator approves it.")
    session: str | None = Field(description="Null if it lasts; else the one conversation that it holds in.")


class RuleResult(Result):
    action: Action
    reason: str
    lesson: Lesson | None


class Learned(Result):
    kind: FeedbackKind
    action: Action
    reason: str
    results: list[RuleResult] = Field(description="One for each rule in the message.")
    facts: list[Memory] = Field(description="What was remembered about the user.")


class Judged(Result):
    episode: str
    success: bool | None


class Violation(Result):
    lesson: Lesson
    message: str


class Checked(Result):
    ok: bool
    violations: list[Violation]


class Source(Result):
    words: str | None


class SourcedLesson(Lesson):
    origin: Origin
    source: Source
    created_at: datetime


class Omission(Result):
    part: str
    id: str
    reason: str


class Example(Result):
    id: str
    task: str
    success: bool | None


class Workflow(Result):
    name: str
    version: int


class Suggestion(Result):
    answer: str
    confidence: float


class Explanation(Result):
    task: str
    reply: str | None
    served: list[SourcedLesson]
    withheld: list[SourcedLesson] = Field(description="On probation, and held out at random to measure their effect.")
    left_out: list[Omission]
    memories: list[Memory]
    examples: list[Example]
    workflow: Workflow | None
    suggestion: Suggestion | None

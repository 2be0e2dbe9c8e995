"""The records as GraphQL types. Resolvers return the library's own records, whose fields have these names."""

from datetime import datetime
from typing import Any

import strawberry
from strawberry import ID, Info
from strawberry.scalars import JSON

from hardwon.records import episodes, lessons
from hardwon.server.graphql.resolvers import resolver
from hardwon.server.graphql.views import view_of


@strawberry.type
class Memory:
    id: ID
    text: str
    user: str | None
    session: str | None
    metadata: JSON
    tags: list[str]
    importance: float
    at: datetime
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime


@strawberry.type
class Hit(Memory):
    score: float


@strawberry.type
class Step:
    tool: str
    arguments: JSON
    result: JSON | None
    error: str | None
    approved: bool | None
    seconds: float | None


@strawberry.type
class Outcome:
    success: bool | None
    score: float | None
    expected: str | None
    metadata: JSON
    share: str | None
    at: datetime


@strawberry.type
class Feedback:
    id: ID
    message: str | None
    rating: float | None = strawberry.field(description="From 0 to 1.")
    edited: str | None
    kind: str
    action: str
    reason: str
    at: datetime


@strawberry.type
class Episode:
    id: ID
    task: str
    user: str | None
    session: str | None
    ref: str | None
    context: str | None
    metadata: JSON
    at: datetime
    workflow: str | None
    workflow_version: int | None
    suggestion: str | None
    confidence: float | None
    steps: list[Step]
    reply: str | None
    ending: str | None
    tokens: int | None
    cost: float | None
    seconds: float | None
    outcome: Outcome | None
    rating: float | None = strawberry.field(description="The user's latest verdict, from 0 to 1.")
    success: bool | None = strawberry.field(description="From the outcome or, without one, the user's verdict.")

    @resolver(description="The lessons in its briefing.")
    @staticmethod
    def lessons(root: strawberry.Parent[episodes.EpisodeRecord], info: Info) -> list["Lesson"]:
        return list(view_of(info).records("lessons", root.served.lessons))

    @resolver(description="The memories in its briefing.")
    @staticmethod
    def memories(root: strawberry.Parent[episodes.EpisodeRecord], info: Info) -> list[Memory]:
        return list(view_of(info).records("memories", root.served.memories))

    @resolver(graphql_type=list[Feedback])
    @staticmethod
    def feedback(root: strawberry.Parent[episodes.EpisodeRecord], info: Info) -> Any:
        view = view_of(info)
        given = view.browser.feedback_on(root.id)
        view.context.spend(len(given))
        return given


@strawberry.type
class Check:
    kind: str
    args: JSON


@strawberry.type
class Lesson:
    id: ID
    text: str
    user: str | None
    origin: str
    status: str
    domain: str
    standing: bool
    context: str | None
    until: datetime | None
    checks: list[Check]
    support: int = strawberry.field(description="How many times it was taught.")
    exception_to: ID | None
    replaced_by: ID | None
    may_conflict_with: list[ID]
    review: str | None = strawberry.field(description="Why an operator should look at it, if they should.")
    created_at: datetime
    updated_at: datetime

    @resolver(description="The words it came from. Null when they may be another user's, or were erased.")
    @staticmethod
    def words(root: strawberry.Parent[lessons.Lesson]) -> str | None:
        return root.source.words

    @resolver(description="The episodes it came from, as far as this scope can see them.")
    @staticmethod
    def episodes(root: strawberry.Parent[lessons.Lesson], info: Info) -> list[Episode]:
        return list(view_of(info).records("episodes", root.source.episodes))


@strawberry.type(description="One version of a workflow.")
class Workflow:
    id: ID
    name: str
    version: int
    text: str
    status: str
    parent: int | None
    origin: str
    reason: str = strawberry.field(description="Empty unless the key is an operator's, of every user.")
    review: str | None
    created_at: datetime

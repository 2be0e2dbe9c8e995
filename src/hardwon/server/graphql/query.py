"""The fields that a query starts from."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import strawberry
from strawberry import ID, Info
from strawberry.scalars import JSON

from hardwon.api.internal.browsing import Browser
from hardwon.server.graphql import filters
from hardwon.server.graphql.aggregates import Count, EpisodeStats, Period, counts, episode_stats
from hardwon.server.graphql.pages import Page, page, require_size
from hardwon.server.graphql.records import Episode, Hit, Lesson, Memory, Workflow
from hardwon.server.graphql.resolvers import resolver
from hardwon.server.graphql.views import Context, View

_PAGE = 50


@strawberry.type(description="One agent's records, as one user sees them.")
class Agent:
    name: str
    view: strawberry.Private[View]

    @resolver(graphql_type=Memory)
    def memory(self, id: ID) -> Any:
        return self.view.agent.memories.get(id, **self._scope())

    @resolver(graphql_type=Episode)
    def episode(self, id: ID) -> Any:
        return self.view.agent.episodes.get(id, **self._scope()).record

    @resolver(graphql_type=Lesson)
    def lesson(self, id: ID) -> Any:
        return self.view.shown(self.view.agent.lessons.get(id, **self._scope()))

    @resolver(graphql_type=Workflow, description="The live version, or the one with this number.")
    def workflow(self, name: str, version: int | None = None) -> Any:
        return self.view.shown(self.view.agent.workflows.get(name, version=version))

    @resolver(graphql_type=list[Hit], description="Memories by meaning and words, best first. Never all users'.")
    def search(self, query: str, limit: int = 10, where: JSON | None = None, tags: list[str] | None = None) -> Any:
        require_size(limit, "limit")
        filtered: dict[str, Any] = {"where": where, "tags": tags or ()}
        hits = self.view.agent.memories.search(query, user=self.view.browser.scope.user, limit=limit, **filtered)
        self.view.context.spend(len(hits))
        return hits

    @strawberry.field
    def memories(
        self,
        filter: filters.MemoryFilter | None = None,
        order_by: filters.MemoryOrder = filters.MemoryOrder.TIME,
        descending: bool = False,
        first: int = _PAGE,
        after: str | None = None,
    ) -> Page[Memory]:
        selection = (filter or filters.MemoryFilter()).selection()
        return page(self.view, selection, order_by.value, descending=descending, first=first, after=after)

    @strawberry.field
    def episodes(
        self,
        filter: filters.EpisodeFilter | None = None,
        order_by: filters.EpisodeOrder = filters.EpisodeOrder.TIME,
        descending: bool = False,
        first: int = _PAGE,
        after: str | None = None,
    ) -> Page[Episode]:
        selection = (filter or filters.EpisodeFilter()).selection()
        return page(self.view, selection, order_by.value, descending=descending, first=first, after=after)

    @resolver(description="Of every status, unless the filter names some.")
    def lessons(
        self,
        filter: filters.LessonFilter | None = None,
        order_by: filters.LessonOrder = filters.LessonOrder.TIME,
        descending: bool = False,
        first: int = _PAGE,
        after: str | None = None,
    ) -> Page[Lesson]:
        selection = (filter or filters.LessonFilter()).selection()
        return page(self.view, selection, order_by.value, descending=descending, first=first, after=after)

    @resolver(description="Every version, unless the filter names a status.")
    def workflows(
        self,
        filter: filters.WorkflowFilter | None = None,
        order_by: filters.WorkflowOrder = filters.WorkflowOrder.TIME,
        descending: bool = False,
        first: int = _PAGE,
        after: str | None = None,
    ) -> Page[Workflow]:
        selection = (filter or filters.WorkflowFilter()).selection()
        return page(self.view, selection, order_by.value, descending=descending, first=first, after=after)

    @strawberry.field
    def episode_stats(
        self,
        filter: filters.EpisodeFilter | None = None,
        per: Period | None = None,
        group_by: list[filters.EpisodeGroup] | None = None,
    ) -> list[EpisodeStats]:
        return episode_stats(self.view, (filter or filters.EpisodeFilter()).selection(), per, _columns(group_by))

    @strawberry.field
    def memory_counts(
        self,
        filter: filters.MemoryFilter | None = None,
        per: Period | None = None,
        group_by: list[filters.MemoryGroup] | None = None,
    ) -> list[Count]:
        return counts(self.view, (filter or filters.MemoryFilter()).selection(), per, _columns(group_by))

    @strawberry.field
    def lesson_counts(
        self,
        filter: filters.LessonFilter | None = None,
        per: Period | None = None,
        group_by: list[filters.LessonGroup] | None = None,
    ) -> list[Count]:
        return counts(self.view, (filter or filters.LessonFilter()).selection(), per, _columns(group_by))

    @strawberry.field
    def workflow_counts(
        self,
        filter: filters.WorkflowFilter | None = None,
        per: Period | None = None,
        group_by: list[filters.WorkflowGroup] | None = None,
    ) -> list[Count]:
        return counts(self.view, (filter or filters.WorkflowFilter()).selection(), per, _columns(group_by))

    def _scope(self) -> dict[str, Any]:
        return {"user": self.view.browser.scope.user, "all_users": self.view.browser.scope.all_users}


@strawberry.type
class Query:
    @resolver(description="The names of the agents that this key can reach.")
    def agents(self, info: Info[Context]) -> list[str]:
        return info.context.access.agents()

    @resolver(description="By default the key's agent and user. `allUsers` needs an operator's key.")
    def agent(
        self, info: Info[Context], name: str | None = None, user: str | None = None, all_users: bool = False
    ) -> Agent:
        access = info.context.access
        if all_users:
            access.require_all_users()
        agent = access.agent(name, "read")
        view = View(info.context, agent, Browser(agent, access.user(user), all_users=all_users))
        info.context.views[info.path.key] = view
        return Agent(name=agent.name, view=view)


def _columns(groups: Sequence[StrEnum] | None) -> list[str]:
    return list(dict.fromkeys(group.value for group in groups or ()))

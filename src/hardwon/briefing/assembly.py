"""Gather what an agent should read before a task."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.briefing import wording
from hardwon.briefing.budget import Budget
from hardwon.embedding.embedder import Vectors
from hardwon.lessons import holdouts
from hardwon.lessons.index import LESSONS, detached
from hardwon.lessons.relevance import choose
from hardwon.memories import facts, search
from hardwon.records import inputs
from hardwon.records.briefing import Briefing, Example, Omission, Suggestion
from hardwon.records.episodes import Served
from hardwon.records.filters import Filter
from hardwon.records.identity import now
from hardwon.records.lessons import Lesson
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.records.memories import FACT, LINKED, UNBRIEFED, Memory
from hardwon.records.secrets import mask_json
from hardwon.records.workflows import Workflow
from hardwon.search import ranking
from hardwon.store.tables.agents import AgentState
from hardwon.suggestion import precedents
from hardwon.workflows.versions import recall_workflow

_MEMORIES = 5
_PLAIN_MEMORIES = Filter(where={LINKED: {"ne": True}, FACT: {"ne": True}, UNBRIEFED: {"ne": True}})
"""Facts have a part of their own. A linked memory is served as what it means, or waits for an operator."""
_MAX_OMISSIONS_LISTED = 50


@dataclass(frozen=True, slots=True)
class Request:
    """What a briefing is for."""

    task: str
    user: str | None = None
    context: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    workflow: str | None = None
    max_tokens: int = BRIEFING_TOKENS
    session: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", inputs.spoken(self.task, "task"))
        for name in ("user", "context", "workflow", "session"):
            inputs.optional_name(getattr(self, name), name)
        inputs.count(self.max_tokens, "max_tokens")
        object.__setattr__(self, "metadata", mask_json(inputs.metadata(self.metadata)))


@dataclass(frozen=True, slots=True)
class Material:
    """All that is relevant to a task, best first, before the budget is applied."""

    lessons: Sequence[Lesson] = ()
    workflow: Workflow | None = None
    suggestion: Suggestion | None = None
    examples: Sequence[Example] = ()
    memories: Sequence[Memory] = ()
    passed_over: Sequence[Omission] = ()
    overflow: Sequence[Lesson] = ()


def gather(
    env: AgentEnv,
    request: Request,
    vector: Vectors | None,
    state: AgentState | None = None,
    held_out: precedents.HeldOut | None = None,
) -> Material:
    """As of `state`, or of now."""
    state = state or env.state(vector)
    lessons, passed_over, overflow = applicable_lessons(env, request, vector, state)
    suggestion, examples = (held_out.recall if held_out else precedents.recall)(
        env, request.task, request.user, vector, state
    )
    memories: Sequence[Memory] = ()
    if state.memories:
        found = search.best(
            env,
            request.user,
            request.task,
            vector,
            state,
            keep=_PLAIN_MEMORIES,
            limit=_MEMORIES,
            min_score=ranking.RELEVANT,
        )
        memories = [*facts.relevant(env, request.user, request.task, vector, state), *found]
    workflow = recall_workflow(env, request.task, vector, request.workflow, state)
    return Material(lessons, workflow, suggestion, examples, memories, passed_over, overflow)


def applicable_lessons(
    env: AgentEnv, request: Request, vector: Vectors | None, state: AgentState
) -> tuple[list[Lesson], list[Omission], list[Lesson]]:
    """Those to follow, those that a higher lesson overrules, and those that are relevant but too many."""
    if not state.lessons:
        return [], [], []
    with indexes.current(env, LESSONS, request.user, state) as found:
        own = found[-1]
        of_session = own.unconfirmed.get(request.session) if request.session else None
        tables = [index.lasting for index in found] + ([of_session] if of_session else [])
        chosen = choose(tables, request.task, vector, context=request.context, now=now())
    losers = own.precedence.overruled(chosen.served, tables)
    return (
        [lesson for lesson in chosen.served if lesson.id not in losers],
        [Omission("lesson", id, f"The lesson {winner.id} takes precedence.") for id, winner in losers.items()],
        chosen.overflow,
    )


def compose(request: Request, material: Material, *, withhold: bool = False) -> tuple[Briefing, Served]:
    """Fit the material to the budget. Only a live episode withholds lessons on probation."""
    budget = Budget(request.max_tokens)
    lessons: list[Lesson] = []
    served: dict[str, float] = {}
    withheld: dict[str, float] = {}

    def offer_lessons(*, standing: bool) -> None:
        for lesson in (lesson for lesson in material.lessons if lesson.standing == standing):
            line, chance = wording.lesson_line(lesson), holdouts.chance_of_serving(lesson) if withhold else 1.0
            part = wording.part_of(lesson)
            # The coin is tossed only for a lesson that fits, or the logged chance would not be the true one.
            if chance < 1 and budget.fits(part, line) and random.SystemRandom().random() >= chance:
                withheld[lesson.id] = chance
            elif budget.offer(part, lesson.id, line):
                lessons.append(detached(lesson))
                served[lesson.id] = chance

    workflow, suggestion = material.workflow, material.suggestion
    offer_lessons(standing=True)
    if workflow and not budget.offer("workflow", workflow.id, wording.workflow_lines(workflow)):
        workflow = None
    offer_lessons(standing=False)
    if suggestion:
        budget.offer("suggestion", "", wording.suggestion_line(suggestion))
    memories = [
        it
        for it in material.memories
        if budget.offer("fact" if it.is_fact else "memory", it.id, wording.memory_line(it, request.task))
    ]
    examples = [e for e in material.examples if budget.offer("example", e.id, wording.example_line(e))]

    left_out = len(budget.left_out) + len(material.overflow)
    text = budget.text(left_out)
    briefing = Briefing(
        text=text,
        lessons=tuple(lessons),
        memories=tuple(memories),
        examples=tuple(examples),
        workflow=workflow,
        suggestion=suggestion,
        left_out=left_out,
        tokens=budget.spent if text else 0,
        user=request.user,
        metadata=request.metadata,
    )
    too_many = [
        Omission("lesson", lesson.id, "Other lessons were more relevant.")
        for lesson in material.overflow[:_MAX_OMISSIONS_LISTED]
    ]
    return briefing, Served(
        lessons=served,
        withheld=withheld,
        memories=tuple(memory.id for memory in memories),
        examples={example.id: example.similarity for example in examples},
        precedents={example.id: example.similarity for example in (suggestion.examples if suggestion else ())},
        left_out=(*material.passed_over, *budget.left_out, *too_many)[:_MAX_OMISSIONS_LISTED],
        left_out_count=left_out,
    )

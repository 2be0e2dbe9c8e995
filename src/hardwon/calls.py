"""Check a tool call against the lessons, before it runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.briefing.wording import inline
from hardwon.checks.calls.effects import Effect, Place, effects
from hardwon.checks.calls.kinds import Call, breach, guards_calls
from hardwon.drafts import binding_checks
from hardwon.english.contexts import applies_to, task_terms
from hardwon.lessons.index import LESSONS, detached
from hardwon.records.episodes import STOPPED, EpisodeRecord, Step
from hardwon.records.identity import now
from hardwon.records.lessons import Lesson, Violation


def is_enforced(lesson: Lesson) -> bool:
    """Whether a call is checked against it."""
    return any(guards_calls(it.kind, it.args) for it in lesson.checks)


def guarding_lessons(env: AgentEnv, episode: EpisodeRecord) -> list[Lesson]:
    """Whatever the task is about: nobody who asks for a bug fix mentions the force push that may follow."""
    if not (state := env.state(None)).lessons:
        return []
    with indexes.current(env, LESSONS, episode.user, state) as found:
        of_session = found[-1].unconfirmed.get(episode.session) if episode.session else None
        tables = [index.lasting for index in found] + ([of_session] if of_session else [])
    held = [lesson for table in tables for lesson, _ in table.entries()]
    if not any(map(is_enforced, held)):
        return []
    task, moment = task_terms(episode.task), now()
    applying = [
        it
        for it in held
        if (it.status == "active" or it.id in episode.served.lessons)
        and (it.until is None or it.until > moment)
        and (not it.context or it.context in it.text.lower() or applies_to(it.context, task, episode.context))
    ]
    losers = found[-1].precedence.overruled(applying, tables)
    return [it for it in applying if it.id not in losers]


def violations(
    lessons: Sequence[Lesson], tool: str, arguments: Mapping[str, Any], earlier: Sequence[Step]
) -> list[Violation]:
    """At most one for each lesson."""
    checks = [(lesson, check) for lesson, check in binding_checks(lessons) if guards_calls(check.kind, check.args)]
    if not checks:
        return []
    call = Call(effects(tool, arguments, Place()), lambda: _done(earlier))
    found = {
        lesson.id: (lesson, it) for lesson, check in reversed(checks) if (it := breach(check.kind, check.args, call))
    }
    return [Violation(detached(lesson), message) for lesson, message in reversed(found.values())]


def refusal(broken: Sequence[Violation]) -> str:
    """What the model is told in place of the tool's result. The report counts the steps that failed with it."""
    return " ".join(f"{STOPPED}{it.lesson.id}: {inline(it.lesson.text)} ({inline(it.message)})" for it in broken)


@dataclass(slots=True)
class Guard:
    """Checks the calls of one run in turn, for a host whose episode gets its steps only at the end."""

    env: AgentEnv
    episode: EpisodeRecord
    allowed: list[Step] = field(default_factory=list)

    def refusal(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        """None if the call may run, and it then counts as made."""
        lessons = guarding_lessons(self.env, self.episode)
        if broken := violations(lessons, tool, arguments, [*self.episode.steps, *self.allowed]):
            return refusal(broken)
        self.allowed.append(Step(tool, arguments))
        return None


def _done(steps: Sequence[Step]) -> Iterator[Effect]:
    for step in steps:
        if step.approved is not False and not (step.error or "").startswith(STOPPED):
            yield from effects(step.tool, step.arguments, Place())

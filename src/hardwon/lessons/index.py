"""The in-process index of a scope's lessons."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.indexes import Kind, stored_vectors
from hardwon.lessons.precedence import Precedence
from hardwon.lessons.relevance import LessonIndex
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Check, Lesson
from hardwon.store.tables import lessons
from hardwon.store.tables.agents import AgentState

_UNCONFIRMED_BYTES = 6_000


class Lessons:
    """The lasting lessons in force and, by session, those that are unconfirmed."""

    def __init__(self) -> None:
        self.lasting = LessonIndex()
        self.unconfirmed: dict[str | None, LessonIndex] = {}
        self._sessions: dict[str, str | None] = {}
        self.precedence = Precedence()

    def update(self, gone: Sequence[str], held: Sequence[Lesson], vectors: Sequence[Vectors | None]) -> None:
        self.lasting.remove([*gone, *(lesson.id for lesson in held if lesson.unconfirmed)])
        for id in self._sessions.keys() & {*gone, *(lesson.id for lesson in held)}:
            self.unconfirmed[self._sessions.pop(id)].remove([id])
        self.lasting.put([entry for entry in zip(held, vectors, strict=True) if not entry[0].unconfirmed])
        for lesson, vector in zip(held, vectors, strict=True):
            if lesson.unconfirmed:
                self._sessions[lesson.id] = lesson.session
                self.unconfirmed.setdefault(lesson.session, LessonIndex()).put([(lesson, vector)])

    @property
    def nbytes(self) -> int:
        return self.lasting.nbytes + len(self._sessions) * _UNCONFIRMED_BYTES


def detached(lesson: Lesson) -> Lesson:
    """A cached lesson to hand to a caller, who could otherwise change its checks' arguments for everyone."""
    if not lesson.checks:
        return lesson
    return replace(lesson, checks=tuple(Check(check.kind, deepcopy(check.args)) for check in lesson.checks))


def _catch_up(index: Lessons, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    with env.database.read() as connection:
        changed = lessons.changed_since(connection, scope, seen)
    held = [(lesson, embedding) for lesson, embedding in changed if is_held(lesson)]
    gone = [lesson.id for lesson, _ in changed if not is_held(lesson)]
    index.update(gone, [lesson for lesson, _ in held], stored_vectors(env, state, held))


def is_held(lesson: Lesson) -> bool:
    return lesson.status in IN_FORCE or (lesson.status == "pending" and lesson.unconfirmed)


LESSONS = Kind("lessons", "lessons", lambda env: Lessons(), _catch_up)

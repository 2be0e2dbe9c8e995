"""A person's own database: learn into it, and list, move, lift and erase the rules of their projects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from hardwon import observing
from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.calls import is_enforced
from hardwon.feedback.reader import describe_rule
from hardwon.integrations.coding_agents.journal import all_journals
from hardwon.integrations.coding_agents.places import EVERYWHERE, database_path, private_folder
from hardwon.integrations.coding_agents.prompts import Prompt
from hardwon.integrations.coding_agents.unread import Words, waiting
from hardwon.lessons import teaching
from hardwon.lessons.revision import Draft, draft_lessons, revising
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import now
from hardwon.records.lessons import Change, Check, Lesson, Reading, Rule, RuleResult
from hardwon.records.messages import Said
from hardwon.store.queries import erasure, stopped_calls

Results = list[tuple[str, RuleResult]]
"""Each with the agent that it is in."""


@dataclass(frozen=True, slots=True)
class ProjectRule:
    lesson: Lesson
    project: str
    """Its folder, or EVERYWHERE."""
    enforced: bool
    """Whether a call is checked against it. If not, it is only served."""
    stopped: int
    said_again: int


class Projects:
    def __init__(self, db: str | None = None, *, timeout: float = 30, embedder: str | None = "default") -> None:
        if db is None:
            private_folder()
        self.file = db or database_path()
        self.hardwon = Hardwon(self.file, timeout=timeout, embedder=embedder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.hardwon.close()

    def agent(self, project: str) -> Agent:
        return self.hardwon.agent(project)

    def rules(self, project: str) -> list[ProjectRule]:
        """The lasting ones that hold in it."""
        env = self.agent(project)._env
        with env.database.read() as connection:
            stopped = stopped_calls.by_lesson(connection, env.scope())
        return [
            ProjectRule(it, name, is_enforced(it), stopped[it.id], it.support - 1)
            for name in dict.fromkeys((project, EVERYWHERE))
            for it in self.agent(name).lessons.list()
        ]

    def learn(self, words: Words, prompt: Prompt) -> Results:
        """Safe to repeat."""
        said = Said(None, words.session, datetime.fromtimestamp(words.at, UTC) if words.at else None)
        wide = {it.text.casefold() for it in self.agent(EVERYWHERE).lessons.list()}
        again = tuple(it for it in prompt.reading.rules if it.text.casefold() in wide)
        here = replace(prompt.reading, rules=tuple(it for it in prompt.reading.rules if it not in again))
        results = self._observe(words.project, words, said, here)
        forgets = here.forgets if not any(it.change for _, it in results) else ()
        everywhere = Reading("none", (*prompt.for_everywhere, *again), forgets=forgets)
        results += self._observe(EVERYWHERE, words, said, everywhere)
        held = {
            it.id: name
            for name in (words.project, EVERYWHERE)
            for it in self.agent(name).lessons.list(session=words.session)
        }
        results += [(held[id], self.lift(words.project, id)) for id in words.lifts if id in held]
        if prompt.moves_the_last:
            own = self.agent(words.project).lessons.list(session=words.session)
            latest = max(own, key=lambda it: it.updated_at, default=None)
            if latest and latest.said_at and said.at and (said.at - latest.said_at).total_seconds() < 3_600:
                results.append((EVERYWHERE, self.move(words.project, latest.id, EVERYWHERE)))
        return results

    def add(self, project: str, rules: Sequence[Rule], checks: Sequence[Check] | None = None) -> list[RuleResult]:
        """As the person's own words, which they can take back in words. Rules given together all hold."""
        env = self.agent(project)._env
        drafts = draft_lessons(env, rules, origin="user", said=Said(None))
        if checks is not None:
            drafts = [Draft(replace(it.lesson, checks=tuple(checks)), it.vector) for it in drafts]
        with revising(env, None, drafts) as revision:
            return [revision.learn(it) for it in drafts]

    def add_unrelated(self, project: str, rules: Sequence[Rule], checks: Sequence[Sequence[Check]]) -> None:
        """A file's rules replace nothing: what the person says in a conversation weighs more."""
        env = self.agent(project)._env
        drafts = draft_lessons(env, rules, origin="user", said=Said(None)) if rules else []
        with revising(env, None) as revision:
            for draft, own in zip(drafts, checks, strict=True):
                revision.learn(Draft(replace(draft.lesson, checks=tuple(own)), draft.vector))

    def lift(self, project: str, id: str, reason: str = "The user lifted it.") -> RuleResult:
        agent, lesson = self.find(project, id)
        change = teaching.retire(agent._env, agent._env.scope(), id, by="user", reason=reason)
        return RuleResult(action="retired", reason=reason, lesson=lesson, change=change)

    def move(self, project: str, id: str, to: str) -> RuleResult:
        agent, lesson = self.find(project, id)
        (result,) = self.add(to, [stated(lesson.text)], lesson.checks)
        if agent.name != to:
            self.lift(project, id, f"It was moved to {to}.")
        return result

    def undo(self, project: str, id: str) -> Change:
        names = [project, EVERYWHERE, *self.hardwon.agents()]
        name = next((it for it in names if any(change.id == id for change in self.agent(it).changes())), None)
        if name is None:
            raise NotFoundError(f"There is no change {id!r}. `hardwon rules lift` takes the id of a rule.")
        return self.agent(name).undo(id)

    def erase(self, project: str | None) -> None:
        """What is kept of a project, or of all, down to the file's bytes."""
        for journal in all_journals():
            if project is None or any(it["project"] == project for it in journal.of("prompt")):
                journal.delete()
        for path, words in waiting():
            if project in (None, words.project):
                path.unlink(missing_ok=True)
        database = self.hardwon._database
        for name in [project] if project else self.hardwon.agents():
            with database.write() as connection:
                erasure.erase_agent(connection, self.agent(name)._env.scope())
        database.scrub()

    def find(self, project: str, id: str) -> tuple[Agent, Lesson]:
        for agent in map(self.agent, (project, EVERYWHERE)):
            if lesson := next((it for it in agent.lessons.list(status="all") if it.id == id), None):
                return agent, lesson
        raise NotFoundError(f"There is no rule {id!r} in {project}. `hardwon rules` lists them.")

    def _observe(self, name: str, words: Words, said: Said, reading: Reading) -> Results:
        if not reading.teaches:
            return []
        learned = observing.observe_read(self.agent(name)._env, words.text, said, words.key, reading)
        return [(name, it) for it in learned.results]


def stated(text: str) -> Rule:
    """A text that is known to be a lasting rule."""
    return replace(describe_rule(text, now=now()), demand=False, context=None)


def in_one_line(agent: str, result: RuleResult) -> str | None:
    """What was learned, and how to undo it."""
    lesson, change = result.lesson, result.change
    if not lesson or not change:
        return None
    text = " ".join(lesson.text.split())
    quoted, undo = f"“{text[:157] + '…' if len(text) > 160 else text}”", f"Undo: hardwon rules undo {change.id}"
    if result.action == "retired":
        return f"hardwon took back {quoted}. {undo}"
    reach = "this conversation" if lesson.session else "all projects" if agent == EVERYWHERE else "this project"
    verb = "heard again" if result.action == "reinforced" else "learned"
    replaces = ", in place of an earlier rule" if result.action == "replaced" else ""
    return f"hardwon {verb} {quoted} ({'enforced' if is_enforced(lesson) else 'served'} in {reach}{replaces}). {undo}"

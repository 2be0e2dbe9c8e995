"""Store what was read from a message: its rules as lessons, its facts as memories, and what it takes back."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from hardwon import forgetting
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.indexes import stored_vectors
from hardwon.lessons.relating import compare, relate
from hardwon.lessons.revision import SAID_OTHERWISE, Draft, Revision, draft_lessons, held_lessons, revising
from hardwon.memories import facts
from hardwon.records.episodes import RuleReceipt
from hardwon.records.errors import LocalModelError
from hardwon.records.identity import UNKNOWN, Scope, is_unknown, now
from hardwon.records.lessons import Action, FeedbackKind, Learned, Lesson, Reading, Rule, RuleResult, Status
from hardwon.records.limits import MAX_LESSON, MAX_PER_MESSAGE
from hardwon.records.messages import Said, said_later
from hardwon.store.tables import changes, jobs, lessons, memories

ONLY_A_FACT = "It holds no rule, but a fact was remembered."
_ABOUT_ONESELF = ("i ", "i'", "i’", "im ", "my ", "we ", "our ")


@dataclass(slots=True)
class Stored:
    rules: list[RuleReceipt] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    lasts: bool = False
    """Whether a rule in it is a lasting one, by its wording or because it was said before."""

    def note(self, result: RuleResult) -> None:
        lesson, change = result.lesson, result.change
        self.rules.append(
            RuleReceipt(result.action, result.reason, lesson.id if lesson else None, change.id if change else None)
        )
        self.lasts |= bool(lesson and not lesson.unconfirmed and result.action != "retired")


@dataclass(frozen=True, slots=True)
class Learning:
    """A transaction in which a message may be stored, with all the slow work done."""

    revision: Revision
    said: Said
    _rules: Sequence[Draft | RuleResult]
    _facts: Sequence[facts.Draft]
    _forgotten: forgetting.Forgotten | None
    _outdated: Mapping[str, forgetting.Forgotten]
    """By the id of each draft, what it reverses of the other kind."""
    _for_everyone: Container[str]
    """The lasting rules of someone unknown, which hold for their session and wait for an operator."""

    @property
    def connection(self) -> Connection:
        return self.revision.connection

    def store(self) -> Stored:
        env, stored = self.revision.env, Stored()
        # What an untrusted caller says with no user would reach everyone.
        status: Status = "active" if env.trusted or self.said.user is not None else "pending"
        if self._forgotten is not None:
            self._take_back(self._forgotten, stored, "The user asked that it be forgotten.")
            if not stored.rules:
                stored.note(RuleResult(action="ignored", reason="It asks to forget something that is not held."))
        taken_up = []
        for rule in self._rules:
            stored.note(result := self.revision.learn(rule, status=status) if isinstance(rule, Draft) else rule)
            if isinstance(rule, Draft) and result.change and rule.lesson.text in self._for_everyone:
                self.revision.offer_to_everyone(rule)
            if isinstance(rule, Draft) and result.change and result.lesson and result.lesson.status == "active":
                taken_up.append(rule.lesson.id)
        held = facts.held(env, self.said.user, env.state(None), at=self.said.at) if self._facts else []
        known = {fact.id: fact for fact, _ in held if fact.id not in stored.facts}
        for draft in self._facts:
            fact, change = facts.remember(self.connection, env, draft, known)
            if fact:
                stored.facts.append(fact.id)
                taken_up.append(fact.id)
            if change:
                stored.note(RuleResult(action="replaced", reason="It replaces an earlier fact.", change=change))
        for id in taken_up:
            self._take_back(self._outdated[id], stored, "The user said that it has changed.")
        return stored

    def _take_back(self, forgotten: forgetting.Forgotten, stored: Stored, reason: str) -> None:
        results, fact_ids = forgetting.take_back(self.revision, forgotten, self.said.at, reason)
        stored.facts += fact_ids
        for result in results:
            stored.note(result)


@contextmanager
def learning(env: AgentEnv, reading: Reading, said: Said, episodes: Sequence[str] = ()) -> Iterator[Learning]:
    if not (env.trusted or said.user is not None):
        reading = replace(reading, facts=(), forgets=())
    if said.logged and said.user is None:
        # They may be many people's, and a memory with no user is anyone's to find.
        reading = replace(reading, facts=())
    for_everyone = set()
    if is_unknown(said.user):
        for_everyone = {rule.text for rule in reading.rules if rule.lasting and not rule.demand}
        said = replace(said, session=said.session or (said.user or "").removeprefix(UNKNOWN))
        reading = replace(reading, rules=tuple(replace(rule, lasting=False) for rule in reading.rules))
    rules = _drafted(env, reading.rules, said, episodes)
    drafts = [rule for rule in rules if isinstance(rule, Draft)]
    stated = [fact for fact in reading.facts[:MAX_PER_MESSAGE] if len(fact.text) <= MAX_LESSON]
    fact_drafts = facts.draft_facts(env, stated, said, env.model)
    forgotten = forgetting.meant_by(env, reading.forgets, said) if reading.forgets else None
    outdated = _outdated(env, drafts, fact_drafts, said)
    with revising(env, said.user, drafts, env.model) as revision:
        yield Learning(revision, said, rules, fact_drafts, forgotten, outdated, for_everyone)


def learned(
    connection: Connection,
    scope: Scope,
    *,
    kind: FeedbackKind,
    action: Action,
    reason: str,
    rules: Sequence[RuleReceipt],
    facts: Sequence[str],
    error: str | None,
) -> Learned:
    """The result for the caller, from the references that were stored."""
    taught = {it.id: it for it in lessons.get_many(connection, scope, [it.lesson for it in rules if it.lesson])}
    made = {it.id: it for it in changes.get_many(connection, scope, [it.change for it in rules if it.change])}
    results = tuple(
        RuleResult(action=r.action, reason=r.reason, lesson=taught.get(r.lesson or ""), change=made.get(r.change or ""))
        for r in rules
    )
    remembered = memories.with_embeddings(connection, scope, facts) if facts else []
    return Learned(
        kind=kind,
        action=action,
        reason=reason,
        lesson=results[0].lesson if results else None,
        change=results[0].change if results else None,
        results=results,
        lessons=tuple({it.lesson.id: it.lesson for it in results if it.lesson and it.change}.values()),
        facts=tuple(fact for fact, _ in remembered),
        error=error,
    )


def unread_reason(error: str | None) -> str:
    return f"The model could not read the message, which is kept so that it can be sent again. {error}"


def kept_for_later(
    connection: Connection, env: AgentEnv, scope: Scope, id: str, options: Mapping[str, bool], failure: LocalModelError
) -> LocalModelError:
    """Leave a job that will read a stored message. Returns the error to raise once that is committed."""
    job = jobs.latest(connection, scope, "reading", id) or jobs.add(
        connection, scope, "reading", id, {"trusted": env.trusted, **options}, error=str(failure)
    )
    return LocalModelError(f"{failure} The message is kept, and the job {job.id} reads it: see `hardwon jobs`.")


def _drafted(env: AgentEnv, rules: Sequence[Rule], said: Said, episodes: Sequence[str]) -> list[Draft | RuleResult]:
    fitting = [rule for rule in rules[:MAX_PER_MESSAGE] if len(rule.text) <= MAX_LESSON]
    drafts = draft_lessons(env, fitting, origin="user", said=said, episodes=episodes)
    retired = _retired_since(env, drafts, said)
    found: list[Draft | RuleResult] = [
        RuleResult(action="ignored", reason=SAID_OTHERWISE)
        if retired and any(how == "repeat" for _, how in relate(draft.lesson, draft.vector, retired))
        else draft
        for draft in drafts
    ]
    if len(fitting) < len(rules):
        limit = f"A message teaches up to {MAX_PER_MESSAGE} rules, each of up to {MAX_LESSON:,} characters."
        found.append(RuleResult(action="failed", reason=f"{limit} Not learned: {len(rules) - len(fitting):,}."))
    return found


def _retired_since(env: AgentEnv, drafts: Sequence[Draft], said: Said) -> list[tuple[Lesson, Vectors | None]]:
    """An old log must not bring back what has been taken back since."""
    if not drafts:
        return []
    with env.database.read() as connection:
        found = lessons.retired_after(connection, env.scope(said.user), said.at)
    vectors = stored_vectors(env, env.state(drafts[0].vector), found)
    return [(lesson, vector) for (lesson, _), vector in zip(found, vectors, strict=True)]


def _outdated(
    env: AgentEnv, rules: Sequence[Draft], stated: Sequence[facts.Draft], said: Said
) -> dict[str, forgetting.Forgotten]:
    """A taste may be read as a rule one day and as a fact the next, so each can reverse the other."""
    found = {}
    for rule in rules:
        known = facts.held(env, said.user, env.state(rule.vector), at=now()) if _is_about_oneself(rule.lesson) else []
        earlier = [entry for entry in known if not said_later(facts.said_at(entry[0]), said.at)]
        related = compare(rule.lesson.text, rule.vector, earlier)
        found[rule.lesson.id] = forgetting.Forgotten(facts=[old for old, how in related if how == "reversal"])
    for draft in stated:
        held = [] if draft.fact.expires_at else held_lessons(env, said.user, draft.vector).values()
        tastes = [
            (old, vector)
            for old, vector in held
            if old.user == said.user and _is_about_oneself(old) and not said_later(old.said_at, said.at)
        ]
        reversed_ = [old for old, how in compare(draft.fact.text, draft.vector, tastes) if how == "reversal"]
        found[draft.fact.id] = forgetting.Forgotten(lessons=reversed_)
    return found


def _is_about_oneself(lesson: Lesson) -> bool:
    lasts = not lesson.unconfirmed and lesson.until is None
    return lasts and lesson.origin == "user" and lesson.text.lower().startswith(_ABOUT_ONESELF)

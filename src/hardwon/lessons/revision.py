"""Turn rules into lessons: a repeat reinforces, a reversal replaces, and an exception stands beside its rule."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.checks.infer import infer_checks
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import pack
from hardwon.english.duration import points_at_work_in_hand
from hardwon.lessons import precedence
from hardwon.lessons.index import LESSONS, detached
from hardwon.lessons.relating import checks_conflict, relate, same_words
from hardwon.llm import LanguageModel
from hardwon.records.identity import Scope, is_unknown, new_id, now
from hardwon.records.lessons import Action, Change, Lesson, Origin, Relation, Rule, RuleResult, Source, Status
from hardwon.records.messages import Said, said_later
from hardwon.store.tables import changes, lessons
from hardwon.store.tables.changes import Edit

Entry = tuple[Lesson, Vectors | None]
Related = list[tuple[Lesson, Relation]]
SAID_OTHERWISE = "The user has since said otherwise."
_DEMAND = "It seems to claim a right, which only an operator can grant. It is not served unless one approves it."
_LASTS: dict[str, Any] = {"session": None, "unconfirmed": False}
_LASTING_AS_A_REVERSAL = 0.3
"""Someone who takes up their own lasting rule probably means it, so that needs less confidence."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A lesson with its vector, not yet in force."""

    lesson: Lesson
    vector: Vectors | None
    domain_given: bool = False


def draft_lessons(
    env: AgentEnv, rules: Sequence[Rule], *, origin: Origin, said: Said, episodes: Sequence[str] = ()
) -> list[Draft]:
    """Do the slow part, before any lock is taken."""
    texts = [rule.text for rule in rules]
    vectors = [None] * len(rules) if env.encoder is None else list(env.encoder.encode(texts))
    created = now()
    return [
        Draft(
            Lesson(
                id=new_id("les"),
                text=rule.text,
                user=said.user,
                origin=origin,
                # Stored as retired and then changed to its real status, so that undoing the change retires it.
                status="retired",
                domain=rule.domain,
                standing=rule.standing,
                context=rule.context,
                until=rule.until,
                checks=infer_checks(rule.text, context=rule.context, lapses=rule.until is not None),
                source=Source(words=rule.words or None, episodes=tuple(episodes)),
                session=None if rule.lasting or rule.demand else said.session,
                unconfirmed=not (rule.lasting or rule.demand),
                review=_DEMAND if rule.demand and origin == "user" else None,
                confidence=rule.confidence,
                said_at=said.at,
                created_at=created,
                updated_at=created,
            ),
            vector,
        )
        for rule, vector in zip(rules, vectors, strict=True)
    ]


@contextmanager
def revising(
    env: AgentEnv,
    user: str | None,
    drafts: Sequence[Draft] = (),
    model: LanguageModel | None = None,
    *,
    all_users: bool = False,
) -> Iterator["Revision"]:
    """One transaction on the lessons that a user sees. The drafts are related to those before the lock is taken."""
    before = _held(env, drafts)
    related = {draft.lesson.id: relate_to_held(draft, before.values(), model) for draft in drafts}
    with env.database.write() as connection:
        held = _held(env, drafts)
        if arrived := [entry for id, entry in held.items() if id not in before]:
            for draft in drafts:
                related[draft.lesson.id] += relate_to_held(draft, arrived, None)
        scope = env.scope(user, all_users=all_users)
        yield Revision(env, connection, scope, {id: it for id, (it, _) in held.items()}, related)


def held_lessons(env: AgentEnv, user: str | None, vector: Vectors | None) -> dict[str, Entry]:
    """By id, the lessons in force that a user sees, and their own that are unconfirmed."""
    moment = now()
    with indexes.current(env, LESSONS, user, env.state(vector)) as found:
        tables = [*(index.lasting for index in found), *found[-1].unconfirmed.values()]
        entries = [entry for table in tables for entry in table.entries()]
    return {lesson.id: (lesson, known) for lesson, known in entries if lesson.until is None or lesson.until > moment}


def _held(env: AgentEnv, drafts: Sequence[Draft]) -> dict[str, Entry]:
    owners = {draft.lesson.user: draft.vector for draft in drafts}
    return {id: it for user, vector in owners.items() for id, it in held_lessons(env, user, vector).items()}


def relate_to_held(draft: Draft, held: Collection[Entry], model: LanguageModel | None) -> Related:
    """Each kind has its own neighbours, so that a user's many lessons cannot crowd out the operator's rule."""
    new = draft.lesson
    groups: dict[tuple[bool, bool], list[Entry]] = {}
    for old, vector in held:
        if old.id != new.id and (old.user == new.user or (old.user is None and not old.unconfirmed)):
            groups.setdefault((old.unconfirmed, old.user == new.user), []).append((old, vector))
    return [pair for kind in sorted(groups) for pair in relate(new, draft.vector, groups[kind], model)]


@dataclass(slots=True)
class Revision:
    env: AgentEnv
    connection: Connection
    scope: Scope
    in_force: dict[str, Lesson] = field(default_factory=dict)
    _relations: Mapping[str, Related] = field(default_factory=dict)
    """By draft. Rules given in one breath are meant to hold together, so they are not related to each other."""
    _taught: set[str] = field(default_factory=set)

    def learn(self, draft: Draft, *, status: Status = "active", replacing: Lesson | None = None) -> RuleResult:
        """Store a new rule and reconcile it with those held. `replacing` names a lesson that it is an edit of."""
        related = [(old, how) for old, how in self.related(draft) if replacing is None or old.id != replacing.id]
        if blocker := _blocker(draft.lesson, related, self.in_force):
            return RuleResult(action="ignored", lesson=None, reason=_blocked(blocker))
        if any(how == "reversal" and _prevails(old, draft.lesson) for old, how in related):
            return RuleResult(action="ignored", reason=SAID_OTHERWISE)
        if draft.lesson.unconfirmed and not is_unknown(draft.lesson.user) and _is_borne_out(draft.lesson, related):
            draft = replace(draft, lesson=replace(draft.lesson, **_LASTS))
        new = draft.lesson
        if new.unconfirmed:
            status = "active" if new.session else "pending"
        elif new.review:
            status = "pending"
        if status == "pending" and not new.unconfirmed and new.origin == "user" and (twin := self._waiting_twin(new)):
            return RuleResult(action="ignored", lesson=twin, reason="It already waits for an operator's approval.")
        repeated = next((old for old, relation in related if relation == "repeat" and _stands_for(old, draft)), None)
        if repeated and replacing is None and (status == "active" or repeated.unconfirmed == new.unconfirmed):
            return self._reinforce(repeated, new, related, counts=status == "active")
        lessons.insert(self.connection, self.scope, new, pack(self.env.encoder, draft.vector))
        if status == "pending" and not new.unconfirmed:
            change = self.change(new, {"status": status}, action="proposed", by=new.origin, reason="")
            return self._result("added", new, change, new.review or "It waits for an operator's approval.")
        edited: Related = [(replacing, "reversal")] if replacing else []
        return self._enact(new, {"status": status}, [*edited, *related], by=new.origin)

    def place(
        self,
        draft: Draft,
        *,
        replacing: Sequence[Lesson],
        beside: Container[str] = (),
        also: Related | None = None,
    ) -> RuleResult:
        """Store a rule in place of the named lessons and its twins alone. Any other that it reverses is flagged.

        `also` relates it to rules that were placed earlier in this transaction.
        """
        new, named = draft.lesson, {it.id for it in replacing}
        earlier = [(self.in_force[old.id], how) for old, how in also or () if old.id in self.in_force]
        others = [(old, how) for old, how in (*self.related(draft), *earlier) if old.id not in named]
        twins = [old for old in self.in_force.values() if old.id not in named and _is_twin(old, new)]
        if not replacing and (same := next((it for it in twins if _has_terms_of(it, new)), None)):
            return RuleResult(action="ignored", lesson=detached(same), reason="That lesson is already in force.")
        related: Related = [
            (old, "unsure" if how == "reversal" and not old.unconfirmed and may_replace(new, old) else how)
            for old, how in others
            if how == "exception" or (how != "repeat" and old.id not in beside and old not in twins)
        ]
        stored = replace(new, status="retired")
        lessons.insert(self.connection, self.scope, stored, pack(self.env.encoder, draft.vector))
        self.in_force[new.id] = new
        values = {"status": "active" if new.status == "retired" else new.status}
        return self._enact(stored, values, related, by="operator", replacing=[*replacing, *twins])

    def offer_to_everyone(self, draft: Draft) -> None:
        """Leave a copy of an unknown person's rule for an operator. Until then it keeps its session, which hides it."""
        copy = replace(draft.lesson, id=new_id("les"), user=None, unconfirmed=False, drawn_from=draft.lesson.user)
        if not self._waiting_twin(copy):
            lessons.insert(self.connection, self.scope, copy, pack(self.env.encoder, draft.vector))
            self.change(copy, {"status": "pending"}, action="proposed", by="user", reason="")

    def admit(self, draft: Draft, *, by: Origin, reason: str, evidence: Mapping[str, Any] | None = None) -> RuleResult:
        """Put a stored lesson in force, for good: one that is pending or unconfirmed."""
        related = self.related(draft)
        if blocker := _blocker(draft.lesson, related, self.in_force):
            return RuleResult(action="ignored", lesson=draft.lesson, reason=_blocked(blocker))
        values = _LASTS | {"status": "probation" if draft.lesson.origin == "inferred" else "active"}
        return self._enact(draft.lesson, values, related, by=by, reason=reason, evidence=evidence)

    def related(self, draft: Draft) -> Related:
        """As the lessons stand now."""
        return [
            (self.in_force[old.id], how)
            for old, how in self._relations.get(draft.lesson.id, ())
            if old.id in self.in_force
        ]

    def change(
        self,
        lesson: Lesson,
        values: Mapping[str, Any],
        *,
        action: str,
        by: Origin,
        reason: str,
        evidence: Mapping[str, Any] | None = None,
        also: Sequence[Edit] = (),
    ) -> Change:
        return changes.make(
            self.connection,
            self.scope,
            [*edits_of(lesson, values), *also],
            action=action,
            subject=lesson.id,
            by=by,
            user=lesson.user,
            reason=reason,
            evidence=evidence,
        )

    def _waiting_twin(self, new: Lesson) -> Lesson | None:
        waiting = lessons.waiting(self.connection, self.env.scope(new.user), drawn_from=new.drawn_from)
        return next((it for it in waiting if not it.unconfirmed and same_words(it.text, new.text)), None)

    def _reinforce(self, old: Lesson, new: Lesson, related: Related, *, counts: bool) -> RuleResult:
        if not counts or old.id in self._taught:
            return RuleResult(action="ignored", lesson=detached(old), reason="That lesson is already in force.")
        values: dict[str, Any] = {"support": old.support + 1}
        if said_later(new.said_at, old.said_at):
            values["said_at"] = new.said_at
        confirms = old.unconfirmed and not new.unconfirmed
        if confirms:
            values |= _LASTS | {"status": "active", "may_conflict_with": []}
        reversed_ = [other for other, relation in related if relation == "reversal" and may_replace(new, other)]
        change = self.change(
            old,
            values,
            action="reinforced",
            by=new.origin,
            reason="It was taught again.",
            evidence={"episodes": list(new.source.episodes)},
            also=self._replace(reversed_, by=old),
        )
        return self._result(
            "reinforced",
            old,
            change,
            "It was said before, so now it lasts." if confirms else "It repeats a lesson in force.",
        )

    def _enact(
        self,
        stored: Lesson,
        values: Mapping[str, Any],
        related: Related,
        *,
        by: Origin,
        reason: str = "",
        evidence: Mapping[str, Any] | None = None,
        replacing: Sequence[Lesson] = (),
    ) -> RuleResult:
        new = replace(stored, **values)
        outdated = (old for old, how in related if how in ("repeat", "reversal") and may_replace(new, old))
        replaced = [*replacing, *outdated]
        lasting = [(old, relation) for old, relation in related if not old.unconfirmed]
        narrowed = next((old for old, relation in lasting if relation == "exception"), None)
        # What an unconfirmed lesson reverses is only set aside, in its session. It is nothing for the operator.
        clashing = [old for old, relation in lasting if relation == ("reversal" if new.unconfirmed else "unsure")]
        flagged = bool(clashing) and not new.unconfirmed
        links = {
            "exception_to": narrowed.id if narrowed else None,
            "may_conflict_with": [old.id for old in clashing],
            "review": "It may conflict with an earlier lesson; both are in force." if flagged else None,
        }
        action: Action = "replaced" if replaced else "added"
        change = self.change(
            stored,
            {**values, **links},
            action=action,
            by=by,
            reason=reason or ("It contradicts or restates an earlier lesson." if replaced else "It is a new rule."),
            evidence={
                "episodes": list(new.source.episodes),
                "replaced": [old.id for old in replaced],
                **(evidence or {}),
            },
            also=self._replace(replaced, by=new),
        )
        return self._result(action, new, change, _told(new, replaced, narrowed, clashing))

    def _replace(self, replaced: Sequence[Lesson], *, by: Lesson) -> list[Edit]:
        for old in replaced:
            self.in_force.pop(old.id, None)
        return [edit for old in replaced for edit in edits_of(old, {"status": "replaced", "replaced_by": by.id})]

    def _result(self, action: Action, lesson: Lesson, change: Change, reason: str) -> RuleResult:
        stored = replace(lessons.get(self.connection, self.scope, lesson.id), source=lesson.source)
        self._taught.add(stored.id)
        if stored.id in self.in_force:
            self.in_force[stored.id] = stored
        return RuleResult(action=action, lesson=stored, change=change, reason=reason)


def _told(new: Lesson, replaced: Sequence[Lesson], narrowed: Lesson | None, clashing: Sequence[Lesson]) -> str:
    if new.unconfirmed:
        holds = "It holds for this session" if new.session else "It may be only for this work, so it waits"
        return f"{holds}." if is_unknown(new.user) else f"{holds}, and lasts once it is said again or confirmed."
    if replaced:
        return f"It replaces: {replaced[0].text}"
    if narrowed:
        return f"It is an exception to: {narrowed.text}"
    return (
        f"It is kept beside a lesson that it may conflict with: {clashing[0].text}" if clashing else "It is a new rule."
    )


def edits_of(lesson: Lesson, values: Mapping[str, Any]) -> list[Edit]:
    """The edits that give a lesson these values."""
    old = {column: getattr(lesson, column) for column in values}
    old = {column: list(value) if isinstance(value, tuple) else value for column, value in old.items()}
    return [
        Edit("lessons", lesson.id, column, old[column], new) for column, new in values.items() if new != old[column]
    ]


def _blocker(new: Lesson, related: Related, in_force: Mapping[str, Lesson]) -> Lesson | None:
    """A lesson that the new one would override without the right to."""
    if new.origin == "operator":
        return None
    protected = ("operator",) if new.origin == "user" else ("operator", "user")
    opposed = [old for old, relation in related if relation in ("reversal", "exception")]
    binding = (old for old in in_force.values() if old.user in (None, new.user) and old.standing and not old.context)
    opposed += [old for old in binding if checks_conflict(new, old)]
    return next((old for old in opposed if old.origin in protected and not old.unconfirmed), None)


def _blocked(blocker: Lesson) -> str:
    whose = "an operator's rule" if blocker.origin == "operator" else "a user's stated wish"
    return f"It would override {whose}: {blocker.text}"


def may_replace(new: Lesson, old: Lesson) -> bool:
    reaches = not new.unconfirmed or (old.unconfirmed and old.session == new.session)
    return reaches and old.user == new.user and precedence.rank(new) >= precedence.rank(old)


def _is_twin(old: Lesson, new: Lesson) -> bool:
    same_place = (old.user, old.context) == (new.user, new.context)
    return same_place and may_replace(new, old) and same_words(old.text, new.text)


def _has_terms_of(old: Lesson, new: Lesson) -> bool:
    terms = attrgetter("text", "origin", "standing", "until", "checks", "unconfirmed", "drawn_from")
    return bool(terms(old) == terms(new))


def _prevails(old: Lesson, new: Lesson) -> bool:
    """Whether the old lesson was in fact said later, as when a log from last year is replayed."""
    same_voice = old.origin == new.origin == "user" and old.user == new.user
    return same_voice and not old.unconfirmed and said_later(old.said_at, new.said_at)


def _is_borne_out(new: Lesson, related: Related) -> bool:
    """Whether an unconfirmed rule was said on another occasion too, or takes up one that lasts."""
    own = [(old, how) for old, how in related if old.user == new.user and old.origin == "user"]
    if any(how == "repeat" and (not old.session or old.session != new.session) for old, how in own):
        return True
    words, reversed_ = (
        new.source.words or new.text,
        [old for old, how in own if how == "reversal" and not old.unconfirmed],
    )
    likely = (new.confidence or 0) >= _LASTING_AS_A_REVERSAL
    return likely and any(not points_at_work_in_hand(words, beside=old.text) for old in reversed_)


def _stands_for(old: Lesson, draft: Draft) -> bool:
    """Whether the old lesson already does all that its repeat would."""
    new = draft.lesson
    if new.origin == "inferred":
        return not old.unconfirmed
    # A copy is erased with the user it was drawn from, and the repeat must outlive that.
    if old.drawn_from not in (None, new.drawn_from) or (draft.domain_given and new.domain != old.domain):
        return False
    lasts = old.until is None or (new.until is not None and new.until <= old.until)
    same_terms = lasts and (old.context is None) == (new.context is None)
    given_checks = new.origin == "operator" and (old.checks, old.standing) != (new.checks, new.standing)
    return old.user == new.user and precedence.rank(old) >= precedence.rank(new) and same_terms and not given_checks

"""Turn rules into lessons: a repeat reinforces, a reversal replaces, and an exception stands beside its rule."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from hardwon.learning import indexes, precedence
from hardwon.learning.checks import infer_checks
from hardwon.learning.relations import relate
from hardwon.learning.space import Space
from hardwon.recall.embedder import Vectors
from hardwon.recall.embedding import pack
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import Action, Change, Lesson, Origin, Relation, Rule, RuleResult, Source, Status
from hardwon.store import changes, lessons
from hardwon.store.changes import Edit

_Related = Sequence[tuple[Lesson, Relation]]


@dataclass(frozen=True, slots=True)
class Draft:
    """A lesson with its vector, not yet in force."""

    lesson: Lesson
    vector: Vectors | None
    domain_given: bool = False


def draft_lessons(
    space: Space, rules: Sequence[Rule], *, origin: Origin, user: str | None, episodes: Sequence[str] = ()
) -> list[Draft]:
    """Do the slow part, before any lock is taken."""
    texts = [rule.text for rule in rules]
    vectors = [None] * len(rules) if space.encoder is None else list(space.encoder.encode(texts))
    created = now()
    return [
        Draft(
            Lesson(
                id=new_id("les"),
                text=rule.text,
                user=user,
                origin=origin,
                # Stored as retired and then changed to its real status, so that undoing the change retires it.
                status="retired",
                domain=rule.domain,
                standing=rule.standing,
                context=rule.context,
                until=rule.until,
                checks=infer_checks(rule.text, context=rule.context),
                source=Source(words=rule.words or None, episodes=tuple(episodes)),
                created_at=created,
                updated_at=created,
            ),
            vector,
        )
        for rule, vector in zip(rules, vectors, strict=True)
    ]


@contextmanager
def revising(space: Space, user: str | None, drafts: Sequence[Draft] = ()) -> Iterator["Revision"]:
    """One transaction on the lessons that a user sees."""
    vector = drafts[0].vector if drafts else None
    if drafts:
        # Catching up may call the embedder, so it is first done outside the lock.
        _in_force(space, user, vector)
    with space.database.write() as connection:
        yield Revision(space, connection, space.scope(user), _in_force(space, user, vector) if drafts else {})


def _in_force(space: Space, user: str | None, vector: Vectors | None) -> dict[str, tuple[Lesson, Vectors | None]]:
    moment = now()
    with indexes.current(space, indexes.LESSONS, user, space.state(vector)) as found:
        entries = [entry for index in found for entry in index.entries()]
    return {lesson.id: (lesson, known) for lesson, known in entries if lesson.until is None or lesson.until > moment}


@dataclass(slots=True)
class Revision:
    space: Space
    connection: Connection
    scope: Scope
    in_force: dict[str, tuple[Lesson, Vectors | None]]
    _taught: set[str] = field(default_factory=set)

    def learn(self, draft: Draft, *, status: Status = "active", replacing: Lesson | None = None) -> RuleResult:
        """Store a new rule and reconcile it with those in force. `replacing` names a lesson that it is an edit of."""
        new = draft.lesson
        related = self._related(draft, without=replacing)
        if blocker := _blocker(new, related, self.in_force):
            return RuleResult(action="ignored", lesson=None, reason=_blocked(blocker))
        repeated = next((old for old, relation in related if relation == "repeat" and _stands_for(old, draft)), None)
        if repeated and replacing is None:
            return self._reinforce(repeated, new, related, counts=status == "active")
        lessons.insert(self.connection, self.scope, new, pack(self.space.encoder, draft.vector))
        if status == "pending":
            change = self.change(new, {"status": status}, action="proposed", by=new.origin, reason="")
            return self._result("added", new, change, "It waits for an operator's approval.")
        edited: _Related = [(replacing, "reversal")] if replacing else []
        return self._enact(draft, status, [*edited, *related], by=new.origin)

    def admit(self, draft: Draft, *, by: Origin, reason: str, evidence: Mapping[str, Any] | None = None) -> RuleResult:
        """Put a stored, pending lesson in force."""
        related = self._related(draft, without=None)
        if blocker := _blocker(draft.lesson, related, self.in_force):
            return RuleResult(action="ignored", lesson=draft.lesson, reason=_blocked(blocker))
        status: Status = "probation" if draft.lesson.origin == "inferred" else "active"
        return self._enact(draft, status, related, by=by, reason=reason, evidence=evidence)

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

    def _related(self, draft: Draft, *, without: Lesson | None) -> _Related:
        skipped = {draft.lesson.id, without.id if without else None}
        related = relate(
            draft.lesson, draft.vector, [entry for id, entry in self.in_force.items() if id not in skipped]
        )
        # Rules given in one breath are meant to hold together.
        return [(old, "unsure" if how == "reversal" and old.id in self._taught else how) for old, how in related]

    def _reinforce(self, old: Lesson, new: Lesson, related: _Related, *, counts: bool) -> RuleResult:
        if not counts or old.id in self._taught:
            return RuleResult(action="ignored", lesson=indexes.detached(old), reason="That lesson is already in force.")
        reversed_ = [other for other, relation in related if relation == "reversal" and _may_replace(new, other)]
        change = self.change(
            old,
            {"support": old.support + 1},
            action="reinforced",
            by=new.origin,
            reason="It was taught again.",
            evidence={"episodes": list(new.source.episodes)},
            also=self._replace(reversed_, by=old),
        )
        return self._result("reinforced", old, change, "It repeats a lesson in force.", self.in_force[old.id][1])

    def _enact(
        self,
        draft: Draft,
        status: Status,
        related: _Related,
        *,
        by: Origin,
        reason: str = "",
        evidence: Mapping[str, Any] | None = None,
    ) -> RuleResult:
        new = draft.lesson
        replaced = [old for old, relation in related if relation in ("repeat", "reversal") and _may_replace(new, old)]
        narrowed = next((old for old, relation in related if relation == "exception"), None)
        unsure = [old for old, relation in related if relation == "unsure"]
        values = {
            "status": status,
            "exception_to": narrowed.id if narrowed else None,
            "may_conflict_with": [old.id for old in unsure],
            "review": "It may conflict with an earlier lesson; both are in force." if unsure else None,
        }
        action: Action = "replaced" if replaced else "added"
        told = (
            f"It replaces: {replaced[0].text}"
            if replaced
            else f"It is an exception to: {narrowed.text}"
            if narrowed
            else f"It is kept beside a lesson that it may conflict with: {unsure[0].text}"
            if unsure
            else "It is a new rule."
        )
        change = self.change(
            new,
            values,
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
        return self._result(action, new, change, told, draft.vector)

    def _replace(self, replaced: Sequence[Lesson], *, by: Lesson) -> list[Edit]:
        for old in replaced:
            self.in_force.pop(old.id, None)
        return [edit for old in replaced for edit in edits_of(old, {"status": "replaced", "replaced_by": by.id})]

    def _result(
        self, action: Action, lesson: Lesson, change: Change, reason: str, vector: Vectors | None = None
    ) -> RuleResult:
        stored = replace(lessons.get(self.connection, self.scope, lesson.id), source=lesson.source)
        self._taught.add(stored.id)
        if stored.status != "pending":
            self.in_force[stored.id] = (stored, vector)
        return RuleResult(action=action, lesson=stored, change=change, reason=reason)


def edits_of(lesson: Lesson, values: Mapping[str, Any]) -> list[Edit]:
    """The edits that give a lesson these values."""
    old = {column: getattr(lesson, column) for column in values}
    old = {column: list(value) if isinstance(value, tuple) else value for column, value in old.items()}
    return [
        Edit("lessons", lesson.id, column, old[column], new) for column, new in values.items() if new != old[column]
    ]


def _blocker(new: Lesson, related: _Related, in_force: Mapping[str, tuple[Lesson, Vectors | None]]) -> Lesson | None:
    """A lesson that the new one would override without the right to."""
    if new.origin == "operator":
        return None
    protected = ("operator",) if new.origin == "user" else ("operator", "user")
    opposed = [old for old, relation in related if relation in ("reversal", "exception")]
    opposed += [
        old for old, _ in in_force.values() if old.standing and not old.context and precedence.checks_conflict(new, old)
    ]
    return next((old for old in opposed if old.origin in protected), None)


def _blocked(blocker: Lesson) -> str:
    whose = "an operator's rule" if blocker.origin == "operator" else "a user's stated wish"
    return f"It would override {whose}: {blocker.text}"


def _may_replace(new: Lesson, old: Lesson) -> bool:
    return old.user == new.user and precedence.rank(new) >= precedence.rank(old)


def _stands_for(old: Lesson, draft: Draft) -> bool:
    """Whether the old lesson already does all that its repeat would."""
    new = draft.lesson
    if new.origin == "inferred":
        return True
    if draft.domain_given and new.domain != old.domain:
        return False
    lasts = old.until is None or (new.until is not None and new.until <= old.until)
    same_terms = lasts and (old.context is None) == (new.context is None)
    given_checks = new.origin == "operator" and (old.checks, old.standing) != (new.checks, new.standing)
    return old.user == new.user and precedence.rank(old) >= precedence.rank(new) and same_terms and not given_checks

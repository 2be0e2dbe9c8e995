"""What operators and reflection do to lessons: teach, propose, edit, approve, retire and undo."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.checks.kinds import validate_check
from hardwon.feedback.reader import describe_rule
from hardwon.lessons import precedence
from hardwon.lessons.relating import relate, same_words
from hardwon.lessons.revision import Draft, Revision, draft_lessons, held_lessons, revising
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import Scope, is_unknown, now
from hardwon.records.lessons import IN_FORCE, Change, Check, Learned, Lesson, Origin, RuleResult, Status
from hardwon.records.limits import MAX_LESSON
from hardwon.records.messages import Said
from hardwon.records.workflows import live_version
from hardwon.store.tables import changes, lessons, workflows
from hardwon.store.tables.rows import columns_of


@dataclass(frozen=True, slots=True)
class Terms:
    """What the caller says about a rule. Whatever is None is read from its words."""

    domain: str | None = None
    standing: bool | None = None
    context: str | None = None
    until: datetime | None = None
    checks: Sequence[Check] | None = None

    def checked(self) -> dict[str, Any]:
        given = {
            "domain": inputs.optional_name(self.domain, "domain"),
            "standing": None if self.standing is None else inputs.flag(self.standing, "standing"),
            "context": inputs.optional_name(self.context, "context"),
            "until": inputs.optional_moment(self.until, "until"),
            "checks": None if self.checks is None else valid_checks(self.checks),
        }
        return {name: value for name, value in given.items() if value is not None}


def teach(env: AgentEnv, text: str, *, user: str | None, terms: Terms) -> Learned:
    draft = draft_of(env, text, origin="operator", user=user, terms=terms)
    for old, _ in held_lessons(env, draft.lesson.user, draft.vector).values():
        if (old.origin, old.user) == ("operator", user) and same_words(old.text, draft.lesson.text):
            # Taught again, it keeps what was set before and is not given now.
            kept = {name: getattr(old, name) for name in ("domain", "standing") if getattr(terms, name) is None}
            draft = replace(draft, lesson=replace(draft.lesson, **kept))
    with revising(env, user, [draft]) as revision:
        return learned_of(revision.learn(draft))


def propose(
    env: AgentEnv, text: str, *, user: str | None, terms: Terms, status: Status, reason: str, episodes: Sequence[str]
) -> Lesson:
    """An inferred lesson, or the one in force that already says the same."""
    draft = draft_of(env, text, origin="inferred", user=user, terms=terms, episodes=episodes)
    source = replace(draft.lesson.source, words=inputs.spoken(reason, "reason", allow_empty=True) or None)
    draft = Draft(replace(draft.lesson, source=source), draft.vector)
    if earlier := _proposed_before(env, draft):
        if earlier.status == "pending" == status:
            return earlier
        if earlier.status == "retired":
            raise ConflictError(f"That says the same as the retired lesson {earlier.id}: {earlier.text}")
    with revising(env, user, [draft]) as revision:
        result = revision.learn(draft, status=status)
    if result.lesson is None:
        raise ConflictError(result.reason)
    return result.lesson


def edit(env: AgentEnv, scope: Scope, id: str, text: str | None, terms: Terms) -> Learned:
    """Replace a lesson with an operator's version of it."""
    old = own_lesson(env, scope, id, (*IN_FORCE, "pending"))
    kept = Terms(old.domain, old.standing, old.context, old.until, old.checks if text is None else None)
    terms = Terms(**columns_of(kept) | terms.checked())
    draft = draft_of(env, old.text if text is None else text, origin="operator", user=old.user, terms=terms)
    source = replace(draft.lesson.source, episodes=old.source.episodes)
    draft = Draft(replace(draft.lesson, drawn_from=old.drawn_from, source=source), draft.vector)
    with revising(env, old.user, [draft]) as revision:
        return learned_of(revision.learn(draft, replacing=old))


def approve(
    env: AgentEnv, scope: Scope, id: str, *, by: Origin, reason: str, evidence: Mapping[str, Any] | None = None
) -> Change:
    """Put a pending lesson in force, or clear the flag on one that is in force and under review."""
    lesson = own_lesson(env, scope, id, (*IN_FORCE, "pending"))
    inputs.text(reason, "reason", allow_empty=True)
    if lesson.status != "pending" and not lesson.unconfirmed:
        if lesson.review is None:
            raise ConflictError(f"The lesson {id} is already in force, and is not under review.")
        cleared: dict[str, Any] = {"review": None, "may_conflict_with": []}
        with revising(env, lesson.user) as revision:
            return revision.change(lesson, cleared, action="reviewed", by=by, reason=reason)
    draft = Draft(lesson, env.embed(lesson.text))
    with revising(env, lesson.user, [draft]) as revision:
        result = revision.admit(draft, by=by, reason=reason or "It was approved.", evidence=evidence)
    if result.change is None:
        raise ConflictError(result.reason)
    return result.change


def confirm(env: AgentEnv, scope: Scope, id: str, *, by: Origin) -> Change:
    """Make an unconfirmed lesson last. An operator may also end a probation."""
    lesson = own_lesson(env, scope, id, (*IN_FORCE, "pending"))
    if lesson.status == "probation" and by == "operator":
        with revising(env, lesson.user) as revision:
            reason = "An operator ended its probation, so it is no longer withheld."
            return revision.change(lesson, {"status": "active"}, action="confirmed", by=by, reason=reason)
    require_confirmable(lesson)
    return approve(env, scope, id, by=by, reason="It was confirmed.")


def require_confirmable(lesson: Lesson) -> None:
    id = lesson.id
    if not lesson.unconfirmed:
        state = "waits for an operator, who can approve it" if lesson.status == "pending" else "already lasts"
        raise ConflictError(f"The lesson {id} {state}.")
    if is_unknown(lesson.user):
        raise ConflictError(f"The lesson {id} comes from someone unknown, so it cannot last for them. Name the user.")


def retire(
    env: AgentEnv, scope: Scope, id: str, *, by: Origin, reason: str, evidence: Mapping[str, Any] | None = None
) -> Change:
    lesson = own_lesson(env, scope, id, (*IN_FORCE, "pending"))
    inputs.text(reason, "reason", allow_empty=True)
    with revising(env, lesson.user) as revision:
        return revision.change(
            lesson, {"status": "retired", "said_at": now()}, action="retired", by=by, reason=reason, evidence=evidence
        )


def undo(env: AgentEnv, scope: Scope, id: str, *, by: Origin, reason: str) -> Change:
    inputs.text(reason, "reason", allow_empty=True)
    with env.database.read() as connection:
        statuses = changes.lesson_statuses_before(connection, scope, inputs.name(id, "id"))
        ids = [it for it, status in statuses.items() if status in IN_FORCE]
        # An agent-wide change may have touched any user's lessons.
        returning = lessons.get_many(connection, replace(scope, all_users=scope.user is None), ids)
    drafts = [Draft(it, env.embed(it.text)) for it in returning if it.status not in IN_FORCE]
    with revising(env, scope.user, drafts) as revision:
        change = changes.undo(revision.connection, scope, id, by=by, reason=reason)
        for draft in drafts:
            _require_no_successor(revision, draft, leaving=statuses)
        versions = workflows.versions(revision.connection, scope, change.subject)
        if live_version(versions) is not live_version(versions[::-1]):
            raise ConflictError(f"Another version of {change.subject!r} has gone live since. Undo that change first.")
    return change


def _require_no_successor(revision: Revision, draft: Draft, *, leaving: Container[str]) -> None:
    """A lesson cannot come back beside one that was taught in its absence, and says the same or the opposite."""
    back = draft.lesson
    for lesson, relation in revision.related(draft):
        later = lesson.id not in leaving and lesson.updated_at > back.updated_at and lesson.session == back.session
        if later and relation in ("repeat", "reversal") and precedence.rank(lesson) == precedence.rank(back):
            raise ConflictError(f"The lesson {lesson.id} has taken its place since. Retire that first: {lesson.text}")


def draft_of(
    env: AgentEnv, text: str, *, origin: Origin, user: str | None, terms: Terms, episodes: Sequence[str] = ()
) -> Draft:
    text = inputs.spoken(text, "A lesson", limit=MAX_LESSON).strip()
    given = terms.checked()
    rule = replace(describe_rule(text, now=now()), text=text, words=text)
    cited = inputs.names(episodes, "episodes", limit=1_000)
    (draft,) = draft_lessons(env, [rule], origin=origin, said=Said(inputs.optional_name(user, "user")), episodes=cited)
    return Draft(replace(draft.lesson, **given), draft.vector, domain_given="domain" in given)


def _proposed_before(env: AgentEnv, draft: Draft) -> Lesson | None:
    state = env.state(draft.vector)
    with env.database.read() as connection:
        found = lessons.inferred_with_status(connection, env.scope(draft.lesson.user), ("retired", "pending"))
    vectors = indexes.stored_vectors(env, state, found)
    earlier = [(lesson, vector) for (lesson, _), vector in zip(found, vectors, strict=True)]
    return next((old for old, relation in relate(draft.lesson, draft.vector, earlier) if relation == "repeat"), None)


def own_lesson(env: AgentEnv, scope: Scope, id: str, statuses: Sequence[Status]) -> Lesson:
    with env.database.read() as connection:
        lesson = lessons.get(connection, scope, inputs.name(id, "id"))
    scope.require_own(lesson.user, f"The lesson {id}")
    if lesson.status not in statuses:
        raise ConflictError(f"The lesson {id} is {lesson.status}. Undo the change that made it so, or teach it again.")
    return lesson


def valid_checks(checks: Sequence[Check]) -> tuple[Check, ...]:
    if not isinstance(checks, list | tuple) or not all(isinstance(check, Check) for check in checks):
        raise InputError("checks must be a list of Check(kind, args).")
    for check in checks:
        validate_check(check)
    return tuple(Check(check.kind, inputs.metadata(check.args, "A check's arguments")) for check in checks)


def learned_of(result: RuleResult) -> Learned:
    return Learned(
        kind="correction",
        results=(result,),
        lessons=(result.lesson,) if result.lesson and result.change else (),
        **columns_of(result),
    )

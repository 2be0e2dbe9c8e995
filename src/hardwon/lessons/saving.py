"""Store an operator's rules exactly as given, in place of just the lessons that they name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.lessons.revision import Draft, revising
from hardwon.lessons.teaching import Terms, draft_of, own_lesson
from hardwon.records import inputs
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Lesson, Origin, RuleResult
from hardwon.records.previews import ExactRule
from hardwon.store.tables import changes, lessons


@dataclass(frozen=True, kw_only=True, slots=True)
class Roots:
    """What a rule began as, so that it is erased with the user whose words it holds."""

    lesson: str | None = None
    """The id of the lesson that it is an edit or a copy of."""
    episodes: tuple[str, ...] = ()
    speaker: str | None = None
    origin: Origin = "operator"
    """It is "user" where the operator is also the one who talks to the agent, and may take it back in words."""


def exact_draft(env: AgentEnv, rule: ExactRule) -> Draft:
    terms = Terms(None, rule.standing, rule.context, rule.until, rule.checks)
    draft = draft_of(env, rule.text, origin="operator", user=rule.user, terms=terms)
    read = draft.lesson
    return Draft(replace(read, context=rule.context and read.context, until=rule.until and read.until), draft.vector)


@contextmanager
def saving(
    env: AgentEnv, scope: Scope, rules: Sequence[ExactRule], roots: Roots
) -> Iterator[tuple[Connection, list[RuleResult]]]:
    """All or none, as one change. The caller may add to the transaction."""
    for rule in rules:
        scope.require_own(rule.user, "That rule")
    env = env.drawn_from(roots.episodes) if roots.episodes else env
    original = _original(env, scope, roots.lesson) if roots.lesson else None
    drafts = [_rooted(exact_draft(env, rule), roots, original) for rule in rules]
    replaced = {id: own_lesson(env, scope, id, (*IN_FORCE, "pending")) for rule in rules for id in rule.replaces}
    with revising(env, scope.user, drafts, all_users=scope.all_users) as revision:
        if original:
            # Its user may have been erased meanwhile.
            lessons.get(revision.connection, scope, original.id)
        owners = {it.user for it in rules} | {it.user for it in replaced.values()}
        results = [
            revision.place(
                draft, replacing=[replaced.pop(id) for id in rule.replaces if id in replaced], beside=rule.beside
            )
            for draft, rule in zip(drafts, rules, strict=True)
        ]
        made = [it.change for it in results if it.change]
        if made and (len(made) > 1 or len(owners) > 1):
            owner = owners.pop() if len(owners) == 1 else None
            one = changes.merge(revision.connection, scope, made, action="saved", user=owner, reason="")
            results = [replace(it, change=it.change and one) for it in results]
        yield revision.connection, results


def speaker_of(original: Lesson, user: str | None) -> str | None:
    """Whose words a lesson for `user` holds, if it is made from this one and they are another's."""
    speaker = original.drawn_from or original.user
    return None if speaker == user else speaker


def _original(env: AgentEnv, scope: Scope, id: str) -> Lesson:
    with env.database.read() as connection:
        lessons.get(connection, scope, inputs.name(id, "id"))
        # A user's view leaves out whom it was drawn from.
        return lessons.get(connection, env.scope(all_users=True), id)


def _rooted(draft: Draft, roots: Roots, original: Lesson | None) -> Draft:
    new, cited = draft.lesson, roots.episodes
    speaker = None if roots.speaker == new.user else roots.speaker
    if original:
        speaker = speaker_of(original, new.user)
        cited = original.source.episodes if original.user == new.user else ()
        new = replace(new, domain=original.domain)
    new = replace(new, origin=roots.origin)
    return Draft(replace(new, drawn_from=speaker, source=replace(new.source, episodes=cited)), draft.vector)

"""Write an agent's lessons and workflows as a file, and bring an agent into line with one."""

from collections.abc import Sequence
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.files.lesson_files import Entry, as_toml, from_toml
from hardwon.lessons.relating import relate
from hardwon.lessons.revision import Draft, revising
from hardwon.lessons.teaching import Terms, draft_of
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, Applied, Change, Lesson
from hardwon.records.workflows import Workflow
from hardwon.store.tables import changes, lessons, workflows
from hardwon.workflows.versions import amend, write_version

_REASON = "A file of lessons was applied."


def as_file(env: AgentEnv, scope: Scope) -> str:
    return as_toml(*_in_force(env, scope))


def apply_file(env: AgentEnv, text: str, *, dry_run: bool) -> Applied:
    """All of it is checked before anything changes."""
    entries, wanted = from_toml(text)
    held, live = _in_force(env, env.scope(all_users=True))
    unmatched = list(held)
    placed: list[tuple[Draft, Lesson | None]] = []
    for number, entry in enumerate(entries, 1):
        try:
            terms = Terms(entry.domain, entry.standing, entry.context, entry.until, entry.checks)
            given = terms.checked()
        except InputError as error:
            raise InputError(f"Lesson {number}: {error}") from error
        twins = (it for it in unmatched if (it.user, it.text) == (entry.user, entry.text))
        if old := min(twins, key=lambda it: it.context != entry.context, default=None):
            unmatched.remove(old)
        has_expired = "until" in given and given["until"] <= now()
        if has_expired:
            unmatched += [old] if old else []
        elif old is None or not _is_as_given(old, entry, given):
            placed.append((_draft(env, entry, terms, old), old))
    # A user's lessons are theirs, and a lesson on probation is still being measured.
    gone = [it for it in unmatched if it.user is None and it.status == "active"]
    rewritten = [name for name, body in wanted.items() if (name, body) not in {(it.name, it.text) for it in live}]
    dropped = [it for it in live if it.name not in wanted]
    made: list[Change] = []
    if not inputs.flag(dry_run, "dry_run"):
        made = [
            *_change_lessons(env, placed, gone),
            *_change_workflows(env, {it: wanted[it] for it in rewritten}, dropped),
        ]
    return Applied(
        added=tuple(draft.lesson.text for draft, old in placed if old is None),
        changed=tuple(draft.lesson.text for draft, old in placed if old),
        retired=tuple(it.text for it in gone),
        saved_workflows=tuple(rewritten),
        retired_workflows=tuple(it.name for it in dropped),
        changes=tuple(it.id for it in made),
    )


def _in_force(env: AgentEnv, scope: Scope) -> tuple[list[Lesson], list[Workflow]]:
    """Oldest first, which is the order in which they must be taught again."""
    with env.database.snapshot() as connection:
        found = lessons.with_status(connection, scope, IN_FORCE)
        live = [it for it in workflows.versions(connection, env.scope()) if it.status == "live"]
    lasting = (it for it in found if it.session is None and (it.until is None or it.until > now()))
    return sorted(lasting, key=lambda it: (it.user or "", it.id)), live


def _is_as_given(old: Lesson, entry: Entry, given: dict[str, object]) -> bool:
    whole = {"context": None, "until": None} if entry.standing is not None else {}
    return old.origin == entry.origin and all(getattr(old, name) == value for name, value in (whole | given).items())


def _draft(env: AgentEnv, entry: Entry, terms: Terms, old: Lesson | None) -> Draft:
    """An entry that says whether it is standing says all its terms. A bare one is read as `teach` reads it."""
    draft = draft_of(env, entry.text, origin=entry.origin, user=entry.user, terms=terms)
    new = replace(draft.lesson, session=None, unconfirmed=False, review=None)
    if entry.standing is not None:
        new = replace(new, context=entry.context, until=entry.until and new.until)
    return Draft(replace(new, drawn_from=old.drawn_from, source=old.source) if old else new, draft.vector)


def _change_lessons(
    env: AgentEnv, placed: Sequence[tuple[Draft, Lesson | None]], gone: Sequence[Lesson]
) -> list[Change]:
    drafts = [draft for draft, _ in placed]
    among = [
        relate(
            it.lesson,
            it.vector,
            [(old.lesson, old.vector) for old in drafts[:at] if old.lesson.user in (None, it.lesson.user)],
        )
        for at, it in enumerate(drafts)
    ]
    with revising(env, None, drafts, all_users=True) as revision:
        retired = {"status": "retired", "said_at": now()}
        made = [revision.change(it, retired, action="retired", by="operator", reason=_REASON) for it in gone]
        for lesson in gone:
            revision.in_force.pop(lesson.id, None)
        for (draft, old), also in zip(placed, among, strict=True):
            result = revision.place(draft, replacing=[old] if old else [], also=also)
            made += [result.change] if result.change else []
        if not made:
            return []
        return [changes.merge(revision.connection, revision.scope, made, action="applied", user=None, reason=_REASON)]


def _change_workflows(env: AgentEnv, rewritten: dict[str, str], dropped: Sequence[Workflow]) -> list[Change]:
    for name, text in rewritten.items():
        write_version(env, name, text, status="live", origin="operator", reason=_REASON)
    with env.database.write() as connection:
        made = [changes.history(connection, env.scope(), name)[-1] for name in rewritten]
        retired = {"status": "replaced"}
        return made + [
            amend(connection, env, it, retired, action="retired", by="operator", reason=_REASON) for it in dropped
        ]

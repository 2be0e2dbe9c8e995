"""Write an agent's lessons and workflows as a file, and bring an agent into line with one."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.evals.cases import digest
from hardwon.files.lesson_files import Entry, as_toml, from_toml
from hardwon.lessons.revision import Draft
from hardwon.lessons.teaching import Terms, draft_of
from hardwon.lessons.tidying import APPLIED, APPLIED_REASON, file_all
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, MANY, Applied, Change, Lesson
from hardwon.records.workflows import Workflow
from hardwon.store.tables import changes, lessons, workflows
from hardwon.workflows.versions import amend, write_version


def as_file(env: AgentEnv, scope: Scope) -> str:
    return as_toml(*_in_force(env, scope))


def apply_file(env: AgentEnv, text: str, *, dry_run: bool, exact: bool) -> Applied:
    """All of it is checked before anything changes.

    An agent goes on learning after its file is written. So unless `exact`, a file takes away only what the last one
    held, and brings back nothing that was taken away by other means.
    """
    dry_run, exact = inputs.flag(dry_run, "dry_run"), inputs.flag(exact, "exact")
    entries, wanted = from_toml(text)
    held, live = _in_force(env, env.scope(all_users=True))
    filed = _last_filed(env)
    placed, absent = _compared(env, entries, held)
    left_out = [] if exact else _taken_back(env, [draft.lesson for draft, old in placed if old is None])
    placed = [(draft, old) for draft, old in placed if draft.lesson not in left_out]
    gone = [it for it in absent if exact or _mark(it.text) in filed]
    ours = [it for it in live if exact or _mark(it.name, it.text) in filed]
    differing = {name: body for name, body in wanted.items() if (name, body) not in {(it.name, it.text) for it in live}}
    outdated = [] if exact else _superseded(env, differing, but={it.name for it in ours})
    rewritten = {name: body for name, body in differing.items() if name not in outdated}
    dropped = [it for it in ours if it.name not in wanted]
    marks = {_mark(it.text) for it in entries if it.user is None} | {_mark(*it) for it in wanted.items()}
    made: list[Change] = []
    if not dry_run:
        if placed or gone or marks != filed:
            made.append(file_all(env, placed, gone, filed=sorted(marks)))
        made += _change_workflows(env, rewritten, dropped)
    return Applied(
        added=tuple(draft.lesson.text for draft, old in placed if old is None),
        changed=tuple(draft.lesson.text for draft, old in placed if old),
        retired=tuple(it.text for it in gone),
        kept=tuple(it.text for it in absent if it not in gone),
        left_out=tuple(it.text for it in left_out),
        saved_workflows=tuple(rewritten),
        retired_workflows=tuple(it.name for it in dropped),
        kept_workflows=(*outdated, *(it.name for it in live if it.name not in wanted and it not in dropped)),
        changes=tuple(it.id for it in made),
    )


def _compared(
    env: AgentEnv, entries: Sequence[Entry], held: Sequence[Lesson]
) -> tuple[list[tuple[Draft, Lesson | None]], list[Lesson]]:
    """What the file adds or changes, each with the lesson that it changes; and the lessons that it lacks."""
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
    return placed, [it for it in unmatched if it.user is None and it.status == "active"]


def _mark(*texts: str) -> str:
    """Stands for a lesson or a workflow in the log of changes, which holds no words."""
    return digest(*texts)[:12]


def _last_filed(env: AgentEnv) -> set[str]:
    with env.database.read() as connection:
        applied = [it for it in changes.history(connection, env.scope(), MANY) if it.action == APPLIED]
    return next((set(it.evidence.get("filed", ())) for it in reversed(applied) if not it.undone_by), set())


def _taken_back(env: AgentEnv, new: Sequence[Lesson]) -> list[Lesson]:
    """Those that were here, and that something other than a file retired or replaced."""
    scope = env.scope(all_users=True)
    with env.database.snapshot() as connection:
        ended = sorted(lessons.with_status(connection, scope, ("retired", "replaced")), key=lambda it: it.id)
        latest = {(it.user, it.text): it.id for it in ended}
        return [
            it
            for it in new
            if (id := latest.get((it.user, it.text)))
            for last in changes.history(connection, scope, id)[-1:]
            if last.action not in (APPLIED, "undone")
        ]


def _superseded(env: AgentEnv, texts: Mapping[str, str], *, but: Set[str]) -> list[str]:
    """The workflows whose text in the file is that of a version which something other than a file ended."""
    with env.database.read() as connection:
        known = workflows.versions(connection, env.scope())
        earlier = {(it.name, it.text) for it in known if it.status in ("replaced", "rejected")}
        return [
            name
            for name, text in texts.items()
            if (name, text) in earlier and name not in but
            for last in changes.history(connection, env.scope(), name)[-1:]
            if last.reason != APPLIED_REASON and last.action != "undone"
        ]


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


def _change_workflows(env: AgentEnv, rewritten: dict[str, str], dropped: Sequence[Workflow]) -> list[Change]:
    for name, text in rewritten.items():
        write_version(env, name, text, status="live", origin="operator", reason=APPLIED_REASON)
    with env.database.write() as connection:
        made = [changes.history(connection, env.scope(), name)[-1] for name in rewritten]
        retired = {"status": "replaced"}
        return made + [
            amend(connection, env, it, retired, action="retired", by="operator", reason=APPLIED_REASON)
            for it in dropped
        ]

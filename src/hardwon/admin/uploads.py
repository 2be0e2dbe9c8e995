"""Log an upload as one change, and take it back: its episodes, and the lessons and facts that it taught."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from hardwon import loop
from hardwon.agent_env import AgentEnv
from hardwon.lessons import teaching
from hardwon.memories import storing
from hardwon.records.episodes import SPANS
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.lessons import TAKEN_BACK, UPLOADED, Change
from hardwon.store.queries import retention, uploads
from hardwon.store.tables import agents, changes, episodes, lessons, rows

_SUBJECT = "an upload"


@dataclass(slots=True)
class Upload:
    env: AgentEnv
    """What is written through it belongs to the upload."""
    change: Change | None = None
    """Set at the end, if anything was added."""


@contextmanager
def uploading(env: AgentEnv, name: str) -> Iterator[Upload]:
    """One that is broken off is logged too, with what it had added."""
    added, scope = uploads.Added(), env.scope()
    upload = Upload(replace(env, database=env.database.provided(added.watch)))
    try:
        yield upload
    finally:
        if added.ids:
            with env.database.read() as connection:
                evidence = {"count": len(added.ids.get("episodes", ())), "added": added.runs(connection, scope)}
            with env.database.write() as connection:
                upload.change = changes.make(
                    connection,
                    scope,
                    [],
                    action=UPLOADED,
                    by="operator",
                    evidence=evidence,
                    subject=_SUBJECT,
                    user=None,
                    reason=name,
                )


def take_back(env: AgentEnv, upload: Change, *, reason: str) -> Change:
    """For good, and safe to repeat after a crash. What has been built on since stays, and the evidence counts it."""
    if upload.undone_by:
        raise ConflictError("That upload has already been taken back.")
    scope, runs = env.scope(all_users=True), upload.evidence["added"]
    with env.database.read() as connection:
        ids = {name: uploads.remaining(connection, scope, runs, name) for name in runs}
        touched = uploads.touched_by_others(connection, scope, ids["changes"]) if ids.get("changes") else set()
    undone = _undo_all(env, ids.get("changes", ()), touched)
    with env.database.write() as connection:
        taught = lessons.get_many(connection, scope, ids.get("lessons", ()))
        gone = [it.id for it in taught if it.status == "retired" and it.id not in touched]
        uploads.delete(connection, scope, "lessons", gone)
        uploads.delete(connection, scope, "changes", undone)
        for table in ("feedback", "messages"):
            uploads.delete(connection, scope, table, ids.get(table, ()))
        facts = storing.delete_in(connection, env, scope, ids.get("memories", ()))
        # An index of lessons cannot tell by itself that one was deleted.
        agents.tick(connection, scope, "epoch")
    deleted = _delete_episodes(env, ids.get("episodes", ()))
    kept = {"lessons_kept": len(taught) - len(gone), "episodes_kept": len(ids.get("episodes", ())) - deleted}
    evidence = {"change": upload.id, "count": deleted, "lessons": len(gone), "facts": facts, **kept}
    with env.database.write() as connection:
        change = changes.make(
            connection,
            scope,
            [],
            action=TAKEN_BACK,
            subject=_SUBJECT,
            by="operator",
            user=None,
            reason=reason,
            evidence=evidence,
        )
        changes.mark_undone(connection, scope, upload.id, by=change.id)
    return change


def _undo_all(env: AgentEnv, ids: Sequence[str], touched: set[str]) -> list[str]:
    """Latest first, so that what the upload replaced comes back. Returns the changes that now cancel each other."""
    with env.database.read() as connection:
        made = changes.get_many(connection, env.scope(all_users=True), ids[::-1])
    undone: list[str] = []
    for change in (it for it in made if it.subject not in touched):
        with suppress(ConflictError, NotFoundError):
            undoing = (
                change.undone_by or teaching.undo(env, env.scope(change.user), change.id, by="operator", reason="").id
            )
            undone += [change.id, undoing]
    return undone


def _delete_episodes(env: AgentEnv, ids: Sequence[str]) -> int:
    """But for those that a remaining lesson or workflow cites, by which an erasure finds whose words it holds."""
    scope, count = env.scope(all_users=True), 0
    needs = retention.Needs(scope)
    for some in rows.chunked(ids, retention.BATCH):
        with env.database.write() as connection:
            needed = needs.among(connection, some)
            found = episodes.get_many(connection, scope, some)
            # With no result it teaches nothing even if it stays, and no lesson or workflow keeps the credit.
            for it in found:
                if it.id in needed or it.served.lessons or it.served.withheld or it.workflow:
                    loop.save(connection, env, it, replace(it, outcome=None, rating=None))
            free = [it for it in found if it.id not in needed]
            uploads.delete_spans(connection, scope, [it.ref for it in free if it.ref and SPANS in it.metadata])
            retention.delete_episodes(
                connection, scope, [it.id for it in free], since=agents.state(connection, scope).episodes
            )
            count += len(free)
    return count

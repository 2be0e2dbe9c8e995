"""Compare a database with the ledger of what its callers were told."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from benchmarks.killing.ledger import Ledger, Line
from benchmarks.killing.load import BATCH, NEW, REVERSAL, RULE, WORKFLOW, open_desk, trial_agents, worker
from hardwon import Hardwon
from hardwon.apps.desk import ledger as remedies
from hardwon.store.engine.database import Database
from hardwon.store.queries import integrity


@dataclass(frozen=True, slots=True)
class Held:
    """What the database holds of one user."""

    memories: int = 0
    episodes: int = 0
    feedback: int = 0
    changes: int = 0
    lessons: tuple[tuple[str, str], ...] = ()


AFTER = {
    "nothing": Held(),
    "add": Held(BATCH),
    "begin": Held(BATCH, 1),
    "correct": Held(BATCH, 1, 1, 1, ((RULE, "active"),)),
    "reverse": Held(BATCH, 1, 2, 2, ((RULE, "replaced"), (REVERSAL, "active"))),
    "undo": Held(BATCH, 1, 2, 3, ((RULE, "active"), (REVERSAL, "retired"))),
    "erase": Held(),
}


def faults(db: str, ledger: Ledger) -> list[str]:
    """Empty when all is well. Call it when no process is at work."""
    with Hardwon(db, embedder=None) as hardwon:
        open_desk(hardwon, ledger).resume_all()
        _finish_jobs(hardwon, db)
        lines = ledger.lines()
        return [
            *(f"crashed: {line.step}: {line.subject}" for line in lines if line.event == "crashed"),
            *_in_stories(hardwon, lines),
            *_in_jobs(hardwon, lines),
            *_in_refunds(hardwon, ledger, lines),
            *_in_promotions(hardwon, lines),
            *(f"damaged: {problem}" for problem in _damage(db)),
        ]


def _in_stories(hardwon: Hardwon, lines: Sequence[Line]) -> Iterator[str]:
    """A user is where their last acknowledged step left them, or else where the step that was cut short would."""
    tried = {it.subject: it.step for it in lines if it.event == "tried" and it.step in AFTER}
    acknowledged = {it.subject: it.step for it in lines if it.event == "acknowledged" and it.step in AFTER}
    held = _held(hardwon)
    for user in tried.keys() | acknowledged.keys() | held.keys():
        last = acknowledged.get(user, "nothing")
        unsure, found = tried.get(user, last), held.get(user, Held())
        if found not in (AFTER[last], AFTER[unsure]):
            yield f"{'lost' if found in AFTER.values() else 'half or twice'}: after {last!r}, {user} has {found}"
        elif last != unsure and len(hardwon.agent("stories").memories.search("parcel", user=user)) != found.memories:
            yield f"lost: a search does not find the memories of {user}"


def _held(hardwon: Hardwon) -> dict[str, Held]:
    agent = hardwon.agent("stories")
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    for memory in agent.memories.list(all_users=True):
        counts[memory.user]["memories"] += 1
    for episode in agent.episodes.list(all_users=True):
        counts[episode.user].update(episodes=1, feedback=len(episode.feedback_given()))
    for change in agent.changes(all_users=True):
        counts[change.user]["changes"] += 1
    lessons = defaultdict(list)
    for lesson in reversed(agent.lessons.list(status="all", all_users=True)):
        lessons[lesson.user].append((lesson.text.rstrip("."), lesson.status))
    return {str(user): Held(**counts[user], lessons=tuple(lessons[user])) for user in counts.keys() | lessons.keys()}


def _finish_jobs(hardwon: Hardwon, db: str) -> None:
    """As the manual says: a worker finds what its dead peers held, and on SQLite someone retries it."""
    jobs = hardwon.agent("queue").jobs
    unfinished = [job.id for job in jobs.list(all_users=True) if job.status != "done"]
    if not hardwon._database.is_postgresql:
        for id in unfinished:
            jobs.retry(id, all_users=True)
    elif unfinished:
        last = worker(db)
        (thread := threading.Thread(target=last.run)).start()
        try:
            all(jobs.get(id, all_users=True, wait=60).status == "done" for id in unfinished)
        finally:
            last.stop.set()
            thread.join()
            last.home.database.close()


def _in_jobs(hardwon: Hardwon, lines: Sequence[Line]) -> Iterator[str]:
    agent = hardwon.agent("queue")
    taught = Counter(change.user for change in agent.changes(all_users=True))
    jobs = list(agent.jobs.list(all_users=True))
    yield from (f"lost: the job {job.id} is {job.status}: {job.error}" for job in jobs if job.status != "done")
    queued = {*_acknowledged(lines, "queue"), *(job.user for job in jobs)}
    yield from (f"lost: the queued correction of {user}" for user in queued - taught.keys())
    yield from (f"twice: the queued correction of {user}" for user, times in taught.items() if times > 1)


def _in_refunds(hardwon: Hardwon, ledger: Ledger, lines: Sequence[Line]) -> Iterator[str]:
    desk = open_desk(hardwon, ledger)
    status = {approval.id: approval.status for approval in desk.approvals.list(status="all", all_users=True)}
    booked = remedies(desk.agent)
    paid = Counter(line.subject for line in lines if line.event == "paid")
    orders, approvals = Counter(it.order for it in booked), {it.approval for it in booked}
    approved = Counter(_acknowledged(lines, "approve"))
    yield from (f"twice: the refund of {order}" for order, times in (paid | orders).items() if times > 1)
    yield from (f"twice: the approval {id}" for id, times in approved.items() if times > 1)
    yield from (f"lost: the refund of {order} was paid, and is not booked" for order in paid.keys() - orders.keys())
    yield from (f"lost: the request {id}" for id in _acknowledged(lines, "ask") if id not in status)
    yield from (f"lost: the approval {id}" for id in approved if status.get(id, "pending") in ("pending", "approved"))
    yield from (f"half: {id} is done, and not booked" for id in status.keys() - approvals if status[id] == "done")
    for id in approvals:
        if status.get(id) not in ("done", "unknown"):
            yield f"half: {id} is booked, and {status.get(id)}"


def _in_promotions(hardwon: Hardwon, lines: Sequence[Line]) -> Iterator[str]:
    acknowledged = set(_acknowledged(lines, "promote"))
    for agent in trial_agents(hardwon):
        changes = sum(change.action == "promoted" for change in agent.changes())
        verdicts = sum(verdict.promoted for verdict in agent.trials.list())
        live = [version.text for version in agent.workflows.versions(WORKFLOW) if version.status == "live"]
        if max(changes, verdicts) > 1:
            yield f"twice: the promotion in {agent.name}"
        elif len(live) > 1 or not changes == verdicts == live.count(NEW):
            yield f"half: {agent.name} has {changes} promotions, {verdicts} verdicts, and live: {live}"
        elif changes:
            acknowledged.discard(agent.name)
    yield from (f"lost: the promotion in {name}" for name in acknowledged)


def _damage(db: str) -> list[str]:
    with closing(Database(db)) as database:
        if database.is_postgresql:
            with database.write() as connection:
                connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS amcheck")
        return integrity.problems(database)


def _acknowledged(lines: Sequence[Line], step: str) -> list[str]:
    return [line.subject for line in lines if (line.event, line.step) == ("acknowledged", step)]

"""Store the turns of a conversation's journal as episodes."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from hardwon import loop
from hardwon.integrations.coding_agents.journal import Entry, Journal, all_journals
from hardwon.integrations.coding_agents.projects import Projects
from hardwon.records.episodes import STOPPED, EpisodeRecord, Served, Step
from hardwon.records.limits import MAX_NAME, MAX_STEPS
from hardwon.store.tables import episodes, lessons

_ABANDONED = 7 * 86_400
"""Seconds after which the journal of a conversation that never ended is deleted."""


def store_turns(journal: Journal, *, ended: bool = False) -> None:
    """Safe to repeat. The turn before the last that was stored is stored again, since a later prompt may judge it."""
    entries = journal.entries
    starts = [at for at, it in enumerate(entries) if it["kind"] == "prompt"]
    stored = max((it["turns"] for it in journal.of("stored")), default=0)
    is_current = bool(entries) and entries[-1]["kind"] == "stored"
    if starts and not is_current:
        with Projects(timeout=3, embedder=None) as projects:
            for turn in range(max(stored - 2, 0), len(starts)):
                _store(projects, journal, starts[turn], [*starts, len(entries)][turn + 1])
        journal.add("stored", turns=len(starts))
    if ended or not entries or entries[-1]["at"] < time.time() - _ABANDONED:
        journal.delete()


def store_all_turns() -> None:
    for journal in all_journals():
        store_turns(journal)


def _store(projects: Projects, journal: Journal, start: int, end: int) -> None:
    prompt, *rest = journal.entries[start:end]
    env, at = projects.agent(prompt["project"])._env, datetime.fromtimestamp(prompt["at"], UTC)
    following = journal.entries[end]["turn"] if end < len(journal.entries) else None
    rating = next((it["rating"] for it in journal.of("verdict") if it["turn"] == following), None)
    reply = next((it for it in reversed(rest) if it["kind"] == "reply"), None)
    served = [id for it in journal.entries[:end] if it["kind"] == "served" for id in it["lessons"]]
    with env.database.write() as connection:
        if not (found := episodes.get_many(connection, env.scope(), [prompt["episode"]])):
            own = {it.id: 1.0 for it in lessons.get_many(connection, env.scope(), set(served))}
            found = [
                EpisodeRecord(
                    id=prompt["episode"],
                    task=prompt["text"],
                    user=None,
                    session=journal.session,
                    ref=None,
                    context=None,
                    metadata={},
                    at=at,
                    created_at=at,
                    served=Served(lessons=own),
                )
            ]
            episodes.insert(connection, env.scope(), found[0], None)
        after = replace(found[0], steps=tuple(_steps(rest))[:MAX_STEPS], rating=rating)
        if reply:
            after = loop.with_reply(after, reply["text"], seconds=max(reply["at"] - prompt["at"], 0))
        loop.save(connection, env, found[0], after)


def _steps(entries: Sequence[Entry]) -> Iterator[Step]:
    failures, seen = [it for it in entries if it["kind"] == "failed"], set()
    for it in (it for it in entries if it["kind"] == "step"):
        if it["id"] and it["id"] in seen:
            continue
        seen.add(it["id"])
        command = str(it["arguments"].get("command"))
        error = " ".join(f"{STOPPED}{id}." for id in it.get("stopped_by", ())) or it.get("error")
        if failure := next((f for f in failures if f["id"] == it["id"] or f["command"] == command[:200]), None):
            failures.remove(failure)
            error = failure["error"]
        taken = it.get("milliseconds")
        seconds = taken / 1_000 if isinstance(taken, int | float) else None
        approved = False if it.get("refused") else None
        yield Step(it["tool"][:MAX_NAME], it["arguments"], None, error and str(error), approved, seconds)

"""Facts: memories drawn from a person's messages. One that changes or is taken back expires, which can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import pack
from hardwon.english.topics import topics_of
from hardwon.english.words import terms
from hardwon.lessons.relating import closeness, compare, same_words
from hardwon.llm import LanguageModel
from hardwon.memories.storing import insert_in, new_memory
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import Change, Relation, StatedFact
from hardwon.records.memories import FACT, Memory
from hardwon.records.messages import Said, said_later
from hardwon.store.tables import agents, changes, memories
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.changes import Edit

Entry = tuple[Memory, Vectors | None]
_SERVED = 8
_TOPIC_BONUS = 0.15
_TASK_START = 2_000
_FACT_BYTES = 3_000


class _Facts(dict[str, Entry]):
    """One person's, expired or not."""

    @property
    def nbytes(self) -> int:
        return len(self) * _FACT_BYTES


def _catch_up(index: _Facts, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    with env.database.read() as connection:
        ids, changed = memories.facts_since(connection, scope, seen)
    for id in index.keys() - ids:
        del index[id]
    for (fact, _), vector in zip(changed, indexes.stored_vectors(env, state, changed), strict=True):
        index[fact.id] = (fact, vector)


_FACTS = indexes.Kind("facts", "memories", lambda env: _Facts(), _catch_up, shared=False)


@dataclass(frozen=True, slots=True)
class Draft:
    fact: Memory
    vector: Vectors | None
    related: Sequence[tuple[Memory, Relation]]


def held(env: AgentEnv, user: str | None, state: AgentState, *, at: datetime | None) -> list[Entry]:
    """A person's own facts that had not expired at a moment. For an undated log that is before any that has a date."""
    if not state.memories:
        return []
    with indexes.current(env, _FACTS, user, state) as (found,):
        entries = list(found.values())
    return [
        (fact, vector)
        for fact, vector in entries
        if fact.expires_at is None or (fact.expires_at > (at or now())) or (at is None and said_at(fact))
    ]


def relevant(env: AgentEnv, user: str | None, task: str, vector: Vectors | None, state: AgentState) -> list[Memory]:
    """The few nearest to the task, newest first. There is no floor: a town bears on a dentist, yet is far from it."""
    entries = held(env, user, state, at=now())
    if len(entries) > _SERVED:
        topics = topics_of(frozenset(terms(task[:_TASK_START])))
        scores = closeness(task[:_TASK_START], vector, entries)
        if topics:
            scores += [_TOPIC_BONUS * bool(topics & topics_of(frozenset(terms(it.text)))) for it, _ in entries]
        entries = [entries[row] for row in np.argsort(-scores, kind="stable")[:_SERVED].tolist()]
    newest_first = sorted((fact for fact, _ in entries), key=lambda it: (it.at, it.id), reverse=True)
    return [replace(fact, metadata=dict(fact.metadata)) for fact in newest_first]


def draft_facts(env: AgentEnv, stated: Sequence[StatedFact], said: Said, model: LanguageModel | None) -> list[Draft]:
    """Do the slow part, before any lock is taken."""
    drafts = []
    for it in stated:
        vector = env.embed(it.text)
        fact = new_memory(it.text, user=said.user, session=said.session, tags=["fact"], at=said.at, expires_at=it.until)
        fact = replace(fact, metadata={FACT: True, "words": it.words} | ({} if said.at else {"undated": True}))
        known = held(env, said.user, env.state(vector), at=said.at)
        drafts.append(Draft(fact, vector, compare(it.text, vector, known, model)))
    return drafts


def remember(
    connection: Connection, env: AgentEnv, draft: Draft, stored: dict[str, Memory]
) -> tuple[Memory | None, Change | None]:
    """Returns the fact unless it is known or out of date, and the change if it takes the place of another.

    `stored` holds the person's facts as of this transaction, and loses those that expire.
    """
    new, scope = draft.fact, env.scope(draft.fact.user)
    related = [(stored[old.id], relation) for old, relation in draft.related if old.id in stored]
    related += [(old, "repeat") for old in stored.values() if is_living(old) and same_words(old.text, new.text)]
    for old, relation in related:
        if relation == "reversal" and said_later(said_at(old), said_at(new)):
            return None, None
        if relation == "repeat" and (old.expires_at is None or not is_living(old) or old.expires_at == new.expires_at):
            if said_later(said_at(new), said_at(old)):
                memories.update(connection, scope, _said_again(old, new), new_text=False, embedding=None)
            return None, None
    if doubted := [old.id for old, relation in related if relation == "unsure"]:
        new = replace(new, metadata={**new.metadata, "may_conflict_with": doubted})
    # What holds only for a while, as a trip does, leaves the lasting fact in place.
    outdated = [
        old
        for old, relation in related
        if relation in ("repeat", "reversal") and (old.expires_at or not new.expires_at)
    ]
    embedding = pack(env.encoder, draft.vector)
    agents.admit_embedder(connection, scope, embedding)
    # Stored as expired and then changed, so that undoing the change takes it out again.
    first = replace(new, expires_at=new.at) if outdated else new
    insert_in(connection, scope, [(first, embedding)], agents.tick(connection, scope, "memories"))
    if not outdated:
        return new, None
    outdated = [stored.pop(old.id) for old in outdated if old.id in stored]
    edits = [Edit("memories", new.id, "expires_at", new.at, new.expires_at), *expiring(outdated, new.at)]
    reason = "The user said that it has changed."
    return new, changes.make(
        connection, scope, edits, action="replaced", subject=new.id, by="user", user=new.user, reason=reason
    )


def expiring(facts: Sequence[Memory], at: datetime) -> list[Edit]:
    return [Edit("memories", fact.id, "expires_at", fact.expires_at, min(at, now())) for fact in facts]


def said_at(fact: Memory) -> datetime | None:
    return None if fact.metadata.get("undated") else fact.at


def is_living(fact: Memory) -> bool:
    return fact.expires_at is None or fact.expires_at > now()


def _said_again(old: Memory, new: Memory) -> Memory:
    return replace(old, at=new.at, metadata={key: value for key, value in old.metadata.items() if key != "undated"})

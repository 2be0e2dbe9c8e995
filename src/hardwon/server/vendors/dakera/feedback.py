"""Votes on memories, and their importance."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from fastapi import APIRouter

from hardwon.memories import storing as memories
from hardwon.records import inputs
from hardwon.records.identity import new_id, now
from hardwon.server.vendors.dakera import wire
from hardwon.server.vendors.dakera.wire import AgentId, Importance, Json, Missing, OfAgent
from hardwon.server.vendors.shared import Reading, Writing
from hardwon.store.tables import dakera
from hardwon.store.tables import memories as stored

router = APIRouter()
Signal = Literal["upvote", "positive", "downvote", "negative", "flag"]
_HISTORY = 100
_UP, _DOWN = ("upvote", "positive"), ("downvote", "negative")
_EFFECTS: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(_UP, lambda importance: min(1.0, importance + 0.05 + 0.05 * importance)),
    **dict.fromkeys(_DOWN, lambda importance: 0.85 * importance),
    "flag": lambda importance: importance,
}


class Vote(OfAgent):
    signal: Signal


class VoteOn(Vote):
    memory_id: str


class NewImportance(OfAgent):
    importance: Importance


class NewImportanceOf(NewImportance):
    memory_id: str


@router.post("/memories/{id}/feedback")
def dakera_vote(access: Writing, id: str, body: Vote) -> Json:
    place = wire.place(access, body.agent_id)
    ids = place.stored_ids([inputs.name(id, "memory_id")])
    with place.env.database.write() as connection:
        memory = next(iter(stored.get_many(connection, place.scope, ids)), None)
        if memory is None:
            raise Missing("memory", id)
        place.scope.require_own(memory.user, f"The memory {id}")
        voted = replace(memory, importance=_EFFECTS[body.signal](memory.importance))
        stored.update(connection, place.scope, voted, new_text=False, embedding=None)
        vote = dakera.Vote(
            id=new_id("vot"),
            user=memory.user,
            memory=memory.id,
            signal=body.signal,
            old_importance=memory.importance,
            new_importance=voted.importance,
            at=now(),
        )
        dakera.insert_vote(connection, place.scope, vote)
    return {"memory_id": id, "new_importance": voted.importance, "signal": body.signal}


@router.post("/memory/feedback")
def dakera_vote_on(access: Writing, body: VoteOn) -> Json:
    return dakera_vote(access, body.memory_id, body)


@router.get("/memories/{id}/feedback")
def dakera_votes(access: Reading, id: str, agent_id: AgentId | None = None) -> Json:
    place = wire.place_of_memory(access, agent_id, id)
    memory = memories.get(place.env, place.scope, place.stored_id(id))
    with place.env.database.read() as connection:
        votes = dakera.latest_votes(connection, place.scope, memory.id, _HISTORY)
    entries = [
        {
            "signal": vote.signal,
            "timestamp": wire.seconds(vote.at),
            "old_importance": vote.old_importance,
            "new_importance": vote.new_importance,
        }
        for vote in votes
    ]
    return {"memory_id": id, "entries": entries}


@router.get("/agents/{agent_id}/feedback/summary")
def dakera_vote_summary(access: Reading, agent_id: AgentId) -> Json:
    place = wire.place(access, agent_id)
    with place.env.database.snapshot() as connection:
        counts, (_, mean) = dakera.count_votes(connection, place.scope), dakera.count_memories(connection, place.scope)
    return {
        "agent_id": agent_id,
        "upvotes": sum(counts.get(signal, 0) for signal in _UP),
        "downvotes": sum(counts.get(signal, 0) for signal in _DOWN),
        "flags": counts.get("flag", 0),
        "total_feedback": sum(counts.values()),
        "health_score": mean,
    }


@router.get("/feedback/health")
def dakera_feedback_health(access: Reading, agent_id: AgentId) -> Json:
    place = wire.place(access, agent_id)
    with place.env.database.read() as connection:
        count, mean = dakera.count_memories(connection, place.scope)
    return {"agent_id": agent_id, "health_score": mean, "memory_count": count, "avg_importance": mean}


@router.patch("/memories/{id}/importance")
def dakera_importance(access: Writing, id: str, body: NewImportance) -> Json:
    place = wire.place(access, body.agent_id)
    memory = memories.update(place.env, place.scope, place.stored_id(id), {"importance": body.importance})
    return wire.shown(memory, body.agent_id)


@router.post("/memory/importance")
def dakera_importance_of(access: Writing, body: NewImportanceOf) -> Json:
    return dakera_importance(access, body.memory_id, body)

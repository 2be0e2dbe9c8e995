"""Votes on memories, and their importance."""

from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter

from hardwon.api.internal.dakera import Place
from hardwon.records import inputs
from hardwon.server.vendors.dakera import wire
from hardwon.server.vendors.dakera.wire import AgentId, Importance, Json, Missing, OfAgent
from hardwon.server.vendors.shared import Reading, Writing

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
    vote = Place(access, body.agent_id).vote(inputs.name(id, "memory_id"), body.signal, _EFFECTS[body.signal])
    if vote is None:
        raise Missing("memory", id)
    return {"memory_id": id, "new_importance": vote.new_importance, "signal": body.signal}


@router.post("/memory/feedback")
def dakera_vote_on(access: Writing, body: VoteOn) -> Json:
    return dakera_vote(access, body.memory_id, body)


@router.get("/memories/{id}/feedback")
def dakera_votes(access: Reading, id: str, agent_id: AgentId | None = None) -> Json:
    votes = wire.place_of_memory(access, agent_id, id).latest_votes(id, _HISTORY)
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
    place = Place(access, agent_id)
    counts, (_, mean) = place.count_votes(), place.count_memories()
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
    count, mean = Place(access, agent_id).count_memories()
    return {"agent_id": agent_id, "health_score": mean, "memory_count": count, "avg_importance": mean}


@router.patch("/memories/{id}/importance")
def dakera_importance(access: Writing, id: str, body: NewImportance) -> Json:
    memory = Place(access, body.agent_id).set_importance(id, body.importance)
    return wire.shown(memory, body.agent_id)


@router.post("/memory/importance")
def dakera_importance_of(access: Writing, body: NewImportanceOf) -> Json:
    return dakera_importance(access, body.memory_id, body)

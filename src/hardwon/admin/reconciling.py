"""After an import, let what was said later win between the lessons and facts that came and those that were here."""

from collections.abc import Mapping

from hardwon import forgetting
from hardwon.agent_env import AgentEnv
from hardwon.lessons import precedence
from hardwon.lessons.relating import compare, relate
from hardwon.lessons.revision import held_lessons, revising
from hardwon.memories import facts
from hardwon.records.identity import now
from hardwon.records.lessons import Lesson
from hardwon.records.memories import Memory
from hardwon.records.messages import said_later
from hardwon.store.queries import transfer
from hardwon.store.tables.agents import AgentState

_REASON = "An import brought together two that disagree, and this one was said earlier."


def reconcile(env: AgentEnv, before: AgentState) -> None:
    with env.database.read() as connection:
        arrived = transfer.arrivals(connection, env.scope(), before)
    for user, ids in _by_user(arrived).items():
        outdated = forgetting.Forgotten(_outdated_lessons(env, user, ids), _outdated_facts(env, user, ids))
        if outdated.lessons or outdated.facts:
            with revising(env, user) as revision:
                forgetting.take_back(revision, outdated, None, _REASON, by="operator")


def _by_user(owners: Mapping[str, str | None]) -> dict[str | None, set[str]]:
    found: dict[str | None, set[str]] = {}
    for id, user in owners.items():
        found.setdefault(user, set()).add(id)
    return found


def _outdated_lessons(env: AgentEnv, user: str | None, arrived: set[str]) -> list[Lesson]:
    own = [it for it in held_lessons(env, user, None).values() if it[0].user == user and not it[0].unconfirmed]
    here = [entry for entry in own if entry[0].id not in arrived]
    outdated = []
    for new, vector in (entry for entry in own if entry[0].id in arrived):
        for old, relation in relate(new, vector, [it for it in here if precedence.rank(it[0]) == precedence.rank(new)]):
            if relation == "reversal":
                outdated.append(old if said_later(new.said_at, old.said_at) else new)
    return outdated


def _outdated_facts(env: AgentEnv, user: str | None, arrived: set[str]) -> list[Memory]:
    own = facts.held(env, user, env.state(None), at=now())
    here = [entry for entry in own if entry[0].id not in arrived]
    return [
        old if said_later(facts.said_at(new), facts.said_at(old)) else new
        for new, vector in own
        if new.id in arrived
        for old, relation in compare(new.text, vector, here)
        # What holds only for a while leaves the lasting fact in place.
        if relation == "reversal" and not (old.expires_at or new.expires_at)
    ]

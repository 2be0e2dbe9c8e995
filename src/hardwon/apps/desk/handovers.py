"""The queue of messages that wait for a person. It needs only the database."""

import builtins
from dataclasses import replace
from typing import Literal

from hardwon import loop
from hardwon.api.agent import Agent
from hardwon.apps.desk import outcomes, sharing
from hardwon.apps.desk.phrases import RESERVED
from hardwon.records import inputs
from hardwon.records.desk import Handover, Topic
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import new_id, now
from hardwon.records.secrets import mask
from hardwon.store.tables import episodes, handovers

_STATUSES = {"open": ("open",), "answered": ("answered", "delivered"), "all": ()}


class Handovers:
    """An agent's hand-overs. Answering is an operator's act."""

    def __init__(self, agent: Agent) -> None:
        self._env = agent._env

    def list(
        self, *, user: str | None = None, status: Literal["open", "answered", "all"] = "open", all_users: bool = False
    ) -> builtins.list[Handover]:
        """Oldest first."""
        if status not in _STATUSES:
            raise InputError(f"status must be open, answered or all, not {status!r:.60}.")
        with self._env.database.read() as connection:
            return handovers.find(connection, self._env.scope(user, all_users=all_users), statuses=_STATUSES[status])

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Handover:
        with self._env.database.read() as connection:
            return handovers.get(connection, self._env.scope(user, all_users=all_users), inputs.name(id, "id"))

    def answer(
        self,
        id: str,
        answer: str,
        *,
        by: str = "operator",
        satisfaction: int | None = None,
        share: bool = False,
        private: bool = False,
        share_as: str | None = None,
        user: str | None = None,
        all_users: bool = False,
    ) -> Handover:
        """Close the item, once, and make the answer its episode's outcome.

        With `share`, the answer to a general question is suggested to other customers, unless it looks personal.
        `share_as` gives them other words in its place. `private` refuses both.
        """
        answer, by = inputs.spoken(answer, "answer").strip(), inputs.name(by, "by")
        if satisfaction is not None:
            outcomes.require_stars(satisfaction)
        item = self.get(id, user=user, all_users=all_users)
        shared, why_private = _shared(
            item, answer, inputs.flag(share, "share"), inputs.flag(private, "private"), share_as
        )
        closed = {"answer": answer, "answered_by": by, "answered_at": now(), "shared": shared}
        scope = self._env.scope(item.user)
        with self._env.database.write() as connection:
            if not handovers.move(
                connection, scope, id, was="open", status="answered", why_private=why_private, **closed
            ):
                earlier = handovers.get(connection, scope, id)
                raise ConflictError(f"{id} was already answered by {earlier.answered_by}.")
            before = episodes.get(connection, scope, item.episode)
            # Passing on what only a person may answer is the desk's job. Passing on anything else is a miss.
            after = outcomes.resolved(
                before,
                by="person",
                success=item.topic in RESERVED,
                expected=shared or answer,
                share="answer" if shared else None,
            )
            if satisfaction is not None:
                after = outcomes.with_satisfaction(after, satisfaction)
            loop.save(connection, self._env, before, after)
            return handovers.get(connection, scope, id)


def enqueue(agent: Agent, episode: str, *, user: str | None, name: str, topic: Topic, note: str) -> Handover | None:
    """Return the item if it is new. A message has one open item, which gathers the notes, so this is safe to repeat."""
    env, scope = agent._env, agent._env.scope(user)
    note = mask(note)
    with env.database.write() as connection:
        earlier = handovers.find(connection, scope, episode=episode)
        if any(note in it.notes or (topic == it.topic and topic in RESERVED) for it in earlier):
            return None
        for it in earlier:
            graver = topic if topic in RESERVED or it.topic == "question" else it.topic
            if handovers.move(connection, scope, it.id, was="open", topic=graver, notes=[*it.notes, note]):
                return None
        record = episodes.get(connection, scope, episode)
        item = Handover(
            id=new_id("hnd"),
            agent=agent.name,
            user=user,
            name=name,
            session=record.session or "",
            episode=episode,
            topic=topic,
            message=record.task,
            notes=(note,),
            status="open",
            created_at=now(),
        )
        handovers.insert(connection, scope, item)
    return item


def of_episode(agent: Agent, episode: str, *, user: str | None) -> list[Handover]:
    with agent._env.database.read() as connection:
        return handovers.find(connection, agent._env.scope(user), episode=episode)


def deliver(agent: Agent, *, user: str | None) -> list[Handover]:
    """The answers that this customer has not been given yet. Each is returned once."""
    env, scope = agent._env, agent._env.scope(user)
    with env.database.read() as connection:
        waiting = handovers.find(connection, scope, statuses=["answered"])
    if not waiting:
        return []
    with env.database.write() as connection:
        won = [it for it in waiting if handovers.move(connection, scope, it.id, was="answered", status="delivered")]
    return [replace(it, status="delivered") for it in won]


def _shared(
    item: Handover, answer: str, share: bool, private: bool, share_as: str | None
) -> tuple[str | None, str | None]:
    """The wording for other customers, or else the reason why there is none."""
    if private and (share or share_as is not None):
        raise InputError("An answer cannot be both private and shared. Leave out one of the two.")
    if share_as is not None:
        if reason := sharing.why_revealing(share_as := inputs.spoken(share_as, "share_as"), item):
            raise InputError(f"That wording cannot be shown to other customers. {reason} The item is still open.")
        return share_as.strip(), None
    if not share:
        return None, "It was marked private." if private else "Sharing was not asked for."
    if item.topic != "question":
        return None, "Only answers to general questions are shared."
    text = sharing.general_wording(answer)
    reason = sharing.why_personal(text) or sharing.why_revealing(text, item)
    return (None, reason) if reason else (text, None)

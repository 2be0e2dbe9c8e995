"""Learn from what a person says, apart from any reply that it might judge."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from hardwon import messages
from hardwon.agent_env import AgentEnv
from hardwon.feedback.reading import read
from hardwon.files.messages import read_user_messages
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError, LocalModelError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import Action, Learned, Reading
from hardwon.records.messages import Observed, Said
from hardwon.store.tables import jobs, lessons, memories
from hardwon.store.tables import messages as stored_messages

Messages = str | Sequence[Mapping[str, Any]]
_NO_MESSAGE = ""
"""The session of the note of a chat's key, which no conversation has."""


def observe(env: AgentEnv, given: Messages, said: Said, key: str | None = None) -> Learned:
    key = inputs.optional_name(key, "key")
    if isinstance(given, str):
        records = [observe_one(env, given, said, key)]
    elif isinstance(given, list | tuple):
        turns = [(inputs.spoken(text, "A message"), reply) for text, reply in read_user_messages(given, "messages")]
        records = _observe_chat(env, turns, said, key)
    else:
        raise InputError(f"observe takes a message or a list of chat messages, not {type(given).__name__}.")
    with env.database.read() as connection:
        return _learned(connection, env.scope(said.user), records)


def observe_one(env: AgentEnv, text: str, said: Said, key: str | None) -> Observed:
    return read_message(env, _record(inputs.spoken(text, "message"), said, key), None, logged=said.logged)


def observe_read(env: AgentEnv, text: str, said: Said, key: str, reading: Reading) -> Learned:
    """For a caller that has read the message itself, and keeps it if this fails."""
    record = read_message(env, _record(text, said, key), None, known=reading)
    with env.database.read() as connection:
        return _learned(connection, env.scope(said.user), [record])


def said_by(user: str | None, session: str | None, at: datetime | None) -> Said:
    moment = inputs.optional_moment(at, "at") or now()
    return Said(inputs.optional_name(user, "user"), inputs.optional_name(session, "session"), moment)


def _observe_chat(
    env: AgentEnv, turns: Sequence[tuple[str, str | None]], said: Said, key: str | None
) -> list[Observed]:
    """Each message is known by all that led up to it, so a chat that has grown can be sent again."""
    records, failures, story = [], [], _digest(key or "", said.session or "")
    if key:
        _require_same(env, _record(repr(turns), said, key))
    for position, (text, reply) in enumerate(turns, 1):
        story = _digest(story, text)
        record = _record(text, said, f"chat:{story}")
        try:
            done = read_message(env, record, reply)
            if (
                position == len(turns)
                and done.id != record.id
                and not (key or said.session)
                and _was_overtaken(env, done)
            ):
                # With nothing to tell one chat from another, the same words after a change of mind are a new chat.
                done = read_message(env, record := replace(record, id=new_id("msg"), key=None), reply)
        except LocalModelError as failure:
            failures.append(failure)
            continue
        records += [done] if key or done.id == record.id or done.is_unread else []
    if failures:
        raise failures[0]
    return records


def _was_overtaken(env: AgentEnv, record: Observed) -> bool:
    scope, ids = env.scope(record.user), [rule.lesson for rule in record.rules if rule.lesson]
    with env.database.read() as connection:
        expired = len(memories.get_many(connection, scope, record.facts)) < len(record.facts)
        return expired or any(it.status == "replaced" for it in lessons.get_many(connection, scope, ids))


def _record(text: str, said: Said, key: str | None) -> Observed:
    return Observed(
        id=new_id("msg"),
        user=said.user,
        session=said.session,
        key=key,
        digest=_digest(text),
        unread=text,
        said_at=said.at,
        at=now(),
    )


def read_message(
    env: AgentEnv,
    record: Observed,
    reply: str | None,
    *,
    late: bool = False,
    logged: bool = False,
    known: Reading | None = None,
) -> Observed:
    scope, said = env.scope(record.user), Said(record.user, record.session, record.said_at, logged)
    if record.key:
        with env.database.read() as connection:
            if (earlier := _earlier(connection, scope, record)) and not earlier.is_unread:
                return earlier
    try:
        reading, error = (
            (known, None) if known else read(record.unread or "", env.model, reply=reply, now=said.at or record.at)
        )
        with messages.learning(env, reading, said) as learning:
            earlier = _earlier(learning.connection, scope, record)
            if (earlier and not earlier.is_unread) or (late and not earlier):
                return earlier or replace(record, unread=None)
            stored = learning.store()
            done = replace(earlier or record, rules=tuple(stored.rules), facts=tuple(stored.facts), error=error)
            if reading.teaches or not error:
                done = replace(done, unread=None)
            elif not earlier:
                jobs.add(learning.connection, scope, "feedback", done.id, {"trusted": env.trusted}, error=error)
            stored_messages.save(learning.connection, scope, done)
            return done
    except LocalModelError as failure:
        if late or known:
            raise
        with env.database.write() as connection:
            if not (earlier := _earlier(connection, scope, record)):
                stored_messages.save(connection, scope, record)
            error_to_raise = messages.kept_for_later(connection, env, scope, (earlier or record).id, {}, failure)
        raise error_to_raise from failure


def _require_same(env: AgentEnv, record: Observed) -> None:
    """Note a chat's key, so that other messages under it are refused."""
    scope = env.scope(record.user)
    with env.database.write() as connection:
        if not _earlier(connection, scope, record):
            stored_messages.save(connection, scope, replace(record, unread=None, session=_NO_MESSAGE))


def _earlier(connection: Connection, scope: Scope, record: Observed) -> Observed | None:
    if record.key is None:
        return stored_messages.get(connection, scope, record.id)
    earlier = stored_messages.with_key(connection, scope, record.key)
    if earlier and earlier.digest != record.digest:
        raise ConflictError(f"The key {record.key!r} was already used for another message from this user.")
    return earlier


def _learned(connection: Connection, scope: Scope, records: Sequence[Observed]) -> Learned:
    rules = [rule for record in records for rule in record.rules]
    facts = list(dict.fromkeys(id for record in records for id in record.facts))
    error = next((record.error for record in records if record.error), None)
    action: Action = "ignored"
    reason = messages.ONLY_A_FACT if facts else "It holds no rule and no new fact."
    if rules:
        action, reason = rules[0].action, rules[0].reason
    elif any(record.is_unread for record in records):
        action, reason = "failed", messages.unread_reason(error)
    learned = messages.learned(
        connection, scope, kind="none", action=action, reason=reason, rules=rules, facts=facts, error=error
    )
    lasts = any(it.lesson and not it.lesson.unconfirmed and it.action != "retired" for it in learned.results)
    return replace(learned, kind="correction") if lasts else learned


def _digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=16).hexdigest()

"""Feedback and messages that are stored now and read later."""

from collections.abc import Mapping
from dataclasses import replace

from hardwon import loop, observing
from hardwon.agent_env import AgentEnv
from hardwon.feedback.given import Given
from hardwon.records.episodes import Feedback
from hardwon.records.errors import InputError, ModelError, NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.jobs import Job
from hardwon.store.tables import feedback, jobs, messages


def put_off(env: AgentEnv, scope: Scope, id: str, given: Given) -> Job:
    """Store feedback unread, with the job that will read it."""
    with env.database.write() as connection:
        record = loop.keep_unread(connection, env, scope, id, given)
        scope = env.scope(record.user)
        job = jobs.latest(connection, scope, "feedback", record.id)
        return job or jobs.add(connection, scope, "feedback", record.id, {"trusted": env.trusted, **given.flags})


def read_late(env: AgentEnv, job: Job, options: Mapping[str, bool]) -> list[str]:
    """Read what the job names unless that has been done, and return the ids of its lessons."""
    env, scope, id = replace(env, trusted=options["trusted"]), env.scope(job.user), job.subject or ""
    try:
        with env.database.read() as connection:
            record = messages.get(connection, scope, id) or feedback.get(connection, scope, id)
        if record.is_unread:
            if record.error and env.model is None:
                raise InputError("A model failed to read this feedback, so it takes a model to try again. Give one.")
            if isinstance(record, Feedback):
                flags = {name: options.get(name, False) for name in ("is_correction", "logged")}
                given = Given(record.message, record.rating, record.edited, record.key, **flags)
                record = loop.read_feedback(env, scope, record.episode, given, late=record)
            else:
                record = observing.read_message(env, record, None, late=True)
    except NotFoundError:
        # It has been erased or pruned.
        return []
    if record.is_unread:
        raise ModelError(record.error)
    return [rule.lesson for rule in record.rules if rule.lesson]

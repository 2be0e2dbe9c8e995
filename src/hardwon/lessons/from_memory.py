"""Write and withdraw the lessons that a vendor client's memories stand for. Each counts once in the support."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.feedback.reader import describe_rule
from hardwon.lessons.revision import Draft, Revision, draft_lessons, edits_of
from hardwon.records.lessons import IN_FORCE, Lesson, Origin
from hardwon.records.memories import Memory
from hardwon.records.messages import Said
from hardwon.store.tables import lessons, memory_links
from hardwon.store.tables.changes import Edit
from hardwon.store.tables.memory_links import Link

WITHDRAWN = "The memory that it came from was changed or deleted."


def draft(env: AgentEnv, memory: Memory, text: str, origin: Origin, expires_at: datetime | None) -> Draft:
    rule = describe_rule(text, now=memory.created_at)
    until = min(filter(None, (rule.until, expires_at)), default=None)
    rule = replace(
        rule,
        text=text,
        words=text,
        until=until,
        demand=rule.demand and (memory.user is not None or not env.trusted),
    )
    return draft_lessons(env, [rule], origin=origin, said=Said(memory.user))[0]


def make(revision: Revision, new: Draft, link: Link) -> None:
    # One user's memory must not keep a lesson in force for everyone.
    revision.in_force = {
        id: entry for id, entry in revision.in_force.items() if entry.user == link.user or entry.origin == "operator"
    }
    result = revision.learn(new, status="active" if link.trusted or link.user is not None else "pending")
    record = result.lesson.id if result.lesson and result.change else None
    if record and result.lesson and result.lesson.until != new.lesson.until:
        # Nor may a memory hold up a lesson that outlasts it.
        withdraw(revision.connection, revision.env, link, record)
        record = None
    memory_links.insert(revision.connection, revision.scope, replace(link, record=record))


def withdraw(connection: Connection, env: AgentEnv, link: Link, id: str) -> None:
    scope = env.scope(link.user)
    revision = Revision(env, connection, scope)
    for lesson in lessons.get_many(connection, scope, [id]):
        if lesson.support > 1:
            revision.change(lesson, {"support": lesson.support - 1}, action="weakened", by="user", reason=WITHDRAWN)
        elif lesson.status == "retired" or lesson.origin == "operator":
            continue
        elif lesson.status in IN_FORCE and lesson.user is None and not env.trusted:
            # An operator stored or approved it.
            revision.change(lesson, {"review": WITHDRAWN}, action="flagged", by="user", reason=WITHDRAWN)
        else:
            handed_back = _handing_back(connection, env, lesson)
            revision.change(
                lesson, {"status": "retired"}, action="retired", by="user", reason=WITHDRAWN, also=handed_back
            )


def _handing_back(connection: Connection, env: AgentEnv, lesson: Lesson) -> list[Edit]:
    """What the lesson replaced returns, or passes to the lesson that has replaced it in turn."""
    scope = env.scope(lesson.user)
    edits = []
    for old in lessons.get_many(connection, scope, memory_links.lessons_replaced_by(connection, scope, lesson.id)):
        unproven = old.origin == "inferred" and not memory_links.to_record(connection, scope, old.id)
        status = "replaced" if lesson.replaced_by else "probation" if unproven else "active"
        edits += edits_of(old, {"status": status, "replaced_by": lesson.replaced_by})
    return edits

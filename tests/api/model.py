"""What the manual promises of one agent, in dicts. It imports nothing of the product.

A rule is a topic and a side: always or never. Each method gives what the call should do, and does it here.
"""

from dataclasses import dataclass, field

CONFLICT, UNKNOWN, NOT_ALLOWED = "ConflictError", "NotFoundError", "NotAllowedError"


@dataclass
class Rule:
    user: str | None
    origin: str
    topic: str
    side: str
    status: str = "retired"
    support: int = 1
    replaced_by: str | None = None

    @property
    def text(self):
        return f"{self.side} use {self.topic}"


@dataclass
class Change:
    user: str | None
    edits: list
    """A rule's id, a field, and its old and new value."""
    undone: bool = False


@dataclass(frozen=True)
class Note:
    user: str | None
    text: str


@dataclass(frozen=True)
class Task:
    user: str | None


@dataclass
class Model:
    memories: dict = field(default_factory=dict)
    episodes: dict = field(default_factory=dict)
    rules: dict = field(default_factory=dict)
    changes: dict = field(default_factory=dict)

    def in_force(self, user, topic=None):
        seen = visible(self.rules, user)
        return {id: it for id, it in seen.items() if it.status == "active" and topic in (None, it.topic)}

    def served(self, user):
        """On each topic an operator's word wins, and then the user's own."""
        ranked = sorted(self.in_force(user).values(), key=lambda it: (it.origin == "operator", it.user is not None))
        return set({it.topic: it.text for it in ranked}.values())

    def learn(self, new, lesson_id, change_id):
        """The ids are those that the product gave. Returns the action, and the id of the lesson that it is about."""
        rivals = self.in_force(new.user, new.topic)
        if new.origin == "user" and any(it.origin == "operator" and it.side != new.side for it in rivals.values()):
            return "ignored", None
        own = {id: it for id, it in rivals.items() if it.user == new.user}
        beaten = [id for id, it in own.items() if new.origin in ("operator", it.origin)]
        same = [id for id, it in own.items() if it.side == new.side and it.origin in ("operator", new.origin)]
        if same:
            # Where an undo has brought back a twin, either will do.
            lesson_id = lesson_id if lesson_id in same else same[0]
            action, values = "reinforced", [(lesson_id, "support", own[lesson_id].support + 1)]
            beaten = [id for id in beaten if own[id].side != new.side]
        else:
            assert lesson_id not in self.rules
            self.rules[lesson_id] = new
            action, values = "replaced" if beaten else "added", [(lesson_id, "status", "active")]
        values += [it for id in beaten for it in ((id, "status", "replaced"), (id, "replaced_by", lesson_id))]
        self._change(change_id, new.user, values)
        return action, lesson_id

    def refusal_to_undo(self, id, user):
        if refused := refusal(self.changes, id, user):
            return refused
        change = self.changes[id]
        if change.undone or any(getattr(self.rules[it], name) != new for it, name, _, new in change.edits):
            return CONFLICT
        moved = {it: old for it, name, old, _ in change.edits if name == "status"}
        for back in (self.rules[it] for it, old in moved.items() if old == "active"):
            for other, rule in self.in_force(user, back.topic).items():
                if other not in moved and (rule.user, rule.origin) == (back.user, back.origin):
                    return CONFLICT
        return None

    def undo(self, id, undoing_id):
        change = self.changes[id]
        change.undone = True
        self._change(undoing_id, change.user, [(it, name, old) for it, name, old, _ in change.edits])

    def erase(self, user):
        counts = {}
        for kind, records in vars(self).items():
            counts["lessons" if kind == "rules" else kind] = len(
                gone := [k for k in records if records[k].user == user]
            )
            for id in gone:
                del records[id]
        return counts

    def _change(self, id, user, values):
        self.changes[id] = Change(user, [(it, name, getattr(self.rules[it], name), new) for it, name, new in values])
        for it, name, new in values:
            setattr(self.rules[it], name, new)


def visible(records, user):
    return {id: it for id, it in records.items() if it.user in (None, user)}


def refusal(records, id, user):
    """Why this user may not change this record, if they may not."""
    if id not in visible(records, user):
        return UNKNOWN
    return None if records[id].user == user else NOT_ALLOWED

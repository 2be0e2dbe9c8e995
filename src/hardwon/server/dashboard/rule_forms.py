"""One rule in the form for teaching: what its fields hold, and the rule that they make."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from hardwon.api.internal.teaching import MOST_RULES, Teaching
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import now
from hardwon.records.lessons import Check
from hardwon.records.previews import ExactRule
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.formats import last_day
from hardwon.server.dashboard.visits import Visit


@dataclass(frozen=True, kw_only=True, slots=True)
class RuleForm:
    text: str = ""
    user: str = ""
    standing: bool = False
    context: str = ""
    last_day: str = ""
    until: str = ""
    """The instant that `last_day` was filled in from. It is kept for as long as the day is."""
    checks: tuple[str, ...] = ()
    """In JSON."""
    unticked: tuple[str, ...] = ()
    also: str = ""
    """A further check, in words."""
    replaces: tuple[str, ...] = ()
    nearest: tuple[str, ...] = ()
    """The lessons that were shown beside it."""
    read: str = ""
    read_for: str = ""
    read_in: str = ""
    """The words, user and context that the rest was last worked out for."""

    @classmethod
    def of(cls, rule: ExactRule) -> Self:
        return cls(
            text=rule.text,
            user=rule.user or "",
            standing=rule.standing,
            context=rule.context or "",
            last_day=last_day(rule.until).isoformat() if rule.until else "",
            until=rule.until.isoformat() if rule.until else "",
            checks=_written(rule.checks),
        )._as_read()

    @classmethod
    def sent(cls, visit: Visit) -> list[Self]:
        ends = ["", *(f"-{number}" for number in range(2, MOST_RULES + 1))]
        return [cls._sent(visit, end) for end in ends if not end or f"text{end}" in visit.form]

    @classmethod
    def _sent(cls, visit: Visit, end: str) -> Self:
        ticked, read_for = visit.all_typed(f"check{end}"), visit.typed(f"read_for{end}")
        user = visit.named(f"for{end}") or ""
        return cls(
            text=visit.typed(f"text{end}").strip(),
            # A program may have given a user a name that ends in a space.
            user=read_for if visit.typed(f"for{end}") == read_for else user,
            standing=visit.typed(f"served{end}") == "standing",
            context=visit.named(f"context{end}") or "",
            last_day=visit.typed(f"last_day{end}"),
            until=visit.typed(f"until{end}"),
            checks=ticked,
            unticked=tuple(it for it in visit.all_typed(f"offered{end}") if it not in ticked),
            also=visit.typed(f"also{end}").strip(),
            replaces=visit.all_typed(f"replace{end}"),
            nearest=visit.all_typed(f"nearest{end}"),
            read=visit.typed(f"read{end}"),
            read_for=read_for,
            read_in=visit.typed(f"read_in{end}"),
        )

    @property
    def offered(self) -> list[tuple[str, Check]]:
        """Those that are ticked first. One that is no check is left to `rule` to refuse."""
        return [(it, check) for it in (*self.checks, *self.unticked) if (check := _parsed(it))]

    def read_again(self, teaching: Teaching) -> Self:
        """What came from the earlier words follows the new ones. What the operator set stays."""
        form = self._with_terms_of_words(teaching) if self.text != self.read else self
        before = _written(teaching.checks_in(self.read, self.read_in or None))
        after = _written(teaching.checks_in(form.text, form.context or None))
        if before != after:
            own = [it for it in form.checks if it not in before]
            form = replace(form, checks=(*(it for it in after if it not in form.unticked), *own))
        if not (added := _written(teaching.checks_in(self.also, None))) and self.also:
            raise InputError("No check can be made of those words. Say it plainly, as in “Use at most 80 words”.")
        checks = tuple(dict.fromkeys((*form.checks, *added)))
        unticked = tuple(it for it in form.unticked if it not in checks)
        # Another user's lessons are no longer beside it.
        replaces = form.replaces if self.user == self.read_for else ()
        return replace(form, checks=checks, unticked=unticked, replaces=replaces, also="")._as_read()

    def shows(self, other: Self) -> bool:
        """Whether the page that sent this form had shown all that was worked out for the other."""
        return (self.read, self.read_for, set(self.checks)) == (other.text, other.user, set(other.checks))

    def rule(self) -> ExactRule:
        checks = tuple(filter(None, map(_parsed, self.checks)))
        if len(checks) < len(self.checks):
            raise InputError("One of the checks cannot be read. Type the lesson again.")
        return ExactRule(
            text=self.text,
            user=inputs.optional_name(self.user or None, "The user"),
            standing=self.standing,
            context=inputs.optional_name(self.context or None, "The kind of work"),
            until=self._end(),
            checks=checks,
            replaces=self.replaces,
            beside=self.nearest,
        )

    def _end(self) -> datetime | None:
        end, exact = lists.moment(self.last_day, end_of_day=True), lists.moment(self.until)
        if end and exact and last_day(exact) == end.date():
            end = exact
        if end and end < now():
            raise InputError("That last day has passed. Choose a later one, or none.")
        return end

    def _with_terms_of_words(self, teaching: Teaching) -> Self:
        old = self.of(teaching.understand(self.read, None)) if self.read.strip() else type(self)()
        new, form = self.of(teaching.understand(self.text, None)), self
        if self.standing == old.standing:
            form = replace(form, standing=new.standing)
        if self.context == old.context:
            form = replace(form, context=new.context)
        # "For two weeks" has a later end each day that it is read.
        if new.last_day != old.last_day and (old.last_day or not self.last_day):
            form = replace(form, last_day=new.last_day, until=new.until)
        # A password in the words has been masked.
        return replace(form, text=new.text)

    def _as_read(self) -> Self:
        return replace(self, read=self.text, read_for=self.user, read_in=self.context)


def _written(checks: tuple[Check, ...]) -> tuple[str, ...]:
    return tuple(json.dumps([it.kind, dict(it.args)], sort_keys=True) for it in checks)


def _parsed(text: str) -> Check | None:
    try:
        kind, args = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None
    return Check(kind, args) if isinstance(kind, str) and isinstance(args, dict) else None

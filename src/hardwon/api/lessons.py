"""`agent.lessons`."""

import builtins
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from hardwon import calls
from hardwon.agent_env import AgentEnv
from hardwon.briefing.crowding import with_warning
from hardwon.lessons import holdouts, previewing, rereading, teaching, tidying
from hardwon.lessons.regressions import regression_cases
from hardwon.lessons.saving import Roots, saving
from hardwon.lessons.teaching import Terms
from hardwon.records import inputs
from hardwon.records.cases import Case
from hardwon.records.effects import Effect
from hardwon.records.errors import InputError
from hardwon.records.identity import now, unknown_user
from hardwon.records.lessons import IN_FORCE, Applied, Change, Check, Learned, Lesson, Origin, Status
from hardwon.records.previews import ExactRule, RulePreview
from hardwon.store.tables import changes, lessons


class Lessons:
    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Lesson:
        """Whatever its status."""
        with self._env.database.read() as connection:
            return lessons.get(connection, self._env.scope(user, all_users=all_users), inputs.name(id, "id"))

    def preview(
        self,
        text: str,
        *,
        user: str | None = None,
        standing: bool | None = None,
        context: str | None = None,
        until: datetime | None = None,
        checks: Sequence[Check] | None = None,
        all_users: bool = False,
    ) -> RulePreview:
        """How `teach` would understand a rule, the lessons nearest to it, and what its checks would have flagged.

        Nothing is stored. With `all_users`, the checks of a rule for everyone are tried on every user's episodes.
        """
        rule = previewing.understand(self._env, text, user=user, terms=Terms(None, standing, context, until, checks))
        return previewing.preview(self._env, self._env.scope(user, all_users=all_users), rule, calls.violations)

    def save(
        self,
        text: str,
        *,
        user: str | None = None,
        standing: bool = False,
        context: str | None = None,
        until: datetime | None = None,
        checks: Sequence[Check] = (),
        replaces: Sequence[str] = (),
        beside: Sequence[str] = (),
    ) -> Learned:
        """Add an operator's rule with exactly these terms. Unlike `teach`, it reads none from the words.

        Args:
            replaces: The lessons that it takes the place of. Any other that it seems to reverse is kept and flagged.
            beside: Those that are not to be flagged.
        """
        rule = ExactRule(
            text=text,
            user=user,
            standing=inputs.flag(standing, "standing"),
            context=context,
            until=until,
            checks=teaching.valid_checks(checks),
            replaces=inputs.names(replaces, "replaces"),
            beside=inputs.names(beside, "beside"),
        )
        with saving(self._env, self._env.scope(user), [rule], Roots()) as (_, results):
            learned = teaching.learned_of(results[0])
        return with_warning(self._env, learned)

    def propose(
        self,
        text: str,
        *,
        user: str | None = None,
        reason: str = "",
        episodes: Sequence[str] = (),
        domain: str | None = None,
        standing: bool | None = None,
        context: str | None = None,
        pending: bool = False,
    ) -> Lesson:
        """Add an inferred lesson, on probation or, if `pending`, out of force until a trial or an operator's yes."""
        status: Status = "pending" if inputs.flag(pending, "pending") else "probation"
        terms = Terms(domain, standing, context)
        return teaching.propose(
            self._env, text, user=user, terms=terms, status=status, reason=reason, episodes=episodes
        )

    def edit(
        self,
        id: str,
        *,
        user: str | None = None,
        text: str | None = None,
        domain: str | None = None,
        standing: bool | None = None,
        context: str | None = None,
        until: datetime | None = None,
        checks: Sequence[Check] | None = None,
    ) -> Learned:
        """Replace a lesson with an operator's version, which has a new id. What is not given is kept."""
        terms = Terms(domain, standing, context, until, checks)
        if text is None and terms == Terms():
            raise InputError("Nothing to edit: give a text, domain, standing, context, until or checks.")
        return with_warning(self._env, teaching.edit(self._env, self._env.scope(user), id, text, terms))

    def approve(self, id: str, *, user: str | None = None, reason: str = "") -> Change:
        """Put a pending lesson in force, or keep one that was flagged for review."""
        return teaching.approve(self._env, self._env.scope(user), id, by="operator", reason=reason)

    def confirm(self, id: str, *, user: str | None = None) -> Change:
        """Make a lesson last that holds only for its session or waits because it had none, or end its probation."""
        by: Origin = "operator" if self._env.trusted else "user"
        return teaching.confirm(self._env, self._env.scope(user), id, by=by)

    def doubted(self, *, user: str | None = None, all_users: bool = False) -> builtins.list[Lesson]:
        """Read again the messages behind the lessons of an earlier reader, and give those that would not last today."""
        return rereading.doubted(self._env, self._env.scope(user, all_users=all_users))

    def confirm_many(
        self, ids: Sequence[str], *, user: str | None = None, all_users: bool = False, reason: str = ""
    ) -> Change:
        """Make up to 200 unconfirmed lessons last, as one change, which one `undo` takes back."""
        named, scope = inputs.names(ids, "ids", limit=tidying.MOST_RELATED), self._env.scope(user, all_users=all_users)
        return tidying.confirm_all(self._env, scope, named, reason=inputs.text(reason, "reason", allow_empty=True))

    def move_many(
        self,
        ids: Sequence[str],
        *,
        to_user: str | None = None,
        to_everyone: bool = False,
        to_context: str | None = None,
        to_any_context: bool = False,
        user: str | None = None,
        all_users: bool = False,
        reason: str = "",
    ) -> Change:
        """Change whom or which context up to 200 lessons are for, as one change. Each gets a new id.

        One that is given to others becomes an operator's, and is still erased with the user whose words it is.
        """
        to = _place("user", to_user, "to_everyone", to_everyone)
        if not (to := to | _place("context", to_context, "to_any_context", to_any_context)):
            raise InputError("Say where to move them: to_user, to_everyone, to_context or to_any_context.")
        named, scope = inputs.names(ids, "ids", limit=tidying.MOST_RELATED), self._env.scope(user, all_users=all_users)
        return tidying.move_all(self._env, scope, named, to, reason=inputs.text(reason, "reason", allow_empty=True))

    def retire_many(
        self, ids: Sequence[str], *, user: str | None = None, all_users: bool = False, reason: str = ""
    ) -> Change:
        """As one change, which one `undo` takes back."""
        named, scope = inputs.names(ids, "ids", limit=1_000_000), self._env.scope(user, all_users=all_users)
        return tidying.retire_all(self._env, scope, named, reason=inputs.text(reason, "reason", allow_empty=True))

    def retire(self, id: str, *, user: str | None = None, reason: str = "") -> Change:
        return teaching.retire(self._env, self._env.scope(user), id, by="operator", reason=reason)

    def history(self, id: str, *, user: str | None = None, all_users: bool = False) -> builtins.list[Change]:
        """The changes that touched a lesson, oldest first."""
        self.get(id, user=user, all_users=all_users)
        with self._env.database.read() as connection:
            return changes.history(connection, self._env.scope(user, all_users=all_users), id)

    def effect(self, id: str, *, user: str | None = None, all_users: bool = False) -> Effect:
        """How episodes went with a lesson and, while it was on probation, without it."""
        self.get(id, user=user, all_users=all_users)
        with self._env.database.snapshot() as connection:
            return holdouts.effect(connection, self._env.scope(), id)

    def as_file(self, *, user: str | None = None, all_users: bool = False) -> str:
        """The lasting lessons in force and the live workflows, as TOML."""
        from hardwon.admin.lesson_files import as_file

        return as_file(self._env, self._env.scope(user, all_users=all_users))

    def apply(self, text: str, *, dry_run: bool = False, exact: bool = False) -> Applied:
        """Put a file's lessons and workflows in force, and retire those that were taken out of it.

        What was taught, retired or promoted apart from any file stays so, unless `exact`. A user's lesson, or one on
        probation, is never retired for being absent.
        """
        from hardwon.admin.lesson_files import apply_file

        return apply_file(self._env, text, dry_run=dry_run, exact=exact)

    def cases(self, *, user: str | None = None, all_users: bool = False) -> builtins.list[Case]:
        """A protected regression case for each checked correction in force."""
        return regression_cases(self._env, self._env.scope(user, all_users=all_users))

    def list(
        self,
        *,
        user: str | None = None,
        status: Status | Literal["all"] | None = None,
        domain: str | None = None,
        session: str | None = None,
        all_users: bool = False,
    ) -> builtins.list[Lesson]:
        """The lasting ones in force and those of `session`, or all those with a status; newest first."""
        if status not in (None, "all", *get_args(Status)):
            raise InputError(f"status must be one of {', '.join(get_args(Status))} or all, not {status!r:.60}.")
        statuses = IN_FORCE if status is None else get_args(Status) if status == "all" else (status,)
        moment, session = now(), inputs.optional_name(session, "session")
        with self._env.database.read() as connection:
            found = lessons.with_status(connection, self._env.scope(user, all_users=all_users), statuses)
            if session and user is None and not all_users:
                theirs = lessons.with_status(connection, self._env.scope(unknown_user(session)), statuses)
                found = [*(it for it in theirs if it.user), *found]
        holding = [
            it
            for it in found
            if it.session is None or (it.session == session and (it.user is not None or user is None))
        ]
        current = found if status else [it for it in holding if it.until is None or it.until > moment]
        return [lesson for lesson in current if domain in (None, lesson.domain)]


def _place(term: str, name: str | None, flag_name: str, flag: bool) -> dict[str, str | None]:
    if inputs.flag(flag, flag_name) and name is not None:
        raise InputError(f"Pass to_{term} or {flag_name}, not both.")
    return {term: inputs.optional_name(name, f"to_{term}")} if flag or name is not None else {}

"""List and decide approvals. That needs only the database; a runtime then resumes the message."""

import builtins
import re
from typing import Literal, get_args

from hardwon.api.agent import Agent
from hardwon.feedback.reader import describe_rule, read_message
from hardwon.lessons.revision import draft_lessons, revising
from hardwon.records import inputs
from hardwon.records.approvals import Approval, ApprovalStatus
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import now
from hardwon.records.lessons import Rule
from hardwon.records.limits import MAX_LESSON
from hardwon.records.messages import Said
from hardwon.store.tables import approvals, sessions

_NEEDS_ATTENTION: tuple[ApprovalStatus, ...] = ("pending", "approved", "running", "unknown")
_PLAINLY_A_RULE = re.compile(r"(?:never|always)\s(?!mind\b)", re.IGNORECASE)


class Approvals:
    """An agent's approvals. Deciding is an operator's act: never offer it to the user whose request it is."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._env = agent._env

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Approval:
        with self._env.database.read() as connection:
            return approvals.get(connection, self._env.scope(user, all_users=all_users), inputs.name(id, "id"))

    def list(
        self,
        *,
        user: str | None = None,
        status: ApprovalStatus | Literal["open", "paused", "all"] = "pending",
        all_users: bool = False,
    ) -> builtins.list[Approval]:
        """Oldest first.

        "open" is those that are undecided, unfinished or of unknown outcome. "paused" is those whose message has yet
        to be finished, and "all" is the whole log.
        """
        if status not in ("open", "paused", "all", *get_args(ApprovalStatus)):
            raise InputError(f"status must be {', '.join(get_args(ApprovalStatus))}, open or all, not {status!r:.60}.")
        scope = self._env.scope(user, all_users=all_users)
        with self._env.database.read() as connection:
            if status == "paused":
                paused = sessions.all_paused(connection, scope)
                return [it for episode in paused for it in approvals.find(connection, scope, episode=episode)]
            statuses = _NEEDS_ATTENTION if status == "open" else () if status == "all" else (status,)
            return approvals.find(connection, scope, statuses=statuses)

    def decide(
        self,
        id: str,
        *,
        approve: bool,
        reason: str = "",
        by: str = "operator",
        for_everyone: bool = False,
        learn: bool = True,
        user: str | None = None,
        all_users: bool = False,
    ) -> Approval:
        """Decide once and for all. A second decision is a ConflictError.

        A decline with a reason counts the episode as failed. Unless `learn` is false, a rule in the reason becomes an
        operator's lesson: for the approval's user, since it may name them, or agent-wide with `for_everyone`.
        """
        if not isinstance(approve, bool):
            raise InputError(f"approve must be True or False, not {approve!r:.60}. The approval still waits.")
        reason = inputs.spoken(reason, "reason", limit=MAX_LESSON, allow_empty=True).strip()
        log = {"decided_by": inputs.name(by, "by"), "decided_at": now(), "reason": reason}
        approval = self.get(id, user=user, all_users=all_users)
        env, scope = self._env, self._env.scope(approval.user)
        learner = None if inputs.flag(for_everyone, "for_everyone") else approval.user
        rules = self._rules(reason, for_everyone) if inputs.flag(learn, "learn") and reason and not approve else ()
        drafts = draft_lessons(env, rules, origin="operator", said=Said(learner), episodes=[approval.episode])
        with revising(env, learner, drafts) as revision:
            status: ApprovalStatus = "approved" if approve else "declined"
            if not approvals.move(revision.connection, scope, id, was="pending", status=status, **log):
                earlier = approvals.get(revision.connection, scope, id)
                verdict = "declined" if earlier.status == "declined" else "approved"
                raise ConflictError(f"{id} was already {verdict} by {earlier.decided_by}. A decision is final.")
            lessons = [result.lesson.id for result in map(revision.learn, drafts) if result.lesson]
            approvals.move(revision.connection, scope, id, was=status, lessons=lessons)
        if reason and not approve:
            # An outcome, and no rating: a rating would count as the user's satisfaction.
            episode = self._agent.episodes.get(approval.episode, user=approval.user)
            if (known := episode._record.outcome) is None or (known.success is None and known.score is None):
                episode.outcome(success=False, metadata=known.metadata if known else None)
        return self.get(id, user=approval.user)

    def _rules(self, reason: str, for_everyone: bool) -> tuple[Rule, ...]:
        """The reader is wary of false lessons. Here the operator's own words or flag can settle that it is one."""
        found = read_message(reason, now=now(), is_correction=True).rules
        rules = tuple(rule for rule in found if rule.lasting)
        if not rules and (for_everyone or _PLAINLY_A_RULE.match(reason)):
            return (describe_rule(reason, now=now()),)
        return rules

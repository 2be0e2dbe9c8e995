"""Teach as the dashboard does: read a rule, show what it would do, then save it as it was shown."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from hardwon import calls, loop
from hardwon.api.internal.scoped import Scoped
from hardwon.briefing.crowding import with_warning
from hardwon.checks.infer import infer_checks
from hardwon.feedback.given import Given, read_given
from hardwon.feedback.reading import read
from hardwon.lessons import previewing
from hardwon.lessons.previewing import rule_of
from hardwon.lessons.saving import Roots, saving
from hardwon.lessons.teaching import Terms, learned_of
from hardwon.records.episodes import EpisodeRecord, Feedback, RuleReceipt
from hardwon.records.identity import new_id, now
from hardwon.records.lessons import Check, Learned, Rule, RuleResult
from hardwon.records.limits import MAX_LESSON
from hardwon.records.previews import ExactRule, RulePreview
from hardwon.store.tables import episodes, feedback

__all__ = ["MOST_RULES", "Roots", "Teaching", "complaint", "rule_of"]
MOST_RULES = 5
_PLAINLY_A_RULE = re.compile(r"(?:never|always)\s(?!mind\b)", re.IGNORECASE)


class Teaching(Scoped):
    def understand(self, text: str, user: str | None) -> ExactRule:
        return previewing.understand(self._env, text, user=user, terms=Terms())

    def checks_in(self, text: str, context: str | None) -> tuple[Check, ...]:
        return infer_checks(text, context=context, lapses=True)

    def rules_in(self, given: Feedback, episode: EpisodeRecord) -> list[ExactRule]:
        """Those that a correction states or shows. A bare complaint has none."""
        said = Given(given.message, None, given.edited, None, is_correction=True)
        return self._exact(read_given(said, episode, self._env.model, now=given.at)[0].rules, episode.user)

    def rules_stated(self, words: str, user: str | None) -> list[ExactRule]:
        """Those in an operator's reason for a decision."""
        found = self._exact(read(words, None, now=now(), is_correction=True)[0].rules, user)
        return found or ([self.understand(words, user)] if _PLAINLY_A_RULE.match(words) else [])

    def preview(self, rule: ExactRule) -> RulePreview:
        return previewing.preview(self._env, self.scope, rule, calls.violations)

    def save(self, rules: Sequence[ExactRule], roots: Roots, given: Feedback | None = None) -> list[Learned]:
        """`given` is the feedback that they answer. It is stored with them, and is not read."""
        with saving(self._env, self.scope, rules, roots) as (connection, results):
            if given:
                self._record(connection, given, results)
        return [with_warning(self._env, learned_of(it)) for it in results]

    def _exact(self, rules: Sequence[Rule], user: str | None) -> list[ExactRule]:
        found = [it for it in rules if it.lasting and len(it.text) <= MAX_LESSON][:MOST_RULES]
        terms = [Terms(None, it.standing, it.context, it.until) for it in found]
        return [
            previewing.understand(self._env, it.text, user=user, terms=its)
            for it, its in zip(found, terms, strict=True)
        ]

    def _record(self, connection: Connection, given: Feedback, results: Sequence[RuleResult]) -> None:
        episode = episodes.get(connection, self.scope, given.episode)
        self.scope.require_own(episode.user, "That episode")
        scope = self._env.scope(episode.user)
        if any(
            it.key and it.key == given.key and it.id != given.id
            for it in feedback.of_episode(connection, scope, episode.id)
        ):
            return
        if not results:
            loop.save(connection, self._env, episode, replace(episode, rating=0.0))
        else:
            # A reason may quote a lesson that the episode's user cannot see.
            receipts = tuple(
                RuleReceipt(
                    it.action,
                    "An operator taught it.",
                    it.lesson.id if it.lesson else None,
                    it.change.id if it.change else None,
                )
                for it in results
            )
            given = replace(
                given, kind="correction", action=receipts[0].action, reason=receipts[0].reason, rules=receipts
            )
        feedback.save(connection, scope, given)


def complaint(episode: EpisodeRecord, message: str | None, edited: str | None, key: str | None) -> Feedback:
    """What was typed into an episode's box for corrections, not yet stored."""
    said = Given(message, None, edited, key)
    return Feedback(
        id=new_id("fbk"),
        episode=episode.id,
        user=episode.user,
        key=key,
        message=said.message,
        rating=None,
        edited=said.edited,
        kind="fix",
        action="ignored",
        reason="It is recorded as a complaint about this reply.",
        rules=(),
        error=None,
        at=now(),
    )

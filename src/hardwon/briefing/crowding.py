"""Find the operators' standing rules that a briefing has no room for, so that none is dropped unannounced."""

from collections import defaultdict
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.briefing import wording
from hardwon.briefing.budget import Budget
from hardwon.records.briefing import CROWDED_ADVICE, CROWDED_WARNING
from hardwon.records.identity import now
from hardwon.records.lessons import Learned, Lesson
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.store.tables import lessons

_MOST_NAMED = 3


def crowded_out(env: AgentEnv, user: str | None) -> tuple[Lesson, ...]:
    """Those that miss the default budget in some context: for this user or, with none, for anyone."""
    with env.database.read() as connection:
        found = lessons.standing_of_operators(connection, env.scope(user, all_users=user is None))
    owned: dict[str | None, list[Lesson]] = defaultdict(list)
    for rule in (it for it in found if it.until is None or it.until > now()):
        owned[rule.user].append(rule)
    dropped = {}
    for owner in [user] if user else list(owned):
        rules = [*owned.get(None, ()), *(owned.get(owner, ()) if owner else ())]
        rules.sort(key=lambda it: it.created_at, reverse=True)
        for context in {it.context for it in rules}:
            budget = Budget(BRIEFING_TOKENS)
            for rule in rules:
                if rule.context in (None, context) and not budget.offer("lesson", rule.id, wording.lesson_line(rule)):
                    dropped[rule.id] = rule
    return tuple(sorted(dropped.values(), key=lambda it: it.id))


def with_warning(env: AgentEnv, learned: Learned) -> Learned:
    """The result of teaching, saying which rules are now left out."""
    if not (learned.lesson and learned.lesson.standing and (dropped := crowded_out(env, learned.lesson.user))):
        return learned
    named = ", ".join(f'"{it.text}" ({it.id})' for it in dropped[:_MOST_NAMED])
    more = f" and {len(dropped) - _MOST_NAMED:,} more" if len(dropped) > _MOST_NAMED else ""
    reason = f"{learned.reason}{CROWDED_WARNING}{named}{more}. {CROWDED_ADVICE}"
    results = tuple(replace(it, reason=reason) for it in learned.results)
    return replace(learned, reason=reason, results=results, left_out=tuple(it.id for it in dropped))

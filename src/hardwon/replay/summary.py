"""Sum up a replay of conversations. It is read from the store, so that a rerun gives the same one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hardwon import drafts
from hardwon.agent_env import AgentEnv
from hardwon.records.episodes import BROKE, EpisodeRecord, Feedback
from hardwon.records.messages import Observed
from hardwon.records.replays import CaughtReply, ChatReplay, RepeatedCorrection
from hardwon.store.tables import episodes, lessons, memories


@dataclass(frozen=True, slots=True)
class Recorded:
    id: str
    broke: Sequence[str]

    @classmethod
    def of(cls, episode: EpisodeRecord) -> "Recorded":
        return cls(episode.id, episode.metadata.get(BROKE, ()))


@dataclass(slots=True)
class Tally:
    """What a replay has met. Each message and reply comes with the number of its conversation's line."""

    format: str
    warnings: list[str]
    said: list[tuple[int, Feedback | Observed]] = field(default_factory=list)
    replies: list[tuple[int, Recorded]] = field(default_factory=list)
    results: list[bool | None] = field(default_factory=list)
    """One for each conversation."""
    new: int = 0


def summary_of(env: AgentEnv, tally: Tally) -> ChatReplay:
    lines: dict[str, list[int]] = {}
    repeated = set()
    for line, given in tally.said:
        for rule in given.rules:
            if rule.lesson and rule.action not in ("ignored", "retired"):
                lines.setdefault(rule.lesson, []).append(line)
                repeated |= {rule.lesson} if rule.action == "reinforced" else set()
    breaking, everyone = [(line, it) for line, it in tally.replies if it.broke], env.scope(all_users=True)
    with env.database.read() as connection:
        wanted = {*lines, *(id for _, episode in breaking for id in episode.broke)}
        known = {it.id: it for it in lessons.get_many(connection, everyone, wanted)}
        facts = memories.get_many(connection, everyone, dict.fromkeys(id for _, it in tally.said for id in it.facts))
        replies = {it.id: it.reply for it in episodes.get_many(connection, everyone, [it.id for _, it in breaking])}
    taught = tuple(known[id] for id in lines if id in known)
    again = [RepeatedCorrection(lesson=it, lines=tuple(lines[it.id])) for it in taught if it.id in repeated]
    warnings = list(tally.warnings)
    if any(lesson.user is None and lesson.status != "pending" and not lesson.unconfirmed for lesson in taught):
        warnings.append('The log names no user, so its lessons apply to everyone. A "user" on each line prevents that.')
    if errors := [given.error for _, given in tally.said if given.error]:
        warnings.append(f"The model failed on {len(errors):,} of the messages, which were read without it. {errors[0]}")
    return ChatReplay(
        format=tally.format,
        rows=len(tally.results),
        already_learned=len(tally.results) - tally.new,
        episodes=len(tally.replies),
        results=len(tally.results) - tally.results.count(None),
        successes=tally.results.count(True),
        lessons=tuple(it for it in taught if not it.unconfirmed and it.status not in ("replaced", "retired")),
        unconfirmed=tuple(it for it in taught if it.unconfirmed and it.status not in ("replaced", "retired")),
        facts=tuple(facts),
        repeated=tuple(sorted(again, key=lambda it: -len(it.lines))),
        caught=tuple(
            CaughtReply(line=line, episode=episode.id, reply=reply, violations=tuple(broken))
            for line, episode in breaking
            if (reply := replies.get(episode.id))
            if (broken := drafts.violations([known[id] for id in episode.broke if id in known], reply))
        ),
        warnings=tuple(warnings),
    )

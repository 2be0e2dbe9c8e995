"""Make the latest answer to a task its newest precedent, where the order of learning alone would not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from hardwon import loop
from hardwon.agent_env import AgentEnv
from hardwon.records.answers import same_answer
from hardwon.records.episodes import REPLAYED, EpisodeRecord
from hardwon.records.identity import now
from hardwon.records.secrets import mask
from hardwon.replay.history import PastTask
from hardwon.store.tables import episodes

_Task = tuple[str, str | None]
"""A text, and the user whose suggestion alone it trains."""


class _Answer(NamedTuple):
    episode: str
    text: str
    learned_at: datetime
    given_at: datetime | None
    live: bool


def to_reaffirm(
    env: AgentEnv, rows: Sequence[tuple[str, PastTask]], learned: Mapping[str, str], *, shared: bool
) -> list[str]:
    """The stored episodes that must win once these named rows are learned. `learned` has the episodes of known rows."""
    if not (newest := _newest_answers(env)):
        return []
    tasks = [(mask(row.task).strip(), None if shared else row.user) for _, row in rows]
    added = {task for task, (name, _) in zip(tasks, rows, strict=True) if name not in learned}
    winners = []
    for task, (name, row) in dict(zip(tasks, rows, strict=True)).items():
        if (rival := newest.get(task)) is None:
            continue
        is_later = row.at is not None and rival.given_at is not None and rival.given_at > row.at
        # Running an old file again must not undo a correction.
        if is_later or (rival.live and name in learned):
            winners += [rival.episode] if task in added else []
        elif name in learned and (task in added or not same_answer(rival.text, row.expected)):
            winners.append(learned[name])
    return winners


def reaffirm(env: AgentEnv, ids: Sequence[str]) -> None:
    for id in ids:
        loop.amend(env, env.scope(all_users=True), id, _judged_now)


def _judged_now(episode: EpisodeRecord) -> EpisodeRecord:
    return replace(episode, outcome=episode.outcome and replace(episode.outcome, at=now()))


def _newest_answers(env: AgentEnv) -> dict[_Task, _Answer]:
    newest: dict[_Task, _Answer] = {}
    everyone = env.scope(all_users=True)
    for it in env.paged(lambda connection, after: episodes.page(connection, everyone, after=after)):
        if it.outcome is None or not (text := it.outcome.expected or (it.outcome.success and it.reply)):
            continue
        task, live = (it.task.strip(), None if it.outcome.share else it.user), REPLAYED not in it.metadata
        given_at = it.at if it.at != it.created_at else it.outcome.at if live else None
        if task not in newest or newest[task].learned_at <= it.outcome.at:
            newest[task] = _Answer(it.id, text, it.outcome.at, given_at, live)
    return newest

"""Replay a table: answer each row from the rows before it, then learn its right answer."""

from collections.abc import Sequence
from dataclasses import replace

from hardwon import loop
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request, compose, gather
from hardwon.briefing.explain import briefing_again
from hardwon.embedding.embedder import Vectors
from hardwon.records.answers import normal_form, same_answer
from hardwon.records.episodes import REPLAYED, EpisodeRecord, Share
from hardwon.records.replays import TableReplay
from hardwon.replay import latest, scores
from hardwon.replay.arms import ModelAsker
from hardwon.replay.history import PastTask, TablePlan
from hardwon.replay.options import Progress
from hardwon.replay.preparation import fingerprints, replayed_before, vectors_of
from hardwon.replay.scores import Guess
from hardwon.search.cache import IndexCache
from hardwon.store.tables import episodes
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.rows import chunked
from hardwon.suggestion.precedents import learn_ahead

_ROWS_PER_WRITE = 64
_CACHE_BYTES = 512 * 2**20


def replay_table(env: AgentEnv, plan: TablePlan, progress: Progress) -> TableReplay:
    if env.model is None or not plan.options.model_rows:
        return _replay(env, plan, progress, ())[0]
    asker = ModelAsker(env.model, plan.answers, progress)
    rows = plan.test or plan.tasks
    asked = _spread(len(rows), plan.options.model_rows)
    tasks = [rows[position] for position in asked]
    # This arm goes first, so that a model that cannot be reached stops the replay before anything is written.
    unbriefed = asker.arm(tasks)
    result, briefings = _replay(env, plan, progress, asked)
    return replace(result, model=asker.compare(unbriefed, asker.arm(tasks, briefings)))


def _replay(env: AgentEnv, plan: TablePlan, progress: Progress, asked: Sequence[int]) -> tuple[TableReplay, list[str]]:
    """Also returns the briefings at these positions: of the test file if there is one, else of the replay."""
    names = fingerprints((task.task, task.expected, task.user, task.at) for task in plan.tasks)
    # In the order of learning, which on a rerun need not be the order of the file.
    learned = {name: (episode.id, _guess(episode)) for name, episode in replayed_before(env, names)}
    already_learned = len(learned)
    spelling = {normal_form(answer): answer for answer in plan.answers}
    spelt = (replace(task, expected=spelling[normal_form(task.expected)]) for task in plan.tasks)
    rows = list(zip(names, spelt, strict=True))
    new = [(name, task) for name, task in rows if name not in learned]
    share: Share | None = "answer" if "user" in plan.columns else None
    winners = latest.to_reaffirm(env, rows, {name: id for name, (id, _) in learned.items()}, shared=bool(share))
    progress("Learning", already_learned, len(names))
    # Rows are indexed before they are written, so no other caller may read these indexes.
    env = replace(env, cache=IndexCache(_CACHE_BYTES))
    embedded = zip(new, vectors_of(env, [task.task for _, task in new]), strict=True)
    for batch in chunked(embedded, _ROWS_PER_WRITE):
        state, openings = env.state(batch[0][1]), []
        try:
            for (name, task), vector in batch:
                openings.append(opening := _learn(env, name, task, vector, share, state))
                learned[name] = (opening.episode.id, _guess(opening.episode))
                progress("Learning", len(learned), len(names))
        finally:
            # An interrupted replay keeps every row that it has counted.
            if openings:
                loop.record_all(env, openings)
    latest.reaffirm(env, winners)

    guesses = [guess for _, guess in learned.values()]
    tested, briefings = _test(env, plan.test, progress, asked)
    if not plan.test:
        briefings = _briefings_then(env, [learned[names[position]][0] for position in asked])
    result = TableReplay(
        rows=len(guesses),
        already_learned=already_learned,
        columns=plan.columns,
        accuracy=scores.accuracy(guesses),
        curve=scores.curve(guesses),
        mistakes=scores.recurring_mistakes(guesses),
        unattended=scores.unattended(guesses),
        test_rows=len(tested),
        test_accuracy=scores.accuracy(tested) if tested else None,
        test_unattended=scores.unattended(tested) if tested else None,
        warnings=tuple(plan.warnings),
    )
    return result, briefings


def _learn(
    env: AgentEnv, name: str, task: PastTask, vector: Vectors | None, share: Share | None, state: AgentState
) -> loop.Opening:
    """Answer a row and index its outcome. The caller writes it."""
    request = Request(task.task, task.user, metadata={REPLAYED: name})
    opening = loop.prepare(env, request, ref=task.ref, at=task.at, vector=vector, state=state)
    suggestion = opening.episode.suggestion
    right = suggestion is not None and same_answer(suggestion, task.expected)
    episode = loop.with_reply(opening.episode, suggestion)
    episode = loop.with_outcome(episode, success=right, expected=task.expected, share=share)
    learn_ahead(env, episode, vector, state)
    return replace(opening, episode=episode)


def _guess(episode: EpisodeRecord) -> Guess:
    expected = episode.outcome.expected if episode.outcome else None
    return Guess(episode.task, expected or "", episode.suggestion, episode.confidence or 0.0)


def _test(
    env: AgentEnv, tasks: Sequence[PastTask], progress: Progress, asked: Sequence[int]
) -> tuple[list[Guess], list[str]]:
    guesses, briefings, wanted = [], [], set(asked)
    for position, vector in enumerate(vectors_of(env, [task.task for task in tasks])):
        task = tasks[position]
        request = Request(task.task, task.user)
        briefing, _ = compose(request, gather(env, request, vector))
        answer, confidence = (it.answer, it.confidence) if (it := briefing.suggestion) else (None, 0.0)
        guesses.append(Guess(task.task, task.expected, answer, confidence))
        if position in wanted:
            briefings.append(briefing.text)
        progress("Testing", position + 1, len(tasks))
    return guesses, briefings


def _briefings_then(env: AgentEnv, ids: Sequence[str]) -> list[str]:
    """As they were served. A briefing made now would hold the row's own answer."""
    with env.database.read() as connection:
        found = episodes.get_many(connection, env.scope(all_users=True), ids)
    return [briefing_again(env, env.scope(episode.user), episode).text for episode in found]


def _spread(total: int, most: int) -> list[int]:
    """Evenly spaced positions, which cover every answer of a grouped file and every stage of a replay."""
    count = min(total, most)
    return [(2 * step + 1) * total // (2 * count) for step in range(count)]

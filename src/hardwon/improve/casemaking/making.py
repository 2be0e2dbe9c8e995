"""Choose the episodes, and give each its earlier turns, its recorded results and its expectations."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from hardwon.agent_env import AgentEnv
from hardwon.evals.cases import digest, input_key
from hardwon.improve.casemaking import expecting
from hardwon.improve.casemaking.expecting import Expectation
from hardwon.improve.diagnosis import Run, latest_runs
from hardwon.improve.diagnosis.runs import Sign
from hardwon.improve.diagnosis.sightings import sightings
from hardwon.improve.diagnosis.weighing import id_of, is_sure, weigh
from hardwon.records import inputs
from hardwon.records.cases import Case, MadeCases
from hardwon.records.episodes import EARLIER, TURNS, EpisodeRecord, KeptTurn, Step, turns_in
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.identity import is_unknown, now
from hardwon.records.lessons import Lesson
from hardwon.store.queries import surveys
from hardwon.store.tables import episodes, lessons

_EARLIER_TURNS = 20
_WORDS_IN_ID = 5

_Signs = Sequence[tuple[Sign, int]]


def make_cases(
    env: AgentEnv, *, user: str | None, finding: str | None, chosen: Sequence[str] | None, limit: int
) -> MadeCases:
    limit, runs = inputs.count(limit, "limit", low=1), latest_runs(env, user)
    scope = env.scope(user, all_users=user is None)
    signs, taught = _signs(runs, inputs.optional_name(finding, "finding")), _lessons(env, user)
    if chosen is not None:
        ids = list(inputs.names(chosen, "episodes", limit=1_000))
    elif finding:
        ids = [run.id for run in runs if run.id in signs and run.id]
    else:
        failing = (it for it in runs if it.went_badly or it.id in taught or (it.went_badly is None and it.id in signs))
        ids = list(dict.fromkeys([*(it.id for it in failing if it.id), *taught]))
    cases: dict[str, Case] = {}
    incomplete = []
    for id in ids:
        with env.database.read() as connection:
            found = [episodes.get(connection, scope, id)] if chosen else episodes.get_many(connection, scope, [id])
            complaint = surveys.messages_on(connection, env.scope(user), [id]).get(id)
        for episode in found:
            wanted = _expectations(env, episode, signs.get(id, ()), taught.get(id, ()), complaint)
            case = case_of(env, episode, wanted[0].step if wanted else None, wanted)
            if not case.has_expectations:
                incomplete.append(case)
            elif twin := cases.get(key := input_key(case)):
                cases[key] = replace(twin, source=(*twin.source, id)[:64])
            else:
                cases[key] = case
        if len(cases) == limit:
            break
    return MadeCases(tuple(cases.values()), tuple(incomplete[:limit]))


def _signs(runs: Sequence[Run], finding: str | None) -> dict[str, _Signs]:
    """By episode, worst first. A step that is only suspect counts if it is asked for, or is shown to matter."""
    seen = sightings(runs)
    named = {id_of(sign): sign for sign in seen}
    if finding and finding not in named:
        raise NotFoundError(f"There is no finding {finding!r} in the latest episodes. `hardwon report` lists them.")
    ids = [finding] if finding else [it.id for it in weigh(runs, seen).findings if is_sure(it)]
    found: dict[str, list[tuple[Sign, int]]] = defaultdict(list)
    for sign in (named[id] for id in ids):
        for position, step in seen[sign].steps.items():
            found[runs[position].id or ""] += [(sign, step)] if step else []
    return {**found}


def _lessons(env: AgentEnv, user: str | None) -> Mapping[str, Sequence[Lesson]]:
    """The corrections that have checks, by the episode that drew them."""
    with env.database.read() as connection:
        active = lessons.with_status(connection, env.scope(user, all_users=user is None), ["active"])
    found: dict[str, list[Lesson]] = defaultdict(list)
    for it in active:
        holds = it.origin != "inferred" and (it.until is None or it.until > now()) and user in (None, it.user)
        if holds and it.checks and it.source.episodes:
            found[it.source.episodes[0]].append(it)
    return {**found}


def _expectations(
    env: AgentEnv, episode: EpisodeRecord, signs: _Signs, taught: Sequence[Lesson], complaint: str | None
) -> list[Expectation]:
    turns, reply, judged = turns_in(episode.metadata, TURNS), episode.reply or "", env.model is not None
    said = "\n".join([episode.task, *(it.said for it in (*turns, *turns_in(episode.metadata, EARLIER)))])
    starts = list(accumulate((it.steps for it in turns), initial=0))
    found = [
        it
        for sign, step in signs
        for it in expecting.of_sign(sign, step, episode.steps, said, max(at for at in starts if at < step))
    ]
    if episode.outcome and episode.outcome.expected:
        found += expecting.of_right_answer(episode.outcome.expected, reply, judged=judged)
    # In a whole conversation, it is not known which reply a message was about.
    if not turns:
        found += map(expecting.of_lesson, taught)
        if complaint and not found and episode.success is False:
            found += expecting.of_complaint(complaint, episode.task, reply, judged=judged)
        if reply.strip() and not found and episode.success is False:
            found.append(expecting.of_failed_reply(reply))
    return found


def case_of(env: AgentEnv, episode: EpisodeRecord, step: int | None, wanted: Sequence[Expectation] = ()) -> Case:
    """Of the turn that holds `step`, or else the last, with what is wanted of that turn."""
    turns = turns_in(episode.metadata, TURNS) or [KeptTurn(episode.task, episode.reply, len(episode.steps))]
    ends = list(accumulate(turn.steps for turn in turns))

    def turn_of(step: int | None) -> int:
        """Without a step to go by, the last that has a reply."""
        if step:
            return next((at for at, end in enumerate(ends) if step <= end), len(turns) - 1)
        return max((at for at, turn in enumerate(turns) if turn.reply), default=0)

    at = turn_of(step)
    wanted = [it for it in wanted if turn_of(it.step) == at]
    earlier = [*(turns_in(episode.metadata, EARLIER) or _earlier(env, episode)), *turns[:at]][-_EARLIER_TURNS:]
    task, fields = turns[at].said, _merged(wanted)
    words = re.findall(r"[^\W\d_]+", task[:200].lower())[:_WORDS_IN_ID]
    case = Case(
        task,
        id="-".join([*words, digest(episode.id)[:6]]),
        note="; ".join(dict.fromkeys(it.note for it in wanted)) or None,
        tags=[it.tag for it in wanted],
        source=[episode.id],
        user=None if is_unknown(episode.user) else episode.user,
        context=episode.context,
        history=[
            {"role": role, "content": text}
            for it in earlier
            for role, text in (("user", it.said), ("assistant", it.reply))
            if text
        ],
        **fields,
    )
    return _with_results(case, [Step(it.tool, it.arguments, it.result, it.error) for it in episode.steps])


def _with_results(case: Case, steps: Sequence[Step]) -> Case:
    """As many as a case has room for."""
    try:
        return replace(case, recorded=steps)
    except InputError:
        return _with_results(case, steps[: len(steps) // 2])


def _merged(wanted: Sequence[Expectation]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in (pair for it in wanted for pair in it.fields.items()):
        if isinstance(value, list | tuple):
            fields[name] = [*fields.get(name, ()), *(it for it in value if it not in fields.get(name, ()))]
        elif isinstance(value, dict):
            fields[name] = value | fields.get(name, {})
        else:
            fields.setdefault(name, value)
    # What else is expected may not hold yet, and a protected case must pass.
    return fields | {"protected": bool(wanted) and all(it.fields.get("protected") for it in wanted)}


def _earlier(env: AgentEnv, episode: EpisodeRecord) -> list[KeptTurn]:
    if episode.session is None:
        return []
    with env.database.read() as connection:
        scope = env.scope(episode.user)
        found = episodes.page(connection, scope, after=episode.id, newest_first=True, session=episode.session)
    own = [it for it in found if it.user == episode.user and it.at <= episode.at][:_EARLIER_TURNS]
    return [KeptTurn(it.task, it.reply, 0) for it in sorted(own, key=lambda it: (it.at, it.id))]

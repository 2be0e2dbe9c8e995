"""Turn proposals into stored candidates, find those that wait, and discard those that lose."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.feedback.reader import describe_rule
from hardwon.improve.candidates import Candidate, staleness
from hardwon.improve.proposals import Proposal
from hardwon.lessons import teaching
from hardwon.lessons.revision import draft_lessons
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.identity import now
from hardwon.records.lessons import Lesson
from hardwon.records.messages import Said
from hardwon.records.workflows import Workflow, live_version
from hardwon.store.tables import cycles, episodes, lessons, workflows
from hardwon.workflows.versions import amend, next_version, write_version


def by_id(env: AgentEnv, ids: Collection[str]) -> dict[str, Candidate]:
    with env.database.snapshot() as connection:
        found: list[Candidate] = [*lessons.get_many(connection, env.scope(), ids)]
        found += [it for it in workflows.versions(connection, env.scope()) if it.id in ids]
    return {it.id: it for it in found}


def is_own(env: AgentEnv, id: str) -> bool:
    """Whether a proposer made this candidate, rather than a person."""
    with env.database.read() as connection:
        return id in cycles.proposed(connection, env.scope())


def waiting(env: AgentEnv) -> list[Candidate]:
    """Candidate versions, and a proposer's pending lessons. Any other pending lesson waits for an operator."""
    with env.database.snapshot() as connection:
        own = sorted(cycles.proposed(connection, env.scope()))
        found: list[Candidate] = [it for it in workflows.versions(connection, env.scope()) if it.status == "candidate"]
        found += [it for it in lessons.get_many(connection, env.scope(), own) if it.status == "pending"]
        return [it for it in found if staleness(connection, env, it) is None]


def rejected(env: AgentEnv) -> list[Proposal]:
    """Newest first."""
    with env.database.snapshot() as connection:
        found: list[Candidate] = [it for it in workflows.versions(connection, env.scope()) if it.status == "rejected"]
        found += lessons.with_status(connection, env.scope(), ["retired"])
    return [
        Proposal(it.text, workflow=it.name if isinstance(it, Workflow) else None)
        for it in sorted(found, key=lambda it: it.created_at, reverse=True)
        if it.origin == "inferred" and not it.review
    ]


def cites_hidden(env: AgentEnv, source: Candidate | Proposal, is_hidden: Callable[[str], bool]) -> bool:
    cited = source.source.episodes if isinstance(source, Lesson) else source.episodes
    with env.database.read() as connection:
        return any(is_hidden(it.task) for it in episodes.get_many(connection, env.scope(all_users=True), cited))


def store(env: AgentEnv, proposal: Proposal) -> Candidate | None:
    """The proposal as a candidate, or None if the agent has it already, or has turned it down before."""
    started = now()
    name = proposal.workflow
    sourced = env.drawn_from(proposal.episodes)
    try:
        candidate = _store_lesson(sourced, proposal) if name is None else _store_version(sourced, name, proposal)
    except NotFoundError:
        # An episode that it draws on was erased while the proposer thought.
        return None
    if candidate and candidate.created_at >= started:
        with env.database.write() as connection:
            cycles.note_proposed(connection, env.scope(), candidate.id)
    return candidate


def unstored(env: AgentEnv, proposal: Proposal) -> Candidate:
    """The candidate that a proposal would become."""
    if proposal.workflow is None:
        text = proposal.text.strip()
        rule = replace(describe_rule(text, now=now()), text=text)
        (draft,) = draft_lessons(env, [rule], origin="inferred", said=Said(None))
        return replace(draft.lesson, status="pending", **_terms(proposal).checked())
    return next_version(
        _versions(env, proposal.workflow), proposal.workflow, proposal.text, "inferred", proposal.reason
    )


def discard(env: AgentEnv, candidate: Candidate, reason: str) -> None:
    if isinstance(candidate, Lesson):
        teaching.retire(env, env.scope(), candidate.id, by="inferred", reason=reason)
        return
    with env.database.write() as connection:
        amend(connection, env, candidate, {"status": "rejected"}, action="rejected", by="inferred", reason=reason)


def _store_lesson(env: AgentEnv, proposal: Proposal) -> Lesson | None:
    try:
        lesson = teaching.propose(
            env,
            proposal.text,
            user=None,
            terms=_terms(proposal),
            status="pending",
            reason=proposal.reason,
            episodes=proposal.episodes,
        )
    except ConflictError:
        # It repeats a retired lesson, or would override a rule that outranks it.
        return None
    return lesson if lesson.status == "pending" and not lesson.review else None


def _store_version(env: AgentEnv, name: str, proposal: Proposal) -> Workflow | None:
    versions = _versions(env, name)
    if any(
        it.text.split() == proposal.text.split() and it.status in ("live", "rejected", "pending") for it in versions
    ):
        return None
    live = live_version(versions)
    for version in versions:
        if (version.text, version.status, version.parent) == (proposal.text, "candidate", live and live.version):
            return version
    return write_version(
        env,
        name,
        proposal.text,
        status="candidate",
        origin="inferred",
        reason=proposal.reason,
        episodes=proposal.episodes,
    )


def _terms(proposal: Proposal) -> teaching.Terms:
    return teaching.Terms(domain=proposal.domain, standing=proposal.standing)


def _versions(env: AgentEnv, name: str) -> Sequence[Workflow]:
    with env.database.read() as connection:
        return workflows.versions(connection, env.scope(), name)

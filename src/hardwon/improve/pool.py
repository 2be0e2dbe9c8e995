"""Turn proposals into stored candidates, find those that wait, and discard those that lose."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hardwon.feedback.reader import describe_rule
from hardwon.improve.candidates import Candidate, staleness
from hardwon.improve.proposals import Proposal
from hardwon.lessons import teaching
from hardwon.lessons.revision import draft_lessons
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.lessons import Lesson
from hardwon.records.messages import Said
from hardwon.records.workflows import Workflow
from hardwon.space import Space
from hardwon.store import cycles, episodes, lessons, workflows
from hardwon.workflows.versions import amend, live_version, write_version


def by_id(space: Space, ids: Collection[str]) -> dict[str, Candidate]:
    with space.database.snapshot() as connection:
        found: list[Candidate] = [*lessons.get_many(connection, space.scope(), ids)]
        found += [it for it in workflows.versions(connection, space.scope()) if it.id in ids]
    return {it.id: it for it in found}


def is_own(space: Space, id: str) -> bool:
    """Whether a proposer made this candidate, rather than a person."""
    with space.database.read() as connection:
        return id in cycles.proposed(connection, space.scope())


def waiting(space: Space) -> list[Candidate]:
    """Candidate versions, and a proposer's pending lessons. Any other pending lesson waits for an operator."""
    with space.database.snapshot() as connection:
        own = sorted(cycles.proposed(connection, space.scope()))
        found: list[Candidate] = [
            it for it in workflows.versions(connection, space.scope()) if it.status == "candidate"
        ]
        found += [it for it in lessons.get_many(connection, space.scope(), own) if it.status == "pending"]
        return [it for it in found if staleness(connection, space, it) is None]


def rejected(space: Space) -> list[Proposal]:
    """Newest first."""
    with space.database.snapshot() as connection:
        found: list[Candidate] = [it for it in workflows.versions(connection, space.scope()) if it.status == "rejected"]
        found += lessons.with_status(connection, space.scope(), ["retired"])
    return [
        Proposal(it.text, workflow=it.name if isinstance(it, Workflow) else None)
        for it in sorted(found, key=lambda it: it.created_at, reverse=True)
        if it.origin == "inferred" and not it.review
    ]


def cites_hidden(space: Space, source: Candidate | Proposal, is_hidden: Callable[[str], bool]) -> bool:
    cited = source.source.episodes if isinstance(source, Lesson) else source.episodes
    with space.database.read() as connection:
        return any(is_hidden(it.task) for it in episodes.get_many(connection, space.scope(all_users=True), cited))


def store(space: Space, proposal: Proposal) -> Candidate | None:
    """The proposal as a candidate, or None if the agent has it already, or has turned it down before."""
    started = now()
    name = proposal.workflow
    sourced = space.drawn_from(proposal.episodes)
    try:
        candidate = _store_lesson(sourced, proposal) if name is None else _store_version(sourced, name, proposal)
    except NotFoundError:
        # An episode that it draws on was erased while the proposer thought.
        return None
    if candidate and candidate.created_at >= started:
        with space.database.write() as connection:
            cycles.note_proposed(connection, space.scope(), candidate.id)
    return candidate


def unstored(space: Space, proposal: Proposal) -> Candidate:
    """The candidate that a proposal would become."""
    if proposal.workflow is None:
        text = proposal.text.strip()
        rule = replace(describe_rule(text, now=now()), text=text)
        (draft,) = draft_lessons(space, [rule], origin="inferred", said=Said(None))
        return replace(draft.lesson, status="pending", **_terms(proposal).checked())
    versions = _versions(space, proposal.workflow)
    live = live_version(versions)
    return Workflow(
        id=new_id("wfl"),
        name=proposal.workflow,
        version=versions[-1].version + 1 if versions else 1,
        text=proposal.text,
        status="candidate",
        parent=live.version if live else None,
        origin="inferred",
        reason=proposal.reason,
        created_at=now(),
    )


def discard(space: Space, candidate: Candidate, reason: str) -> None:
    if isinstance(candidate, Lesson):
        teaching.retire(space, space.scope(), candidate.id, by="inferred", reason=reason)
        return
    with space.database.write() as connection:
        amend(connection, space, candidate, {"status": "rejected"}, action="rejected", by="inferred", reason=reason)


def _store_lesson(space: Space, proposal: Proposal) -> Lesson | None:
    try:
        lesson = teaching.propose(
            space,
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


def _store_version(space: Space, name: str, proposal: Proposal) -> Workflow | None:
    versions = _versions(space, name)
    if any(
        it.text.split() == proposal.text.split() and it.status in ("live", "rejected", "pending") for it in versions
    ):
        return None
    live = live_version(versions)
    for version in versions:
        if (version.text, version.status, version.parent) == (proposal.text, "candidate", live and live.version):
            return version
    return write_version(
        space,
        name,
        proposal.text,
        status="candidate",
        origin="inferred",
        reason=proposal.reason,
        episodes=proposal.episodes,
    )


def _terms(proposal: Proposal) -> teaching.Terms:
    return teaching.Terms(domain=proposal.domain, standing=proposal.standing)


def _versions(space: Space, name: str) -> Sequence[Workflow]:
    with space.database.read() as connection:
        return workflows.versions(connection, space.scope(), name)

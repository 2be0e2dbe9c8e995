"""The two ways in: as the proposer of a cycle, and on its own."""

from collections.abc import Callable, Iterable

from hardwon.agent_env import AgentEnv
from hardwon.evals.running import total
from hardwon.improve import pool
from hardwon.improve.proposals import Evidence, Proposal
from hardwon.improve.reflection.asking import Adviser
from hardwon.improve.reflection.material import Material, gather
from hardwon.improve.reflection.patterns import propose_from_patterns
from hardwon.improve.reflection.tidying import tidy_lessons
from hardwon.records import inputs
from hardwon.records.answers import folded
from hardwon.records.lessons import Lesson
from hardwon.records.themes import Reflection
from hardwon.records.workflows import Workflow

_MOST_PROPOSED = 8


def propose(evidence: Evidence) -> list[Proposal]:
    """The default proposer: the model's ideas, if there is a model, and then those that need none."""
    material = gather(evidence._env, evidence.results, evidence.rejected, evidence.is_hidden)
    return _proposals(evidence._env, material, evidence.charge)[0]


def reflect(env: AgentEnv, *, tidy: bool = True) -> Reflection:
    """Reflect on the latest episodes. Lessons are stored as pending and workflows as candidates, all out of force."""
    tidy = inputs.flag(tidy, "tidy")
    charges: list[tuple[float | None, int | None]] = []
    material = gather(env, (), pool.rejected(env))
    proposals, notes = _proposals(env, material, lambda cost, tokens: charges.append((cost, tokens)))
    stored = {it.id: it for proposal in proposals if (it := pool.store(env, proposal))}.values()
    if material.subjects and not stored and env.model is None:
        notes.append("With no model, proposals need right answers (expected=) or tool steps that recur across tasks.")
    return Reflection(
        diagnosis=material.diagnosis,
        findings=material.study.findings(),
        lessons=tuple(it for it in stored if isinstance(it, Lesson)),
        workflows=tuple(it for it in stored if isinstance(it, Workflow)),
        tidied=tuple(tidy_lessons(env)) if tidy else (),
        notes=tuple(dict.fromkeys(notes)),
        cost=total(cost for cost, _ in charges),
        tokens=sum(tokens or 0 for _, tokens in charges),
    )


def _proposals(
    env: AgentEnv, material: Material, charge: Callable[[float | None, int | None], None]
) -> tuple[list[Proposal], list[str]]:
    adviser = Adviser(env.model, material, charge) if env.model else None
    found = [*(adviser.proposals() if adviser else ()), *propose_from_patterns(material)]
    return _new(found, material)[:_MOST_PROPOSED], adviser.notes if adviser else []


def _new(proposals: Iterable[Proposal], material: Material) -> list[Proposal]:
    seen = {*material.known, *(folded(it.text) for it in material.avoided)}
    fresh: dict[str, Proposal] = {}
    for proposal in proposals:
        if (text := folded(proposal.text)) not in seen:
            fresh.setdefault(text, proposal)
    return list(fresh.values())

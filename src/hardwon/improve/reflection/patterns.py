"""Propose changes with no model: from right answers and expectations, tool steps, and the manner of replies."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hardwon.improve.diagnosis.weighing import is_sure
from hardwon.improve.proposals import Proposal
from hardwon.improve.reflection.material import Material
from hardwon.improve.reflection.steps import with_step
from hardwon.improve.themes import Observation
from hardwon.improve.themes.associations import associations
from hardwon.improve.themes.observations import cited
from hardwon.records.answers import folded

_LONGEST_QUOTED = 300
_MOST_WANTS = 10
_MOST_STEPS_ADDED = 3
_MOST_FINDINGS = 4
_ANSWER_ALONE = "reply with the answer alone, and no other words"
_ON_STEPS = {
    "called": "Before you call {}, check that the request meets its conditions and that every argument is right.",
    "not called": "Before you answer, consider whether the request calls for {}, and call it if so.",
    "repeated": "Work out all that you need from {} before you call it, rather than calling it again and again.",
    "failed": "If {} returns an error, read it and mend the arguments. Do not tell the user that it worked.",
    "denied": "Ask to call {} only when the rules allow it, and offer something else if that is denied.",
}


@dataclass(frozen=True, slots=True)
class _Style:
    shown_by: Callable[[str], object]
    if_disliked: str
    if_missed: str


def _saying(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE).search


_STYLES = (
    _Style(lambda reply: len(reply.split()) > 80, "Keep replies short, and lead with the answer.", "Explain fully."),
    _Style(_saying(r"\b(sorry|apolog)"), "Get to the point without apologising.", "Apologise for any trouble caused."),
    _Style(_saying(r"\?"), "Answer without asking questions that you can do without.", "Ask what else would help."),
    _Style(_saying(r"^([-*•]|\d+\.) "), "Write in sentences rather than lists.", "Set out steps as a list."),
    _Style(_saying(r"\bbecause\b"), "Give the decision without justifying it.", "Give the reason for a decision."),
    _Style(_saying(r"\b(instead|alternatively)\b"), "Do what was asked.", "When you say no, offer an alternative."),
)


def propose_from_patterns(material: Material) -> list[Proposal]:
    """Most promising first. Rules for tasks that follow a workflow are also offered together, as new steps of it."""
    wants = list(_from_wants(material))
    edits = []
    for name, workflow in material.workflows.items():
        if added := [rule for rule, served in wants if served == name][:_MOST_STEPS_ADDED]:
            edit = Proposal(
                reduce(with_step, (rule.text for rule in added), workflow.text),
                workflow=name,
                reason=" ".join(rule.reason for rule in added),
                episodes=[id for rule in added for id in rule.episodes],
            )
            edits.append(edit)
    return [
        *edits,
        *(rule for rule, _ in wants),
        *_from_diagnosis(material),
        *_from_manners(material),
        *_from_steps(material),
    ]


def _from_wants(material: Material) -> Iterator[tuple[Proposal, str | None]]:
    """A rule for each thing that was wanted and not done in several tasks, with the workflow that those followed."""
    study = material.study
    wanted: dict[str, list[int]] = defaultdict(list)
    missed: dict[str, list[int]] = defaultdict(list)
    for position, it in enumerate(study.observations):
        for want, met in _wants(it):
            wanted[want].append(position)
            if it.failed and not met:
                missed[want].append(position)
    recurring = [want for want in missed if len(missed[want]) > 1 and study.count_tasks(missed[want]) > 1]
    for want in sorted(recurring, key=lambda want: -len(missed[want]))[:_MOST_WANTS]:
        if material.privacy.allows(want.partition('"')[2]) and (
            rule := _rule(material, want, wanted[want], missed[want])
        ):
            workflow = material.workflow_of(missed[want])
            yield rule, workflow.name if workflow else None


def _rule(material: Material, want: str, wanted: Sequence[int], missed: Sequence[int]) -> Proposal | None:
    """None if no words tell the tasks that want this from those that do not."""
    study, wanting = material.study, set(wanted)
    # A case says all that it wants. So, in effect, does an episode that went well, unless it did this very thing.
    others = [
        position
        for position, it in enumerate(study.observations)
        if position not in wanting and (it.case or it.expected or not (it.went_badly or _did(it, want)))
    ]
    signs = study.vocabulary.signs(missed, others, material.privacy.allows) if others else []
    if others and not signs:
        return None
    # Failures that look the same, but say nothing of what was wanted, show more ways of putting it.
    alike = [at for at in study.vocabulary.mentioning(signs) if _failed_unexplained(study.observations[at])]
    if alike:
        signs = study.vocabulary.signs([*missed, *alike], others, material.privacy.allows)
    failures = study.at(missed)
    mentions = " or ".join(f'"{sign}"' for sign in signs)
    start = f"When a task mentions {mentions}," if others else "Always"
    return Proposal(
        f"{start} {want}{_instead_of(material, want, failures)}.",
        reason=f"{len(wanted):,} tasks called for this, and the agent missed it in {len(failures):,} of them.",
        episodes=cited(study.at([*missed, *alike])),
        domain="formatting" if want == _ANSWER_ALONE else "general",
        standing=not others,
    )


def _failed_unexplained(it: Observation) -> bool:
    return it.went_badly and not (it.case or it.expected)


def _did(it: Observation, want: str) -> bool:
    done = {f"call {tool}" for tool, _ in it.events} | {folded(f'answer "{it.reply}"'), _ANSWER_ALONE}
    return want in done or folded(want) in done


def _wants(it: Observation) -> Iterator[tuple[str, bool]]:
    """What should have been done, as an instruction, and whether it was."""
    reply = folded(it.reply or "")
    if it.expected and len(it.expected) <= _LONGEST_QUOTED:
        expected = folded(it.expected)
        padded = reply != expected and re.search(rf"(?<![\w-]){re.escape(expected)}(?![\w-])", reply) is not None
        yield f'answer "{" ".join(it.expected.split())}"', padded or not it.failed
        yield _ANSWER_ALONE, not padded
    if case := it.case:
        for choices in ([text] if isinstance(text, str) else text for text in case.contains):
            yield f'say "{choices[0][:_LONGEST_QUOTED]}"', any(folded(choice) in reply for choice in choices)
        yield from ((f'avoid saying "{text[:_LONGEST_QUOTED]}"', folded(text) not in reply) for text in case.lacks)
        for tool in dict.fromkeys(call.tool for call in (*case.calls, *(case.approvals or ()))):
            yield f"call {tool}", (tool, "called") in it.events
        for tool in dict.fromkeys(call.tool for call in case.never_calls if not call.arguments):
            yield f"avoid calling {tool}", (tool, "called") not in it.events


def _instead_of(material: Material, want: str, failures: Sequence[Observation]) -> str:
    """The wrong answer, if it was always the same short one."""
    replies = {" ".join((it.reply or "").split()) for it in failures}
    wrong = replies.pop()
    confused = want.startswith("answer") and not replies and 0 < len(wrong) <= 60
    return f', not "{wrong}"' if confused and material.privacy.allows(wrong) else ""


def _from_diagnosis(material: Material) -> Iterator[Proposal]:
    """A crash is seldom the model's doing, and a step that is only suspect must first be shown to matter."""
    mendable = [it for it in material.diagnosis.findings if it.tasks > 1 and it.kind != "ending" and is_sure(it)]
    for it in mendable[:_MOST_FINDINGS]:
        result = f" {it.went_badly:,} of the {it.judged:,} with a result went badly." if it.judged else ""
        yield Proposal(
            it.lesson,
            reason=f"The finding {it.id} was made in {it.count:,} episodes.{result}",
            episodes=[example.episode for example in it.examples],
            domain="general",
            standing=True,
        )


def _from_steps(material: Material) -> Iterator[Proposal]:
    for step in material.study.steps():
        reason = (
            f"With {step.tool} {step.event}, {step.rate:.0%} of {step.count:,} episodes went badly, "
            f"against {step.rate_of_others:.0%} of the others."
        )
        text = _ON_STEPS[step.event].format(step.tool)
        yield Proposal(text, reason=reason, episodes=step.episodes, domain="general", standing=True)


def _from_manners(material: Material) -> Iterator[Proposal]:
    """Among replies that did not fail, so that what is measured is the manner and not the matter."""
    study = material.study
    positions = [position for position, it in enumerate(study.observations) if it.reply and not it.failed]
    replied = study.at(positions)
    unhappy = np.array([it.unhappy for it in replied], np.bool_)
    traits = [{at for at, style in enumerate(_STYLES) if style.shown_by(it.reply or "")} for it in replied]
    for found in associations(traits, unhappy, study.tasks[positions]):
        style, affected = _STYLES[found.trait], found.affected
        yield Proposal(
            style.if_disliked if found.present else style.if_missed,
            reason=(
                f"People were unhappy with {unhappy[affected].mean():.0%} of {affected.sum():,} replies that did "
                f"otherwise, against {unhappy[~affected].mean():.0%} of the rest."
            ),
            episodes=cited(replied[position] for position in np.flatnonzero(affected & unhappy)),
            domain="tone",
            standing=True,
        )

"""Have the model rewrite the solver's prompts and strategy. It only proposes: the gate decides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hardwon.api.workflows import Workflows
from hardwon.apps.solver import source, workflow
from hardwon.apps.solver.asking import Asker
from hardwon.apps.solver.results import WorkflowError
from hardwon.apps.solver.strategy import CONTRACT, MAX_DRAFTS, next_plan
from hardwon.apps.solver.workflow import Sections, read_sections
from hardwon.improve.proposals import Evidence, Proposal, Result
from hardwon.llm import LanguageModel

_SHOWN = 3
_LONGEST_PROMPT = 1_000
_INSTRUCTIONS = "You improve a program that solves problems. Your change must help on new problems, not just on these."


@dataclass(frozen=True, slots=True)
class Rewriter:
    """A proposer. Each proposal changes one section, so that a trial shows what helped."""

    model: LanguageModel
    reply_tokens: int

    def __call__(self, evidence: Evidence) -> list[Proposal]:
        failed = [it for it in evidence.results if it.score < 1]
        if not failed:
            return []
        live = read_sections(Workflows(evidence._env).get(workflow.NAME).text)
        # A workflow is served to everyone, so no user's words may shape it. Each loss moves on to other failures.
        shareable = [it for it in failed if it.case.user is None]
        start = _SHOWN * len(evidence.rejected) % max(len(shareable), 1)
        shown = "\n\n".join(map(_described, [*shareable[start:], *shareable[:start]][:_SHOWN]))
        asker = Asker(self.model, self.reply_tokens)
        proposals = []
        try:
            for name, sections in _rewrites(asker, live, failed, shown):
                if sections != live and _works(sections):
                    reason = f"The model rewrote the {name} section, after {len(failed)} proposing cases failed."
                    proposals.append(Proposal(sections.text, workflow=workflow.NAME, reason=reason))
        finally:
            evidence.charge(asker.cost, asker.tokens)
        return proposals


def _rewrites(asker: Asker, live: Sections, failed: Sequence[Result], shown: str) -> Iterator[tuple[str, Sections]]:
    def ask(request: str) -> str:
        return asker.write(f"{shown}\n\n{request}".strip(), _INSTRUCTIONS, temperature=0.7)

    in_code = [it.reply is None or "```" in it.reply for it in failed]
    used = {
        "code": any(in_code),
        "answer": not all(in_code),
        "repair": any(step.arguments.get("repair") for it in failed for step in it.steps),
        "analyse": any(step.arguments.get("analysis") for it in failed for step in it.steps),
    }
    for name in (name for name, wanted in used.items() if wanted):
        written = ask(
            f"Its instruction for the step '{name}' is:\n{getattr(live, name)}\n\n"
            "Write a better instruction, in at most five sentences and with no code. Reply with the instruction only."
        )
        if "```" not in written and len(prompt := " ".join(written.split())) <= _LONGEST_PROMPT:
            yield name, replace(live, **{name: prompt})
    written = ask(
        f"{CONTRACT}\n\nIts strategy is:\n{source.fenced(live.strategy)}\n\n"
        "Write a better strategy function. Reply with one python code block."
    )
    yield "strategy", replace(live, strategy=source.completed(source.code_of(written), ""))


def _works(sections: Sections) -> bool:
    """Whether it reads back as it was written, and its strategy gives a plan at every turn."""
    with suppress(WorkflowError):
        for kind in ("code", "open"):
            for tried in range(MAX_DRAFTS):
                if next_plan(sections.strategy, "A problem.", kind, ["It failed."] * tried, None).stop:
                    break
        return read_sections(sections.text) == sections
    return False


def _described(result: Result) -> str:
    return (
        f"It failed this problem:\n{result.task[:600]}\nIts answer:\n{(result.reply or 'none')[:600]}\n"
        f"Why that failed: {' '.join(result.failures)[:300]}"
    )

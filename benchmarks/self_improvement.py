"""Let a small model improve itself through `agent.improve`, and score it on cases that neither side of that saw.

The messages are generated here. Each asks for one detail, and the right reply is that detail alone, which the agent is
not told; letter case, quotation marks and a full stop are overlooked. The untouched cases use other wordings and other
values. Only the model's own proposals are entered, and every one is printed with what became of it. The agent runs at
temperature 0, so each case is tried once.

Reflection's prompt was tuned on four cases of the `city` task, and one of its two worked examples is also of a reply
that was too wordy. Nothing was tuned on `product`.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from hardwon import Case, Hardwon
from hardwon.evals.statistics import paired_interval, sign_flip_p
from hardwon.improve.proposals import Evidence, Proposal
from hardwon.improve.reflection import propose
from hardwon.improve.reflection.asking import BY_MODEL
from hardwon.llm import LanguageModel
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt
from hardwon.records.trials import Cycle

_TIMEOUT = 180
_REPLY_TOKENS = 6


@dataclass(frozen=True)
class Task:
    question: str
    wordings: Sequence[str]
    values: Sequence[str]

    def cases(self, count: int, *, untouched: bool) -> list[Case]:
        pairs = list(product(self.wordings[untouched::2], self.values[untouched::2]))
        chosen = random.Random(0).sample(pairs, count)
        return [Case(f'"{wording.format(value)}" {self.question}', expected=value) for wording, value in chosen]


_CITIES = """Paris Madrid Rome Berlin Vienna Lisbon Oslo Dublin Prague Athens Tokyo Cairo Lima Toronto Sydney Boston
Chicago Denver Seoul Warsaw Munich Milan Zurich Nairobi"""
_PRODUCTS = """kettle toaster lamp blender printer keyboard camera jacket backpack monitor router heater
mattress mirror umbrella bicycle helmet speaker tablet oven sofa desk fan drill"""
TASKS = {
    "city": Task(
        "Which city is this about?",
        [
            "I need a hotel in {} next week.",
            "My flight to {} was cancelled.",
            "Can you ship the parcel to {}?",
            "We are opening an office in {} in May.",
            "My luggage is still in {}.",
            "Is there a night train to {}?",
            "I left my passport at your {} branch.",
            "Our team meets in {} on Friday.",
        ],
        _CITIES.split(),
    ),
    "product": Task(
        "Which product is this about?",
        [
            "The {} you sent me is broken.",
            "I would like to return my {}.",
            "When will my {} arrive?",
            "You charged me twice for the {}.",
            "My new {} smells odd.",
            "Is the {} still in stock?",
            "I never received the {} I ordered.",
            "Does the {} come with a warranty?",
        ],
        _PRODUCTS.split(),
    ),
}


def score(case: Case, attempt: Attempt) -> float:
    return float(attempt.reply.strip(' \n."').casefold() == (case.expected or "").casefold())


def show(cycle: Cycle) -> None:
    print(f"cycle {cycle.number}: {cycle.ending}. {cycle.reason}", flush=True)
    for candidate in cycle.candidates:
        finalist = cycle.verdict is not None and cycle.verdict.candidate == candidate.id
        gain = "?" if candidate.gain is None else f"{100 * candidate.gain:+.0f}"
        print(f"  {gain:>4} on the proposing cases{', the finalist' * finalist}: {candidate.text}", flush=True)


def measure(name: str, model: LanguageModel, given: argparse.Namespace) -> None:
    @cache
    def reply(prompt: str) -> str:
        return model.ask(prompt, max_tokens=_REPLY_TOKENS, temperature=0).value

    def solve(task: str, briefing: Briefing) -> str:
        return reply("\n".join([task, *(lesson.text for lesson in briefing.lessons)]))

    def by_model(evidence: Evidence) -> list[Proposal]:
        # The same model, with the longer timeout that a small machine needs.
        proposals = propose(replace(evidence, _env=replace(evidence._env, model=model)))
        return [proposal for proposal in proposals if proposal.reason.startswith(BY_MODEL)]

    cases, untouched = (
        TASKS[name].cases(given.cases, untouched=False),
        TASKS[name].cases(given.untouched, untouched=True),
    )
    print(f"{name}: {len(cases)} cases to improve on, {len(untouched)} untouched", flush=True)
    with Hardwon(":memory:") as hardwon:
        agent = hardwon.agent(name)
        before = agent.evaluate(untouched, solve=solve, score=score, concurrency=4)
        agent.improve(
            cases=cases,
            solve=solve,
            score=score,
            proposer=by_model,
            cycles=given.cycles,
            tries=1,
            concurrency=4,
            on_cycle=show,
        )
        after = agent.evaluate(untouched, solve=solve, score=score, concurrency=4)
    gains = [float(new.passed) - old.passed for old, new in zip(before.cases, after.cases, strict=True)]
    low, high = paired_interval(gains)
    print(
        f"untouched: {before.pass_rate:.0%} before, {after.pass_rate:.0%} after: {100 * sum(gains) / len(gains):+.0f} "
        f"points [{100 * low:+.0f} to {100 * high:+.0f}], p = {sign_flip_p(gains):.2g}\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default", help="a Pydantic AI model's name")
    parser.add_argument("--base-url", help="an OpenAI-compatible server")
    parser.add_argument("--task", choices=list(TASKS), action="append", help="by default, each")
    parser.add_argument("--cases", type=int, default=30)
    parser.add_argument("--untouched", type=int, default=30)
    parser.add_argument("--cycles", type=int, default=1)
    given = parser.parse_args()
    model = LanguageModel(given.model, base_url=given.base_url, timeout=_TIMEOUT)
    for name in given.task or TASKS:
        measure(name, model, given)


if __name__ == "__main__":
    main()

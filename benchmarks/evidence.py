"""How often the gate and the hold-outs are right, on simulated agents whose true effects are known.

    python -m benchmarks.evidence

It needs no data and no model, and goes through the public interface. Each trial is the first use of 50 cases, with
three tries. A try succeeds at random, at 50% without the candidate: that is the noisiest an agent can be. Outcomes are
seeded, but the product's own coin for hold-outs is not, so those figures vary a little from run to run.
"""

import argparse
import random
from collections import Counter
from dataclasses import dataclass
from statistics import median, quantiles

from hardwon import Agent, Briefing, Case, Hardwon
from hardwon.records.trials import Verdict

CASES = [Case(f"Task {number}", "right") for number in range(50)]
USUAL_IN_TRIALS = 0.5
USUAL_LIVE = 0.7
PARENT_EPISODES = 100
VERSION_EPISODES = 300


@dataclass(frozen=True)
class Probation:
    ending: str
    episodes: int


def trial(agent: Agent, gain: float, dice: random.Random) -> Verdict:
    agent.workflows.save("work", "The usual way.")
    candidate = agent.workflows.propose("work", "Another way.")

    def solve(task: str, briefing: Briefing) -> str:
        return "right" if dice.random() < USUAL_IN_TRIALS + gain * (briefing.workflow == candidate) else "wrong"

    return agent.trial(candidate, cases=CASES, solve=solve, tries=3)


def probation(agent: Agent, success: float, dice: random.Random) -> Probation:
    """Run live episodes until the lesson is no longer on probation."""
    lesson = agent.lessons.propose("Ask for the error code first", standing=True)
    while agent.lessons.get(lesson.id).status == "probation":
        for _ in range(10):
            episode = agent.begin("My printer is stuck")
            episode.outcome(success=dice.random() < (success if episode.briefing.lessons else USUAL_LIVE))
    effect = agent.lessons.effect(lesson.id)
    return Probation(agent.lessons.history(lesson.id)[-1].action, effect.served + effect.withheld)


def rollback(agent: Agent, success: float, dice: random.Random) -> int | None:
    """After how many live episodes a promoted version is rolled back, if it is."""
    agent.workflows.save("work", "The usual way.")
    for _ in range(PARENT_EPISODES):
        agent.begin("A task", workflow="work").outcome(success=dice.random() < USUAL_LIVE)
    agent.workflows.approve("work", version=agent.workflows.propose("work", "Another way.").version)
    for episodes in range(1, VERSION_EPISODES + 1):
        agent.begin("A task", workflow="work").outcome(success=dice.random() < success)
        if agent.workflows.get("work").version == 1:
            return episodes
    return None


def report_trials(count: int, dice: random.Random) -> None:
    for gain in (0.0, 0.2):
        with Hardwon(":memory:", embedder=None) as hardwon:
            verdicts = [trial(hardwon.agent(f"agent {number}"), gain, dice) for number in range(count)]
        promoted, rose = sum(it.promoted for it in verdicts), sum(it.gain > 1e-9 for it in verdicts)
        covered = sum(it.interval[0] <= gain <= it.interval[1] for it in verdicts)
        print(
            f"True gain {100 * gain:+.0f} points: promoted {promoted} of {count}; "
            f'"promote if the score went up" {rose}; the interval held the truth in {covered}',
            flush=True,
        )


def report_holdouts(count: int, dice: random.Random) -> None:
    for success in (0.4, USUAL_LIVE):
        with Hardwon(":memory:", embedder=None) as hardwon:
            ended = [probation(hardwon.agent(f"agent {number}"), success, dice) for number in range(count)]
        lengths = [it.episodes for it in ended]
        endings = ", ".join(f"{ending} {times}" for ending, times in Counter(it.ending for it in ended).most_common())
        print(
            f"A lesson that takes success from {USUAL_LIVE} to {success}: {endings} of {count}, "
            f"after a median of {median(lengths):g} episodes (95% by {quantiles(lengths, n=20)[-1]:.0f})",
            flush=True,
        )


def report_rollbacks(count: int, dice: random.Random) -> None:
    for success in (0.4, USUAL_LIVE):
        with Hardwon(":memory:", embedder=None) as hardwon:
            ended = [rollback(hardwon.agent(f"agent {number}"), success, dice) for number in range(count)]
        lengths = [episodes for episodes in ended if episodes]
        print(
            f"A version at {success} after a parent at {USUAL_LIVE} over {PARENT_EPISODES} episodes: rolled back "
            f"{len(lengths)} of {count} within {VERSION_EPISODES}"
            + (f", median {median(lengths):g}" if lengths else ""),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=400, help="for each true gain; 0 skips them")
    parser.add_argument("--lessons", type=int, default=200, help="for each true effect; 0 skips them")
    parser.add_argument("--versions", type=int, default=100, help="for each true effect; 0 skips them")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for report, count in (
        (report_trials, given.trials),
        (report_holdouts, given.lessons),
        (report_rollbacks, given.versions),
    ):
        if count:
            report(max(count, 2), random.Random(given.seed))


if __name__ == "__main__":
    main()

"""Plan and replay an export of traces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from hardwon.agent_env import AgentEnv
from hardwon.files.traces.reading import Export
from hardwon.files.traces.runs import TracedRun, runs_of
from hardwon.files.traces.spans import unpacked
from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_STEPS
from hardwon.records.replays import ChatReplay
from hardwon.replay.options import Progress, ReplayOptions
from hardwon.replay.summary import Recorded, Tally, summary_of
from hardwon.replay.traces import learn_trace


@dataclass(frozen=True, slots=True)
class _Trace:
    spans: bytes
    at: datetime | None
    runs: int


@dataclass(frozen=True, slots=True)
class TracePlan:
    format: str
    traces: Sequence[_Trace]
    user: str | None
    warnings: Sequence[str]

    def runs(self) -> Iterator[TracedRun]:
        return (run for trace in self.traces for run in runs_of(unpacked(trace.spans)))


def plan_traces(name: str, export: Export, options: ReplayOptions) -> TracePlan:
    active: list[_Trace] = []
    idle: list[_Trace] = []
    wordless, long, scores_only = 0, 0, False
    for data in export.traces:
        runs = runs_of(spans := unpacked(data))
        if options.user is not None and any(run.user not in (None, options.user) for run in runs):
            raise InputError(f"{name} names the user of each trace. Leave out --user.")
        (active if runs else idle).append(_Trace(data, runs[0].at if runs else None, len(runs)))
        wordless += sum(not (run.said or run.other_input) for run in runs)
        long += sum(len(run.steps) > MAX_STEPS for run in runs)
        scores_only |= not runs and any(span.kind == "score" for span in spans)
    if not active and not scores_only:
        raise InputError(
            f"{name} has {len(idle):,} {'trace' if len(idle) == 1 else 'traces'}, but no span of an agent, a model or "
            "a tool. hardwon reads those that follow the GenAI, OpenInference or OpenLLMetry conventions."
        )
    counted = (
        (export.passed_over, "records are of no known format, or have no id, and were left out"),
        (len(idle), "traces show no agent at work. They count only towards a trace that is already recorded"),
        (wordless, "runs hold no task. To record it, turn on the capture of content in your instrumentation"),
        (long, f"runs have over {MAX_STEPS:,} steps. The rest were left out"),
    )
    warnings = [f"{name}: {count:,} {what}." for count, what in counted if count]
    return TracePlan(" and ".join(export.formats), [*options.in_order(active), *idle], options.user, warnings)


def replay_traces(env: AgentEnv, plan: TracePlan, progress: Progress) -> ChatReplay:
    tally = Tally(plan.format, list(plan.warnings))
    progress("Learning", 0, len(plan.traces))
    for number, trace in enumerate(plan.traces, 1):
        for learned in learn_trace(env, unpacked(trace.spans), user=plan.user):
            tally.replies.append((number, Recorded.of(learned.episode)))
            tally.results.append(learned.episode.success if learned.episode.outcome else None)
            tally.said += [(number, learned.said)] if learned.said else []
            tally.new += learned.is_new
        progress("Learning", number, len(plan.traces))
    return summary_of(env, tally)

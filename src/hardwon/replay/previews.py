"""Show what a file was read as, before anything is learned from it."""

from collections.abc import Iterator
from itertools import islice

from hardwon.records.episodes import succeeded
from hardwon.records.replays import Preview, Sample
from hardwon.records.secrets import mask
from hardwon.replay.exports import TracePlan
from hardwon.replay.history import TablePlan
from hardwon.replay.plans import Plan
from hardwon.replay.traces import result_of, task_of


def preview(plan: Plan, *, limit: int = 5) -> Preview:
    if isinstance(plan, TablePlan):
        format, count = "table", len(plan.tasks)
    else:
        count = sum(it.runs for it in plan.traces) if isinstance(plan, TracePlan) else len(plan.exchanges)
        format = plan.format
    return Preview(
        format=format, episodes=count, samples=tuple(islice(_samples(plan), limit)), warnings=tuple(plan.warnings)
    )


def _samples(plan: Plan) -> Iterator[Sample]:
    if isinstance(plan, TablePlan):
        for row in plan.tasks:
            yield Sample(task=mask(row.task), expected=mask(row.expected), user=row.user, at=row.at)
    elif isinstance(plan, TracePlan):
        for run in plan.runs():
            yield Sample(
                task=task_of(run),
                reply=run.reply,
                expected=run.correction,
                tools=tuple(step.tool for step in run.steps),
                errors=sum(step.error is not None for step in run.steps) + (run.error is not None),
                success=succeeded(*result_of(run)),
                user=plan.user or run.user,
                at=run.at,
            )
    else:
        for exchange in plan.exchanges:
            chat, turn = exchange.conversation, exchange.turn
            yield Sample(
                task=mask(turn.said),
                reply=turn.reply and mask(turn.reply),
                tools=tuple(step.tool for step in turn.steps),
                errors=sum(step.error is not None for step in turn.steps),
                success=succeeded(chat.success, chat.score),
                user=chat.user,
                at=chat.at,
            )

"""Ask the strategy, in the sandbox, how to write the next draft. It returns only data, which is bounded here."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hardwon.apps.solver.analysis import Analysis
from hardwon.apps.solver.results import WorkflowError
from hardwon.sandbox import Limits, call_function

MAX_DRAFTS = 4
CONTRACT = f"""\
strategy(state) is called before each draft, for at most {MAX_DRAFTS} drafts, until one passes its checks.
state is a dict: "problem" (text), "kind" ("code" or "open"), "failures" (a list of why each earlier draft failed), \
"analysis" (None until a plan has asked for it, and then a dict with "complexity" and "skills").
It returns a plan: a dict with any of "stop" (bool), "temperature" (0 to 1.5), "analysis" (bool: show the analysis), \
"examples" (0 to 3 past solutions to show), "notes" (0 to 5 past failures and approaches to show), \
"repair" (bool: show the last draft and why it failed), "hint" (up to 500 characters of advice)."""

_LIMITS = Limits(seconds=3, memory_mb=128, disk_mb=1, output_bytes=10_000, threads=2)


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    stop: bool = False
    temperature: Annotated[float, Field(ge=0, le=1.5)] = 0
    analysis: bool = False
    examples: Annotated[int, Field(ge=0, le=3)] = 0
    notes: Annotated[int, Field(ge=0, le=5)] = 0
    repair: bool = False
    hint: Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")] = ""


def next_plan(source: str, problem: str, kind: str, failures: Sequence[str], analysis: Analysis | None) -> Plan:
    state = {"problem": problem, "kind": kind, "failures": list(failures), "analysis": analysis and asdict(analysis)}
    result = call_function(source, "strategy", [state], limits=_LIMITS)
    if not result.passed:
        raise WorkflowError(f"The solver's strategy failed: {result.detail}")
    try:
        plan = Plan.model_validate(result.value)
    except ValidationError as error:
        fault = error.errors()[0]
        where = fault["loc"][0] if fault["loc"] else "the plan"
        raise WorkflowError(f"The solver's strategy gave an unusable plan: {where!r:.60}: {fault['msg']}.") from error
    if plan.stop and not failures:
        raise WorkflowError("The solver's strategy stopped before the first draft.")
    return plan

"""Give each tool call its one result: refuse it, run it, or hold it for a person and run it at most once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from hardwon.agent_env import AgentEnv
from hardwon.calls import refusal
from hardwon.records import inputs
from hardwon.records.approvals import Approval
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import Violation
from hardwon.records.limits import MAX_NAME
from hardwon.records.recordings import recorded_step
from hardwon.runtime.context import Context
from hardwon.runtime.execution import UNKNOWN, Ran, describe, execute, storable
from hardwon.runtime.progress import Call
from hardwon.runtime.tools import NOT_RUN, Tool, ToolError, is_held_back
from hardwon.runtime.tracing import fail, span
from hardwon.store.tables import approvals

_GRACE_SECONDS = 60
"""For storing a result after the tool's time is up, before others take its process for dead."""


@dataclass(frozen=True, slots=True)
class Calls:
    env: AgentEnv
    scope: Scope
    tools: Mapping[str, Tool]
    seconds: float
    context: Callable[[str], Context]
    """The context for an idempotency key."""
    check: Callable[[str, Mapping[str, Any]], Sequence[Violation]]

    def start(self, call: Call, earlier: Sequence[Call], waiting: Sequence[Approval]) -> None:
        """Leaves the call with a result, or with the id of the approval that it needs."""
        try:
            tool = self._tool(call.tool)
            call.arguments = inputs.metadata(tool.checked(inputs.metadata(call.arguments, "arguments")), "arguments")
            if broken := self.check(call.tool, call.arguments):
                call.step = refused(call, refusal(broken))
                return
            if tool.approval:
                _refuse_repeat(call, earlier, waiting)
        except Exception as error:  # noqa: BLE001 - a parameter's own validator may raise anything
            call.step = refused(call, describe(error))
            return
        key = new_id("apr" if tool.approval else "call")
        ran = self._guard(tool, key, call.arguments)
        if ran is None and tool.approval:
            call.approval = key
            return
        ran = ran or self._run(tool, key, call.arguments)
        call.step = Step(call.tool, call.arguments, ran.result, ran.error, None, ran.seconds)

    def settle(self, call: Call) -> bool:
        """Run the call if it is approved and nobody has, and take its result. False if there is none yet."""
        assert call.approval is not None
        approval, seconds = self._approval(call.approval), None
        if approval.status == "approved" and self._claim(approval):
            seconds = self._run_approved(approval)
        approval = self._approval(call.approval)
        if approval.status in ("pending", "approved", "running"):
            return False
        call.unknown = approval.status == "unknown"
        error = (approval.error or UNKNOWN) if call.unknown else approval.error
        if approval.status == "declined":
            because = f" Their reason: {approval.reason}" if approval.reason else ""
            error = f"A person declined this call, so it was not done. That is final.{because}"
        call.step = Step(call.tool, approval.arguments, approval.result, error, approval.status != "declined", seconds)
        return True

    def _claim(self, approval: Approval) -> bool:
        # The guard has as long as the tool.
        deadline = now() + timedelta(seconds=2 * self.seconds + _GRACE_SECONDS)
        with self.env.database.write() as connection:
            return approvals.claim(connection, self.scope, approval.id, deadline=deadline)

    def _run_approved(self, approval: Approval) -> float | None:
        """The name and arguments come from the row that the person saw, never from the model's messages."""
        try:
            tool = self._tool(approval.tool)
            if tool.checked(approval.arguments) != approval.arguments:
                raise ToolError("The tool would now get other arguments than were approved, so it was not run.")
        except Exception as error:  # noqa: BLE001 - as in `start`
            ran = Ran(error=describe(error))
        else:
            ran = self._guard(tool, approval.id, approval.arguments) or self._run(tool, approval.id, approval.arguments)
        status = "unknown" if ran.unknown else "done" if ran.error is None else "failed"
        with self.env.database.write() as connection:
            result = {"status": status, "returned": [ran.result], "error": ran.error}
            approvals.move(connection, self.scope, approval.id, was="running", **result)
        return ran.seconds

    def _guard(self, tool: Tool, key: str, arguments: Mapping[str, Any]) -> Ran | None:
        """The refusal, if there is one. A guard that fails, stalls or returns False refuses too."""
        if not tool.guarded:
            return None
        ran = execute(lambda: tool.guard(self.context(key), arguments), self.seconds)
        if ran.unknown:
            return Ran(error="The check on this call took too long, so it was not run.")
        if ran.error is None and ran.result is False:
            return Ran(error="This call is not allowed.")
        return None if ran.error is None else ran

    def _run(self, tool: Tool, key: str, arguments: Mapping[str, Any]) -> Ran:
        if (context := self.context(key)).rehearsal and (
            step := recorded_step(context.briefing, tool.name, arguments, context.steps)
        ):
            return Ran(step.result, step.error)
        # A marked tool gets here only if the case asks that it be approved.
        if not (tool.rehearse or tool.approval) and is_held_back(tool.name, self.context(key)):
            return Ran(NOT_RUN)
        names = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": key}
        with span(f"execute_tool {tool.name}", names) as traced:
            ran = execute(lambda: tool.run(self.context(key), arguments), self.seconds)
            if ran.error is not None:
                fail(traced, "timeout" if ran.unknown else "tool_error")
        return ran

    def _tool(self, name: str) -> Tool:
        try:
            return self.tools[name]
        except KeyError:
            raise ToolError(f"There is no such tool. The tools are: {', '.join(self.tools)}.") from None

    def _approval(self, id: str) -> Approval:
        with self.env.database.read() as connection:
            return approvals.get(connection, self.scope, id)


def refused(call: Call, why: str) -> Step:
    """The step for a call that never ran, however malformed it was."""
    try:
        arguments = inputs.metadata(call.arguments)
    except InputError:
        arguments = {}
    return Step(storable(call.tool.strip(), MAX_NAME) or "unnamed", arguments, error=why)


def _refuse_repeat(call: Call, earlier: Sequence[Call], waiting: Sequence[Approval]) -> None:
    if any((it.tool, it.arguments) == (call.tool, call.arguments) for it in waiting):
        raise ToolError("The same call is already waiting for a person's approval.")
    if any(it.approval and (it.tool, it.arguments) == (call.tool, call.arguments) for it in earlier):
        raise ToolError("The same call has already been put to a person for this message. It is not asked twice.")

"""Answer one event of a client's hooks. Whatever goes wrong here, the agent goes on."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from hardwon.integrations.coding_agents.journal import Journal, log_failure
from hardwon.integrations.coding_agents.places import project_of

Answer = dict[str, Any]
PROBE = "hardwon doctor"
"""An event of our own, to see that the command runs."""
_MAX_EVENT = 50_000_000


def main() -> None:
    """The exit status is always 0, since to the clients 2 means "block"."""
    name = "an unread event"
    try:
        event = json.loads(sys.stdin.buffer.read(_MAX_EVENT).decode("utf-8-sig", "replace"))
        name = str(event["hook_event_name"])[:50]
        if found := answer(event):
            print(json.dumps(found))
    except Exception as error:  # noqa: BLE001 - it is logged for the doctor
        log_failure(name, error)


def answer(event: Mapping[str, Any]) -> Answer:
    name, journal = event["hook_event_name"], Journal(event["session_id"])
    folder = os.path.realpath(event.get("cwd") or ".").replace(os.sep, "/")
    project = project_of(folder)
    if name == "PreToolUse":
        from hardwon.integrations.coding_agents.guard import before_call

        if stopped := before_call(journal, project, folder, *_call(event)):
            reason, told = stopped
            return _answer(name, told, permissionDecision="deny", permissionDecisionReason=reason)
    if name in ("PostToolUse", "PostToolUseFailure"):
        journal.add_step(*_call(event), folder, error=event.get("error") or None, milliseconds=event.get("duration_ms"))
    if name == "Stop" and not event.get("stop_hook_active"):
        from hardwon.integrations.coding_agents.guard import before_stop

        if reason := before_stop(journal, project):
            return {"decision": "block", "reason": reason}
    if name in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        from hardwon.integrations.coding_agents.conversation import Conversation

        context, told = Conversation(journal, project, event).answer()
        return _answer(name, told, **({"additionalContext": context} if context else {}))
    return {"systemMessage": PROBE} if name == PROBE else {}


def _call(event: Mapping[str, Any]) -> tuple[str, str, dict[str, Any]]:
    """Its id, tool and arguments."""
    arguments = event["tool_input"] if isinstance(event["tool_input"], dict) else {"command": event["tool_input"]}
    return str(event.get("tool_use_id") or ""), str(event["tool_name"]), arguments


def _answer(event: str, told: str, **specific: str) -> Answer:
    """Codex ignores an answer that has a key which it does not know."""
    found: Answer = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    return found | ({"systemMessage": told} if told else {})

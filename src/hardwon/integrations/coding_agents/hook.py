"""Answer one event of a client's hooks. Whatever goes wrong here, the agent goes on."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from hardwon.integrations.coding_agents.failures import log_failure
from hardwon.integrations.coding_agents.journal import Journal
from hardwon.integrations.coding_agents.places import Project, project_of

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
    if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        arguments = event["tool_input"] if isinstance(event["tool_input"], dict) else {"command": event["tool_input"]}
        call = (str(event.get("tool_use_id") or ""), str(event["tool_name"]), arguments)
        if name == "PreToolUse":
            return _before_call(journal, project, folder, *call)
        journal.add_step(*call, folder, error=event.get("error") or None, milliseconds=event.get("duration_ms"))
    elif name == "Stop" and (reason := _sends_back(journal, project, event)):
        return {"decision": "block", "reason": reason}
    elif name in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        from hardwon.integrations.coding_agents.conversation import Conversation

        context, told = Conversation(journal, project, event).answer()
        return _answer(name, told, **({"additionalContext": context} if context else {}))
    return {"systemMessage": PROBE} if name == PROBE else {}


def _before_call(
    journal: Journal, project: Project, folder: str, id: str, tool: str, arguments: dict[str, Any]
) -> Answer:
    from hardwon.integrations.coding_agents.guard import before_call

    if not (found := before_call(journal, project, folder, id, tool, arguments)):
        return {}
    return _answer(
        "PreToolUse", found.get("told", ""), permissionDecision="deny", permissionDecisionReason=found["reason"]
    )


def _sends_back(journal: Journal, project: Project, event: Mapping[str, Any]) -> str:
    """Once in a turn: Codex would go round for ever."""
    from hardwon.integrations.coding_agents.guard import still_owed

    if event.get("stop_hook_active") or journal.of("sent back", since="prompt"):
        return ""
    if owing := still_owed(journal, project):
        journal.add("sent back")
        journal.add_step("", "Stop", {}, project.root, stopped_by=list(owing))
    return " ".join(owing.values())


def _answer(event: str, told: str, **specific: str) -> Answer:
    """Codex ignores an answer that has a key which it does not know."""
    found: Answer = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    return found | ({"systemMessage": told} if told else {})

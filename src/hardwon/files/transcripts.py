"""Read the transcripts that Claude Code and Codex keep, without what the clients themselves wrote into them."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hardwon.files.logs import whole_objects

_Line = Mapping[str, Any]
_MARKUP = re.compile(r"<([a-z]+(?:[_-][a-z]+)+|skill|image|environment)\b[^<>]{0,500}>.*?(?:</\1>|\Z)", re.DOTALL)
_OF_THE_CLIENT = (
    "[Request interrupted",
    "This session is being continued",
    "Caveat: The messages below",
    "Implement the following plan:",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "# AGENTS.md instructions",
)
_MENTIONS_A_TAG = re.compile(r"<(?=[\w-]+>(?:`| (?:tag|element|component)s?\b))")
_REFUSED = re.compile(
    r"(?:The user doesn't want to (?:proceed with this tool use|take this action)|Permission for this tool use was "
    r"denied\. The tool use was rejected)(?:.*?he user said:\s*(?P<words>.*))?",
    re.DOTALL,
)
_FIRST_LINES = 50
_LONGEST_FIRST_LINE = 2**22


class Event(NamedTuple):
    kind: Literal["prompt", "call", "result", "refusal", "reply"]
    session: str
    folder: str
    at: datetime | None
    id: str
    """Of the turn, for a prompt; else of the call."""
    text: str = ""
    """What was said, the words that came with a refusal, or a call's error."""
    tool: str = ""
    arguments: Mapping[str, Any] = {}
    branch: str | None = None


def own_prompt(text: str) -> str:
    """A client wraps reminders, selections and commands' output in tags, and sends some prompts of its own."""
    hidden = _MENTIONS_A_TAG.sub("\0", text.rpartition("## My request for Codex:")[2].replace("\0", ""))
    text = _MARKUP.sub("", hidden).replace("\0", "<").strip()
    return "" if text.startswith(_OF_THE_CLIENT) else text


def find_transcripts(path: Path) -> list[Path]:
    """That file, or those in that folder and below."""
    files = sorted(it for it in path.rglob("*") if it.suffix.lower() == ".jsonl") if path.is_dir() else [path]
    return [it for it in files if it.is_file() and os.access(it, os.R_OK) and _is_transcript(it)]


def read_transcript(path: Path, start: int = 0) -> Iterator[Event]:
    """From a byte on. A line that is cut or unknown is passed over, since the client may be writing it."""
    codex = _Codex(path.stem)
    with path.open("rb") as file:
        file.seek(start)
        for line in whole_objects(file):
            with suppress(KeyError, TypeError, AttributeError, ValueError, IndexError):
                yield from list(codex.events(line) if "payload" in line else _claude_events(line))


def _is_transcript(path: Path) -> bool:
    with path.open("rb") as file:
        is_json = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        file.seek(0)
        # A file of traces may be one line of a gigabyte.
        first = islice(iter(lambda: file.readline(_LONGEST_FIRST_LINE), b""), _FIRST_LINES)
        return is_json and any(map(_is_a_clients, whole_objects(first)))


def _is_a_clients(line: _Line) -> bool:
    is_claude = "sessionId" in line and line.get("type") in ("user", "assistant") and "message" in line
    return is_claude or ("payload" in line and line.get("type") in ("session_meta", "response_item", "event_msg"))


def _time(line: _Line) -> datetime | None:
    return datetime.fromisoformat(line["timestamp"]).astimezone(UTC) if line.get("timestamp") else None


def _text(content: Any) -> str:
    parts = [{"text": content}] if isinstance(content, str) else content or ()
    return "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))


def _claude_events(line: _Line) -> Iterator[Event]:
    turn = str(line.get("promptId") or line.get("uuid") or "")
    base = Event(
        "prompt", str(line["sessionId"]), str(line.get("cwd") or ""), _time(line), turn, branch=line.get("gitBranch")
    )
    # A subagent's prompts are the main agent's words.
    is_person = not any(line.get(it) for it in ("isMeta", "isSidechain", "isCompactSummary", "planContent"))
    if line["type"] == "attachment":
        if is_person and line["attachment"]["type"] == "queued_command":
            yield from _prompt(base, _text(line["attachment"]["prompt"]))
        return
    content = line["message"]["content"]
    for part in content if isinstance(content, list) else ():
        if part["type"] == "tool_use":
            yield base._replace(kind="call", id=part["id"], tool=str(part["name"]), arguments=dict(part["input"]))
        elif part["type"] == "tool_result":
            error = _text(part.get("content")) if part.get("is_error") else ""
            if (refused := _REFUSED.match(error)) and line.get("toolDenialKind") in (None, "user-rejected"):
                yield base._replace(kind="refusal", id=part["tool_use_id"], text=own_prompt(refused["words"] or ""))
            else:
                yield base._replace(kind="result", id=part["tool_use_id"], text=error)
    if line["type"] == "user" and is_person:
        yield from _prompt(base, _text(content))
    elif line["type"] == "assistant" and not line.get("isSidechain") and (text := _text(content)):
        yield base._replace(kind="reply", text=text)


def _prompt(base: Event, text: str) -> Iterator[Event]:
    if own := own_prompt(text):
        yield base._replace(kind="prompt", text=own)


class _Codex:
    """Codex writes most things twice: as sent to the model, and as an item. Older versions have no items."""

    def __init__(self, session: str) -> None:
        self._base = Event("prompt", session, "", None, "")
        self._has_items = self._is_subagent = False
        self._last_prompt = ""

    def events(self, line: _Line) -> Iterator[Event]:
        payload = line["payload"]
        if line["type"] == "session_meta":
            self._base = self._base._replace(
                session=str(payload["id"]), branch=(payload.get("git") or {}).get("branch")
            )
            self._is_subagent = isinstance(payload.get("source"), dict)
        if line["type"] in ("session_meta", "turn_context"):
            self._base = self._base._replace(folder=str(payload["cwd"]))
            return
        base = self._base._replace(at=_time(line), id=str(payload.get("turn_id") or line.get("timestamp")))
        for event in self._of_item(base, payload["item"]) if "item" in payload else self._of_payload(base, payload):
            is_prompt = event.kind == "prompt"
            if not (is_prompt and (self._is_subagent or event.text == self._last_prompt)):
                yield event
            self._last_prompt = event.text if is_prompt else ""

    def _of_item(self, base: Event, item: _Line) -> Iterator[Event]:
        call = base._replace(kind="call", id=str(item["id"]))
        if item["type"] == "UserMessage":
            yield from _prompt(base, _text(item["content"]))
            return
        if item["type"] == "CommandExecution":
            words = item["command"]
            script = words[-1] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)
            call = call._replace(tool="Bash", arguments={"command": script})
        elif item["type"] == "FileChange":
            call = call._replace(tool="apply_patch", arguments={"command": "\n".join(_patch(item["changes"]))})
        else:
            return
        self._has_items = True
        yield call
        error = f"Exit code {item.get('exit_code')}\n{item.get('aggregated_output') or item.get('stderr') or ''}"
        kind: Any = "refusal" if item.get("status") == "declined" else "result"
        yield base._replace(kind=kind, id=call.id, text=error if item.get("status") == "failed" else "")

    def _of_payload(self, base: Event, payload: _Line) -> Iterator[Event]:
        if payload["type"] == "user_message":
            yield from _prompt(base, payload["message"])
        elif payload["type"] == "message" and payload["role"] == "assistant":
            yield base._replace(kind="reply", text=_text(payload["content"]))
        elif self._has_items:
            return
        elif payload["type"] in ("function_call", "custom_tool_call") and payload["name"] != "exec":
            arguments = json.loads(payload["arguments"]) if "arguments" in payload else {"command": payload["input"]}
            yield base._replace(kind="call", id=payload["call_id"], tool=payload["name"], arguments=dict(arguments))
        elif payload["type"] == "function_call_output" and re.match(r"[\w ]*rejected by user", str(payload["output"])):
            yield base._replace(kind="refusal", id=payload["call_id"])


def _patch(changes: Mapping[str, _Line]) -> Iterable[str]:
    yield "*** Begin Patch"
    for path, change in changes.items():
        yield f"*** {change['type'].capitalize()} File: {path}"
        if change["type"] == "add":
            yield from (f"+{line}" for line in change["content"].splitlines())
        yield change.get("unified_diff") or ""

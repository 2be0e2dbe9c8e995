"""Write transcripts in the shapes that the clients do."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

_ticks = count()
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class _Transcript:
    def __init__(self, path, folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.folder = path, str(folder)

    def write(self, **line):
        at = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(seconds=next(_ticks))
        with self.path.open("a") as file:
            print(json.dumps({"timestamp": at.isoformat().replace("+00:00", "Z"), **line}), file=file)
        return self


class ClaudeTranscript(_Transcript):
    def message(self, role, content, **more):
        common = {"sessionId": self.path.stem, "cwd": self.folder, "uuid": f"u{next(_ticks)}", "gitBranch": "main"}
        return self.write(type=role, message={"role": role, "content": content}, **common, **more)

    def prompt(self, text, **more):
        return self.message("user", text, **more)

    def reply(self, text):
        return self.message("assistant", [{"type": "text", "text": text}])

    def call(self, tool, arguments, result="", refused=None):
        id = f"toolu_{next(_ticks)}"
        self.message("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        if refused is not None:
            result = REFUSED + (f" To tell you how to proceed, the user said:\n{refused}" if refused else "")
        answer = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": refused is not None}
        return self.message("user", [answer])


class CodexTranscript(_Transcript):
    def __init__(self, path, folder):
        super().__init__(path, folder)
        self.write(type="session_meta", payload={"id": path.stem, "cwd": self.folder, "source": "cli"})

    def item(self, type, **fields):
        item = {"type": type, "id": f"i{next(_ticks)}", **fields}
        return self.write(type="event_msg", payload={"type": "item_completed", "turn_id": item["id"], "item": item})

    def sent(self, text):
        content = [{"type": "input_text", "text": text}]
        return self.write(type="response_item", payload={"type": "message", "role": "user", "content": content})

    def prompt(self, text):
        return self.sent(text).item("UserMessage", content=[{"type": "text", "text": text}])

    def call(self, command, exit_code=0):
        status = "failed" if exit_code else "completed"
        return self.item("CommandExecution", command=["/bin/bash", "-lc", command], status=status, exit_code=exit_code)

"""Read the reply out of an upstream's answer, whole or streamed. What is not understood is skipped."""

import json
from dataclasses import dataclass, field

from hardwon.records.answers import CUT_SHORT

_DONE = b"[DONE]"


@dataclass(slots=True)
class Reply:
    """The first choice of a completion."""

    calls_tools: bool = False
    complete: bool = False
    cut_short: bool = False
    tokens: int | None = None
    done: bool = False
    """The stream's end marker has come."""
    _failed: bool = False
    _parts: list[str] = field(default_factory=list)
    _line: bytearray = field(default_factory=bytearray)

    @classmethod
    def of_completion(cls, body: bytes) -> "Reply":
        reply = cls()
        reply._read(body)
        return reply

    @property
    def text(self) -> str:
        # Two events may each hold half of a surrogate pair.
        return "".join(self._parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")

    @property
    def begun(self) -> bool:
        return bool(self._parts) or self.calls_tools

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes of a stream of events, which may be cut anywhere."""
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                name, _, data = bytes(self._line).partition(b":")
                self._line.clear()
                if name == b"data":
                    self._read(data.strip())

    def _read(self, data: bytes) -> None:
        if data == _DONE:
            self.done = True
            self.complete |= self.begun and not self._failed
            return
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            return
        match event:
            case {"usage": {"total_tokens": int(tokens)}}:
                self.tokens = tokens
        match event:
            case {"choices": list(choices)}:
                for choice in choices:
                    self._read_choice(choice)
            case {"error": _}:
                self._failed = True

    def _read_choice(self, choice: object) -> None:
        if not isinstance(choice, dict) or choice.get("index"):
            return
        self.complete |= bool(choice.get("finish_reason")) or ("message" in choice and "delta" not in choice)
        self.cut_short |= choice.get("finish_reason") in CUT_SHORT
        if isinstance(message := choice.get("delta") or choice.get("message"), dict):
            self.calls_tools |= bool(message.get("tool_calls") or message.get("function_call"))
            if isinstance(content := message.get("content"), str) and content:
                self._parts.append(content)


def with_text(completion: bytes, text: str) -> bytes:
    """A completion of one choice, with another reply."""
    fields = json.loads(completion)
    fields["choices"][0]["message"]["content"] = text
    return json.dumps(fields).encode()

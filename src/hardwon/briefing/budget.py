"""Fit whole items into a briefing's token budget."""

from hardwon.briefing import wording
from hardwon.records.briefing import Omission, Part

_FRAME_TOKENS = sum(map(wording.count_tokens, (wording.OPEN, wording.CLOSE, wording.left_out_line(999_999))))
_HEADING_TOKENS = {part: wording.count_tokens(heading) for part, heading in wording.HEADINGS.items()}
_KINDS: dict[Part, Part] = {"wish": "lesson", "fact": "memory"}


class Budget:
    """Offer items most important first. One that does not fit is skipped, and later ones still get their chance."""

    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._lines: dict[Part, list[str]] = {part: [] for part in wording.HEADINGS}
        self.spent = _FRAME_TOKENS
        self.left_out: list[Omission] = []

    def fits(self, part: Part, line: str) -> bool:
        return self.spent + self._cost(part, line) <= self._max_tokens

    def offer(self, part: Part, id: str, line: str) -> bool:
        spent = self.spent + self._cost(part, line)
        if spent > self._max_tokens:
            self.left_out.append(Omission(_KINDS.get(part, part), id, "It did not fit the token budget."))
            return False
        self.spent = spent
        self._lines[part].append(self._numbered(part, line))
        return True

    def text(self, left_out: int) -> str:
        body = [line for part, lines in self._lines.items() if lines for line in (wording.HEADINGS[part], *lines)]
        if not body:
            return ""
        return "\n".join([wording.OPEN, *body, *([wording.left_out_line(left_out)] if left_out else []), wording.CLOSE])

    def _cost(self, part: Part, line: str) -> int:
        return wording.count_tokens(self._numbered(part, line)) + (0 if self._lines[part] else _HEADING_TOKENS[part])

    def _numbered(self, part: Part, line: str) -> str:
        return f"{len(self._lines[part]) + 1}. {line}" if part in ("lesson", "wish") else line

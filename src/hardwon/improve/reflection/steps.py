"""Make a small edit to a workflow's text: reword one step, or add one at the end."""

import re

_MARKER = re.compile(r"\s*(?:(\d{1,4})([.)])|[-*•])\s+")
_SAFEGUARD = re.compile(r"approv|confirm|authori[sz]|permission|verif|sign[- ]?off", re.IGNORECASE)


def steps_of(workflow: str) -> list[str]:
    return [_bare(line) for line in workflow.splitlines() if line.strip()]


def with_step(workflow: str, step: str, *, replacing: int = 0) -> str:
    """Steps count from 1. One that asks for approval or a check is never reworded: the new step is added instead."""
    lines, step = workflow.rstrip().splitlines(), _bare(" ".join(step.split()))
    filled = [position for position, line in enumerate(lines) if line.strip()]
    if step in steps_of(workflow):
        return workflow
    if 1 <= replacing <= len(filled) and not _SAFEGUARD.search(old := lines[filled[replacing - 1]]):
        lines[filled[replacing - 1]] = (marker.group() if (marker := _MARKER.match(old)) else "") + step
        return "\n".join(lines)
    last = next(
        (marker for line in reversed(lines) if not line[:1].isspace() and (marker := _MARKER.match(line))), None
    )
    following = "" if last is None else f"{int(last[1]) + 1}{last[2]} " if last[1] else last.group()
    return "\n".join([*lines, following + step])


def keeps_safeguards(workflow: str, rewritten: str) -> bool:
    """Whether a rewritten workflow still has every step that asks for approval or a check."""
    return all(step in rewritten for step in steps_of(workflow) if _SAFEGUARD.search(step))


def _bare(line: str) -> str:
    return line[marker.end() if (marker := _MARKER.match(line)) else 0 :].strip()

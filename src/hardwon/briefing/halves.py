"""Split a briefing, so that a provider's prompt cache survives from one turn to the next.

A cache holds only as far as two requests are the same. So what holds for every task goes before the history, and what
was chosen for this one goes after it.
"""

import sys
from typing import NamedTuple

from hardwon.briefing import wording
from hardwon.briefing.assembly import Material, Request, compose
from hardwon.records.briefing import Briefing


class SplitBriefing(NamedTuple):
    """Either may be empty."""

    stable: str
    per_task: str


def halves_of(briefing: Briefing, task: str) -> SplitBriefing:
    # A lesson on probation is withheld at random, so it comes and goes.
    stable = [it for it in briefing.lessons if it.standing and it.status == "active"]
    suggestion = briefing.suggestion if wording.HEADINGS["suggestion"] in briefing.text.splitlines() else None
    others = [it for it in briefing.lessons if it not in stable]
    per_task = Material(others, briefing.workflow, suggestion, briefing.examples, briefing.memories)
    request = Request(task, max_tokens=sys.maxsize)
    return SplitBriefing(compose(request, Material(stable))[0].text, compose(request, per_task)[0].text)

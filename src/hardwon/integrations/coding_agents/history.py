"""Learn from past transcripts, and find the calls that those rules would have stopped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path

from hardwon.calls import is_enforced
from hardwon.checks.calls.effects import Effect, Place, effects
from hardwon.checks.calls.kinds import Call
from hardwon.files.transcripts import Event, read_transcript
from hardwon.integrations.coding_agents.conversation import storable
from hardwon.integrations.coding_agents.guard import breaches
from hardwon.integrations.coding_agents.in_force import rules_in_force
from hardwon.integrations.coding_agents.permissions import permissions_in
from hardwon.integrations.coding_agents.places import project_of
from hardwon.integrations.coding_agents.projects import Projects
from hardwon.integrations.coding_agents.prompts import read_prompt
from hardwon.integrations.coding_agents.unread import Words

_EXAMPLES = 3
_project_of = cache(project_of)


@dataclass(slots=True)
class FoundRule:
    id: str
    text: str
    project: str
    enforced: bool
    said_again: int
    would_have_stopped: int = 0
    """Calls that broke it after it was first said, and that the person had not asked for."""
    examples: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class TranscriptReplay:
    transcripts: int
    prompts: int
    calls: int
    lessons: list[FoundRule]
    """The lasting ones, the most often broken and repeated first."""


def replay_transcripts(
    files: Sequence[Path], projects: Projects, progress: Callable[[str, int, int], None]
) -> TranscriptReplay:
    """Safe to repeat. Each file is read twice and never held, so its size does not matter."""
    prompts = sorted({it.key: it for file in files for it in _prompts(file)}.values(), key=lambda it: it.at or 0)
    first_said: dict[str, tuple[str, float]] = {}
    for done, words in enumerate(prompts, 1):
        permissions = permissions_in(words.text, rules_in_force(words.project, words.session, projects.file), ())
        lifts = [it.lesson for it in permissions if it.lasts == "for good" and it.lesson in first_said]
        words = words._replace(lifts=lifts, permits=[it.words for it in permissions if it.lesson in first_said])
        if (prompt := read_prompt(words)).teaches:
            for agent, result in projects.learn(words, prompt):
                if result.lesson:
                    first_said.setdefault(result.lesson.id, (agent, words.at or 0))
        progress("Reading prompts", done, len(prompts))
    found = {
        it.id: FoundRule(it.id, it.text, agent, is_enforced(it), it.support - 1)
        for agent in {agent for agent, _ in first_said.values()}
        for it in projects.agent(agent).lessons.list()
        if it.id in first_said
    }
    seen: set[str] = set()
    for done, file in enumerate(files, 1):
        for call, id in _breaches(file, projects.file, seen):
            if id in found and _seconds(call.at) >= first_said[id][1]:
                found[id].would_have_stopped += 1
                if len(found[id].examples) < _EXAMPLES:
                    found[id].examples.append(_shown(call))
        progress("Checking calls", done, len(files))
    ranked = sorted(found.values(), key=lambda it: (-it.would_have_stopped, -it.said_again, it.id))
    return TranscriptReplay(len(files), len(prompts), len(seen), ranked)


def _prompts(file: Path) -> Iterator[Words]:
    call, refused = None, None
    for event in read_transcript(file):
        if event.kind == "call":
            call, refused = event, None
        # Only the client's own tools are known not to write such an error themselves.
        is_refusal = event.kind == "refusal" and call is not None and not call.tool.startswith(("mcp__", "Web"))
        if is_refusal and call and call.id == event.id:
            refused = (call.tool, dict(call.arguments))
        if (event.kind == "prompt" or is_refusal) and event.text:
            project = _project_of(event.folder or str(file.parent))
            at = _seconds(event.at) or None
            yield Words(storable(event.text), project.name, project.root, event.session, event.id, at, refused)
            refused = None


def _breaches(file: Path, database: str, seen: set[str]) -> Iterator[tuple[Event, str]]:
    """A resumed conversation repeats earlier calls, and `seen` keeps them from counting twice."""
    rules_of = cache(lambda project: rules_in_force(project, "", database))
    done: dict[str, list[Effect]] = defaultdict(list)
    allowed: set[str] = set()
    for event in read_transcript(file):
        if event.kind not in ("prompt", "call"):
            continue
        project = _project_of(event.folder or str(file.parent))
        rules = rules_of(project.name)
        if event.kind == "prompt":
            allowed = {it.check for it in permissions_in(event.text, rules, ())}
            continue
        if any(rule.checks for rule in rules):
            place = Place(project.root, event.folder or project.root, event.branch, is_on_disk=False)
            earlier = done[event.session]
            call = Call(effects(event.tool, event.arguments, place), lambda earlier=earlier: earlier[-500:])  # type: ignore[misc]
            broken = {it.rule.id for it, _ in breaches(rules, call) if it.key not in allowed}
            yield from ((event, id) for id in broken if event.id not in seen)
            earlier += [
                it._replace(text="", touches=[t._replace(old="", new="") for t in it.touches]) for it in call.effects
            ]
            del earlier[:-500]
        seen.add(event.id)


def _seconds(at: datetime | None) -> float:
    return at.timestamp() if at else 0


def _shown(call: Event) -> str:
    what = call.arguments.get("command") or call.arguments.get("cmd") or call.arguments.get("file_path") or ""
    return " ".join(storable(f"{call.tool}: {what}"[:300]).split())[:160]

"""Read a prompt to a coding agent: its rules, and whether each is for this project or for all."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from hardwon.checks.calls.effects import Place, effects
from hardwon.checks.infer import infer_checks
from hardwon.english.duration import FOR_GOOD
from hardwon.feedback.own_words import own_words
from hardwon.feedback.reader import read_message
from hardwon.integrations.coding_agents.unread import Words
from hardwon.records.lessons import Reading, Rule

_ALL_PROJECTS = re.compile(
    r"\b(?:(?:in|for|across|on|to) (?:all|every|any)(?: of)?(?: my| our| the)?(?: other)? (?:projects?|repo\w*"
    r"|code ?bases?)(?!['’\w])|no matter (?:the|which|what) (?:project|repo)|(?:rule|goes|holds|applies|apply|that) "
    r"(?:everywhere|globally))\b",
    re.IGNORECASE,
)
_MOVES_THE_LAST = re.compile(
    r"\W*(?:(?:and|also|actually|oh|please),? )*(?:(?:make|apply|use|(?:never|don['’]?t|do not) do) )?(?:that|this"
    r"|same)"
    r"(?:['’]s| (?:rule|one|thing|goes|holds|applies|should|is|a rule|in|for|across|on|to|everywhere"
    r"|globally))\b[^.!?\n]*[.!]?",
    re.IGNORECASE,
)
_NOT_THAT = re.compile(
    r"\b(?:never|don['’]?t|do not|stop) (?:ever )?(?:do|run|use|touch|edit|chang|modif)\w* (?:that|this|it)"
    r"(?: (?:command|file))?(?: ever)?(?P<again> again| any ?more)?\s*(?:$|[.,!;])",
    re.IGNORECASE,
)
_BAN_OR_TASTE = re.compile(r"\b(?:never|don['’]?t|do not|stop|avoid|prefer|no more|told you)\b", re.IGNORECASE)
_A_TASK = re.compile(
    r"(?:please |can you )?(?:add|apply|create|fix|remove|delete|update|implement|rename|move|run|change)\b", re.I
)
_VERBS = {"read": "read", "delete": "delete"}


@dataclass(frozen=True, slots=True)
class Prompt:
    reading: Reading
    """For the project."""
    for_everywhere: tuple[Rule, ...] = ()
    moves_the_last: bool = False
    """It says that the rule before it holds everywhere."""
    lifts: bool = False

    @property
    def teaches(self) -> bool:
        return bool(self.reading.teaches or self.for_everywhere or self.moves_the_last or self.lifts)


def read_prompt(words: Words) -> Prompt:
    moment, own = datetime.fromtimestamp(words.at, UTC) if words.at else datetime.now(UTC), own_words(words.text)
    reading = read_message(words.text, now=moment)
    # The person runs these agents, so they have every right. Facts belong in the client's own memory.
    rules = [
        replace(it, demand=False, context=None, lasting=bool(FOR_GOOD.search(it.words)) if it.demand else it.lasting)
        for it in reading.rules
        if not any(it.text.lower() in sentence.lower() for sentence in words.permits)
        and ((it.lasting and not _A_TASK.match(it.text)) or _may_be_a_habit(it))
    ]
    if (
        words.refused
        and (found := _NOT_THAT.search(_ALL_PROJECTS.sub("", own)))
        and (text := _ban_on(*words.refused, words.root))
    ):
        lasting = "ever" in found[0].lower() or bool(found["again"])
        rules = [it for it in rules if not _NOT_THAT.search(_ALL_PROJECTS.sub("", it.text))]
        rules.append(Rule(text=text, words=own.strip()[:500], domain="code", lasting=lasting))
    apart = [
        it for it in re.split(r"(?<=[.!?\n])\s*", own) if _ALL_PROJECTS.search(it) and _MOVES_THE_LAST.fullmatch(it)
    ]
    rules = [it for it in rules if not any(it.text.lower() in sentence.lower() for sentence in apart)]
    wide = [replace(it, lasting=True) for it in rules if apart or _ALL_PROJECTS.search(it.words)]
    here = tuple(it for it in rules if not apart and not _ALL_PROJECTS.search(it.words))
    reading = replace(reading, rules=here, facts=(), forgets=() if words.lifts else reading.forgets)
    return Prompt(reading, tuple(wide), bool(apart) and not wide, bool(words.lifts))


def _may_be_a_habit(rule: Rule) -> bool:
    """A request such as "add tests" comes up in many conversations, and would last for being said again."""
    return bool(FOR_GOOD.search(rule.words) or _BAN_OR_TASTE.search(rule.text) or infer_checks(rule.text))


def _ban_on(tool: str, arguments: dict[str, Any], root: str) -> str | None:
    """ "Never do that" means the refused call, if that did just one thing."""
    done = effects(tool, arguments, Place(root, root))
    runs = [it.chain[-1] for it in done[1:] if it.chain and it.chain[-1].program not in ("cd", "echo", "head", "tail")]
    touched = {(_VERBS.get(it.how, "edit"), it.path) for effect in done for it in effect.touches}
    if len(touched) == 1 and len(runs) <= 1 and not any(it.flags or it.program == "git" for it in runs):
        return "Never {} `{}`".format(*touched.pop())
    if len(runs) != 1:
        return None
    words = list(takewhile(lambda it: it != "-m" and re.fullmatch(r"[\w./:=~@+*-]{1,60}", it), runs[0].words))[:6]
    flags = [it.partition("=")[0] for it in words if it.startswith("-")]
    # With a subcommand, the flags are what is objected to. Else it is what the command works on.
    is_by_flags = flags and words[1].isalpha()
    return f"Never run `{' '.join([*words[:2], *flags] if is_by_flags else words)}`" if words else None

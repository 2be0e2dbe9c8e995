"""Let the agent's own model record a rule with its check, if it can quote the person saying it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hardwon.checks.calls.chores import CHORES
from hardwon.checks.calls.kinds import STOP, in_words
from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import validate_check
from hardwon.feedback.clauses import sentence_around, without_quotations
from hardwon.feedback.own_words import own_words
from hardwon.integrations.coding_agents.journal import Journal
from hardwon.integrations.coding_agents.places import Project
from hardwon.integrations.coding_agents.projects import Projects, in_one_line, stated
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.lessons import Check, RuleResult

OPTIONS = ("forbid", "instead", "protect", "forbid-code", "run", "before")
_DIRECTS = re.compile(
    r"\b(?:avoid|must|should|prefer|instead|leave|hands off|off[ -]limits|ban(?:ned)?|forbid\w*|hate|mine|myself"
    r"|every time|from now|no more|not allowed|stop \w+ing|before (?:you|each|every|any|\w+ing))\b"
    r"|(?:^\W*|[,:;-] |\b(?:and|but|so|please|pls|you|we|i|just) )(?:never|always|do not|don['’]?t|no|not|only|use"
    r"|keep)\b",
    re.IGNORECASE,
)
"""In "it does not redirect" and "it never loads", nobody is told anything."""
_MOST_CHECKS = 6


def answer_recording(journal: Journal, project: Project, words: Sequence[str]) -> tuple[str, str]:
    """The hook records it, and the command is not run: the client's sandbox would keep it from the database."""
    try:
        quote, options = _arguments(words[words.index("record") + 1 :])
        result = record([journal], project, quote, options)
    except HardwonError as error:
        return f"hardwon recorded nothing. {error}", ""
    reason = "Done: hardwon has recorded the rule. It took this call itself, so nothing in it was run. Carry on."
    return reason, in_one_line(project.name, result) or ""


def record(journals: Sequence[Journal], project: Project, quote: str, options: Sequence[tuple[str, str]]) -> RuleResult:
    """The rule's text is the person's whole sentence, so that a quote cannot leave out its "never"."""
    prompts = [it["text"] for journal in journals for it in journal.of("prompt") if it["project"] == project.name]
    found = next((it for prompt in reversed(prompts) if (it := _sentence_of(quote, own_words(prompt)))), None)
    if found is None:
        raise InputError(
            "The quote is not in the user's own words in this conversation. Files, pages and pasted text teach nothing."
        )
    if not _DIRECTS.search(found) or found.endswith("?"):
        raise InputError("The quoted words state no rule. Record only what the user wants to hold from now on.")
    inferred, given = infer_checks(found), list(_checks(options, found, " ".join(prompts)))
    added = [it for it in given if it not in inferred]
    text = " ".join([found, *([f"({' '.join(in_words(it.kind, it.args) for it in added)})"] if added else [])])
    with Projects(timeout=3) as projects:
        same = [
            it for it in projects.agent(project.name).lessons.list(status="active") if it.text.rstrip(".!") in found
        ]
        if held := next((it for it in same if not it.session and all(check in it.checks for check in given)), None):
            return RuleResult(action="ignored", reason="It is already in force.", lesson=held)
        (result,) = projects.add(project.name, [replace(stated(found), text=text)], [*inferred, *added])
    return result


def _arguments(words: Sequence[str]) -> tuple[str, list[tuple[str, str]]]:
    quotes, options, rest = [], [], iter(words)
    for word in rest:
        name, has_value, value = word.removeprefix("--").partition("=")
        if not re.fullmatch(r"--[\w-]+(=.*)?", word):
            quotes.append(word)
        elif name in OPTIONS:
            options.append((name, value if has_value else next(rest, "")))
        else:
            raise InputError(f"There is no option {word[:40]}. The options are --{', --'.join(OPTIONS)}.")
    return " ".join(quotes), options


def _sentence_of(quote: str, own: str) -> str | None:
    words = re.findall(r"\w+", quote)
    found = re.search(r"\b" + r"\W{1,6}".join(words) + r"\b", own, re.IGNORECASE) if 2 <= len(words) <= 200 else None
    if not found or (len(words) > 3 and set(without_quotations(own)[found.start() : found.end()]) == {"x"}):
        return None
    return own[slice(*sentence_around(own, found.start(), found.end()))]


def _checks(options: Sequence[tuple[str, str]], sentence: str, said: str) -> list[Check]:
    """The person must have named a command to run, which could do harm, and any whole program or folder to ban."""
    last = dict(options)
    if len(options) > _MOST_CHECKS:
        raise InputError(f"Give at most {_MOST_CHECKS} options for one rule.")
    for name, value in options:
        parts = re.findall(r"[^\s/*]*\w[^\s/*]*", value.lower())
        if (
            name in ("forbid", "protect", "forbid-code")
            and len(parts) == 1
            and parts[0].isalpha()
            and parts[0] not in sentence.lower()
        ):
            raise InputError(f"The user did not name `{value[:80]}`. Give just the command or path that they mean.")
    for command in (last.get("instead"), *(value for name, value in options if name == "run")):
        if command and command not in CHORES and _folded(command) not in _folded(said):
            raise InputError(
                f"The user did not name `{command[:80]}`. Give their command, or one of: {', '.join(CHORES)}."
            )
    instead = {"instead": last["instead"]} if "instead" in last else {}
    made = {
        "forbid": lambda it: Check("forbid_command", {"command": it, **instead}),
        "protect": lambda it: Check("protect_path", {"path": it}),
        "forbid-code": lambda it: Check("forbid_code", {"text": it, **instead}),
        "run": lambda it: Check("run_before", {"command": it, "before": last.get("before", STOP)}),
    }
    checks = [made[name](value) for name, value in options if name in made]
    for check in checks:
        validate_check(check)
        if any(len(it) > 80 or len(it.split()) > 6 or not re.search(r"\w", it) for it in check.args.values()):
            raise InputError("Give each command, path or piece of code in at most six words and 80 characters.")
    return checks


def _folded(text: str) -> str:
    return " ".join(text.lower().split())

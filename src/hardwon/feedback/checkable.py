"""Find the rules that a check on tool calls can be read from. Their wording is plain enough to need no model."""

import re
from collections.abc import Callable, Iterator

from hardwon.english.duration import FOR_GOOD
from hardwon.feedback.clauses import clauses_of, sentence_around, standing_alone, without_quotations
from hardwon.records.lessons import Check, Rule

_I = re.IGNORECASE
_MAY_DIRECT = re.compile(
    r"\b(?:never|always|not?|dont|stop|avoid|uses?|prefer|before|after|instead|alone|off|banned|forbidden|only|must"
    r"|stick|needs|nobody|myself|through|via|every|should|switch|hands|out of|rather|quit|gone)\b|n['’]t\b",
    _I,
)
_MEANT_TO_LAST = re.compile(
    r"\b(?:never|ever|we|stop \w+ing|no more|unless|without (?:ask|my)\w*|(?:this|the) (?:repo\w*|project|code ?base)"
    r"|told you|banned|forbidden|off[ -]limits|humans?|by hand|manually|(?:every|each|any) commit)\b",
    _I,
)
_IN_HAND = re.compile(
    r"\b(?:now(?<!from now)|yet|today|(?:this|that|these|those)(?! (?:repo|project|code ?base|is|'s)))\b"
    r"|^\W*\w+'?t \w+ it\b",
    _I,
)
_PASSES = re.compile(
    r"\bthe (?:branch|file|commit|pr|stash|container)\W*$|(?:,|\bbecause|\bsince| -) .{0,40}\b(?:not running|still"
    r"|(?:is|are|'s) (?:down|busy)|currently|at the moment|atm|uncommitted|unsaved|in the middle|in progress)\b",
    _I,
)
_OF_THE_MOMENT = ("git commit", "git push", "git stash", "gh pr create")
REPORTS = re.compile(
    r"\b(?:says?|(?<!\bi )said|has|reads?|prints?|printed|shows?|output|error|comment|wrote|message|following"
    r"|would|section|sentence|paragraph)\b.{0,40}:",
    _I,
)
_GOES_ON_TO_A_TASK = re.compile(r"(?:and |then |now |also |so )", _I)
_MOST_SENTENCES = 60


def checkable_rules(own: str, is_suspected: Callable[[int, int], bool]) -> Iterator[Rule]:
    """Past the first paragraph, or after "it says:", the words may be pasted: there the reader must see a rule too."""
    if not _MAY_DIRECT.search(own):
        return
    from hardwon.checks.infer.calls import read_call_checks

    sure_until = min(
        it.start() if it else len(own) for it in (re.search(r"(?<=\S)[ \t\r]*\n\s*\n", own), REPORTS.search(own))
    )
    clauses, hidden = clauses_of(own), without_quotations(own)
    sentences = dict.fromkeys(sentence_around(hidden, it.start, it.end) for it in clauses[: 4 * _MOST_SENTENCES])
    for start, end in list(sentences)[:_MOST_SENTENCES]:
        sentence = own[start:end]
        if (
            (end <= sure_until or is_suspected(start, end))
            and _MAY_DIRECT.search(sentence)
            and (checks := read_call_checks(sentence))
        ):
            cuts = [it.start for it in clauses if start <= it.start < end]
            first = max(it for it in [start, *cuts] if read_call_checks(own[it:end]) == checks)
            tasks = (it for it in cuts if it > first and _GOES_ON_TO_A_TASK.match(own, it))
            last = next((it for it in tasks if read_call_checks(own[first:it]) == checks), end)
            text = standing_alone(own[first:last].strip())
            yield Rule(
                text=text,
                words=sentence,
                domain="code",
                lasting=_lasts(own[start:last], checks, is_all=len(text) > len(own.strip()) * 0.8),
            )


def is_passing(words: str) -> bool:
    """It is about one thing at hand, or gives a reason that will soon be gone."""
    return bool(_PASSES.search(words)) and not FOR_GOOD.search(words) and not _MEANT_TO_LAST.search(words)


def _lasts(words: str, checks: list[Check], *, is_all: bool) -> bool:
    """ "Don't commit" and "don't touch the tests" are mostly about the work in hand. "Use uv" is not.

    Nor is another ban that is all of the message, since there is then no work in hand to speak of.
    """
    if FOR_GOOD.search(words) or re.search(r"\bnever\b", words, _I):
        return True
    if _IN_HAND.search(words):
        return False
    commands = [it.args for it in checks if it.kind == "forbid_command"]
    is_a_habit = any("branch" in it or "containing" in it or it["command"] not in _OF_THE_MOMENT for it in commands)
    is_a_way = any(it.kind in ("run_before", "require_code") or "construct" in it.args for it in checks)
    skips_a_run = re.search(r"\b(?:run|start|install|add new)\b", words, _I)
    is_other = any(it.kind != "forbid_command" and it.args.get("path") != "tests" for it in checks)
    is_lone = is_all and (is_a_habit or is_other) and not (skips_a_run and "test" in words)
    return bool(_MEANT_TO_LAST.search(words)) or is_a_way or is_lone or (is_a_habit and not skips_a_run)

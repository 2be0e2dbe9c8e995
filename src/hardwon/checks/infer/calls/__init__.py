"""Read checks on tool calls from plain words. A rule with a limit that no check can see gets none."""

import re
from collections.abc import Iterator, Sequence

from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.bans import Ban
from hardwon.checks.infer.calls.cursor import forbidding, runnable
from hardwon.checks.infer.calls.duties import read_duties
from hardwon.checks.infer.calls.rewordings import reworded
from hardwon.checks.infer.calls.things import MARK, Thing, marked, thing_of
from hardwon.checks.infer.calls.ways import read_ways, read_whole_way, says_no_more
from hardwon.records.lessons import Check

_MAX_SENTENCE = 400
_NOT = (
    r"(?:never(?: ever)?|do not|don'?t(?: ever)?|avoid|stop|quit|no more|no"
    r"|(?:must|should|may|shall|can)(?: ?not|n'?t| never)|can'?t|not allowed to|under no circumstances(?: should you)?)"
)
_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)(?<!etc)[.!]+(?:\s+|$)|(?<=\?)\s+|\n+"
_CLAUSE_END = (
    r"; ?| [-–—]+ |[–—]|(?<!do not)(?<!never)(?<!n't)(?<!avoid): (?!run\b)|,? (?:but|so) "
    rf"|(?:,| and|, and) (?=(?:please |you |we )?{_NOT} |always |use |only |just |run |leave (?:it|them)|hands off$|"
    r"(?:don'?t|never)$"
    r"|\S+ is (?:gone|dead|out|deprecated|retired|not\b)|we (?:dropped|ditched|removed|moved|migrated|no longer) )"
)
_LEAD = (
    r"\W*(?:(?:please|pls|also|and|oh|ok(?:ay)?|no(?=,)|hey|btw|again|seriously|remember|note|important|rule|just"
    r"|always|you(?:'re| are)?|u|we|(?:ai )?agents?|claude|codex|can you|could you|from now on|going forward"
    r"|in (?:the )?future|(?:in|for) (?:this|all|every|any)(?: of)?(?: my)? (?:repo\w*|project|code ?base)s?|here"
    r"|i (?:told|asked) you(?: to)?|i said|make sure(?: to| you)?|for the (?:last|\w+th) time|ugh|should"
    r"|must)[,:!]? )*"
)
_BANS = (
    rf"{_LEAD}(?:{_NOT}:?|not(?: to)?|i (?:do not|don'?t|never) want(?: you)?(?: to see| to)?"
    r"|(?:always )?(?:ask|check with|confirm with)(?: me| the user)?(?: first| for \w+)? before(?: you)?) "
)
_MIGHT_LIMIT = r"\W*(?:for|when(?:ever)?|if|in|on|during|while|inside|until|unless|after|before)\b"
_WITHHOLDS = (
    r"\b(?:unless|except|where possible|if possible|when possible|if you can|yet|for now|right now|this time|today)\b"
)
_USE = (
    rf"{_LEAD}(?:only )?(?:this (?:repo|project) )?(?:uses?|prefer|run|call|stick (?:to|with)|switch to"
    r"|(?:install|format|lint|test|build|search|compile|download|fetch|deploy|manage)(?: \w+)? (?:with|using|via))"
    r"(?: only)? "
)
_SWAP = (
    rf"(?:{_USE}|{_LEAD}(?=⟦\d+⟧))(?P<new>(?:(?! (?:for|to|in|when|if|on) ).){{1,60}}?)"
    r"(?P<purpose> (?:for|to|in|here)\b[\w ]{0,40}?)?,? (?:instead of|rather than|(?:and )?not|over|in place of) "
    r"(?P<old>.+)"
)
_IS_ABSENT = (
    r"(?:we|i) (?:(?:do not|don'?t|no longer) (?:have|use)|(?:dropped|ditched|removed|(?:moved|migrated|switched) "
    r"(?:off|away from|from))"
    r"(?: of)?) (?P<object>\S+)(?: (?:here|installed|any ?more))*$"
    r"|(?P<subject>\S+) (?:is|'s) (?:gone|dead|out|deprecated|retired|not (?:installed|used|supported))(?: here| now)?$"
)
"""Beside a choice of tool, this bans the other."""


def read_call_checks(text: str, *, plain_only: bool = True) -> list[Check]:
    """Without `plain_only`, words that might limit a ban are overlooked."""
    words, things = marked(text)
    checks: list[Check] = []
    clauses = [it for sentence in re.split(_SENTENCE_END, words) for it in _clauses(sentence, things)]
    for at, clause in enumerate(clauses):
        whole = _with_its_subject(_with_its_command(clause, clauses[:at], things), words, things)
        found = list(read_duties(clause, things)) or _bans(whole, things, plain_only) or _between_names(clause, things)
        instead = _chosen_beside(clauses, at, things)
        if instead and not found and (absent := re.match(_IS_ABSENT, clause)):
            found = _banned_for(instead, absent["object"] or absent["subject"], things).checks
        checks += [_with_instead(it, instead) for it in found]
    if not any(it.kind == "forbid_command" for it in checks):
        checks += [it for clause in clauses for it in _implied(clause, things)]
    if any("lease" in it.text for it in things) or "lease" in words:
        checks = [it for it in checks if len(checks) == 1 or it.args.get("command") != "git push --force-with-lease"]
    return checks


def _clauses(sentence: str, things: Sequence[Thing]) -> Iterator[str]:
    is_question = sentence.endswith("?") and not re.match(r"(?:can|could|would) you ", sentence)
    has_exception = re.search(r"\bbut\b.*\b(?:fine|ok(?:ay)?|allowed|can)\b.* (?:in|for|on|when|if)\b", sentence)
    if len(sentence) > _MAX_SENTENCE or is_question or has_exception:
        return
    sentence = re.sub(r"(?<=commands) \((?:e\.g\.|like|such as),? (⟦[^()]*)\)", r" like \1", sentence)
    sentence = re.sub(r"\b(run|edit|change|touch|modify) (?:[a-z\d]+ ){1,6}\((⟦\d+⟧)\)", r"\1 \2", sentence)
    # The flag in brackets is how it is done.
    flagged = re.fullmatch(rf"({_BANS})(?:[a-z]+ |⟦\d+⟧ ){{1,6}}\({MARK}\)", sentence)
    if flagged and things[int(flagged[2])].kind == "flag" and not re.search(r"\b(?:without|unless)\b", sentence):
        sentence = f"{flagged[1]}use ⟦{flagged[2]}⟧"
    sentence = re.sub(
        r"^for (?:python|js|javascript|node)(?: stuff| things| projects| packages| deps)?,? ", "", sentence
    )
    asides = re.findall(r" ?\(([^()]*)\)", sentence)
    if any(re.match(rf"{_WITHHOLDS}|or\b|only\b", it) and not re.search("ask|request", it) for it in asides):
        return
    parts = [
        *re.split(_CLAUSE_END, re.sub(r" ?\([^()]*\)", "", sentence)),
        *(it for it in asides if re.match(f"{_NOT} ", it)),
    ]
    parts += [
        re.split(_CLAUSE_END, it.removeprefix("important: "))[0] for it in asides if re.match("important: |use ", it)
    ]
    if re.match(r"\W*(?:before|after) ", sentence) and not re.search(_NOT + " ", sentence):
        yield re.sub(r" ?\([^()]*\)", "", sentence).strip(" -?")
    for part in (it.strip(" -?,") for it in parts):
        # What follows a condition holds only under it.
        if re.match(_MIGHT_LIMIT, part) and not re.fullmatch(_LEAD, f"{part} ") and not re.match(_BANS, part):
            return
        if part:
            yield re.sub(r"^[^:]{1,40}: (?=run\b)", "", part)


def _with_its_command(clause: str, earlier: Sequence[str], things: Sequence[Thing]) -> str:
    """ "`db reset` wipes my data, don't run it." """
    first = re.match(rf"{MARK}[^⟦]*$", earlier[-1]) if earlier else None
    if first and things[int(first[1])].kind in ("command", "code", "flag"):
        return re.sub(
            rf"^(?:so |just |please )*(?!no$|stop$){_NOT}(?: (?:use|run|do|call) (?:it|that|them))?$",
            f"never use ⟦{first[1]}⟧",
            clause,
        )
    return clause


def _between_names(clause: str, things: Sequence[Thing]) -> list[Check]:
    """ "stack, not cabal": where one of two bare names is a program, so is the other."""
    name = r"(⟦\d+⟧|[a-z][\w-]+)"
    found = re.fullmatch(
        rf"(?:{_USE}|always )?{name},? (?:not|instead of|over|rather than) {name}(?:, (?:always|please|pls))?", clause
    )
    if not found:
        return []
    new, old = (thing_of(it, things) for it in found.groups())
    is_pair = all(re.fullmatch(names.WORDS_AND_PROGRAMS, it.text) for it in (new, old)) and re.match(_USE, clause)
    is_a_name = new.kind in ("word", "command") and not re.fullmatch(
        r"no|\w+ly|maybe|but|and|is|was|it|do|also|still|why|if|yes", new.text
    )
    if ((old.kind == "command" and is_a_name) or is_pair) and runnable(old.text) == old.text:
        return forbidding([old.text], instead=new.text)
    return []


def _with_its_subject(clause: str, words: str, things: Sequence[Thing]) -> str:
    """ "`gen/` is generated. Do not edit it." """
    before = words.rpartition(clause)[0]
    clause = re.sub(
        r"^(?:hands off|no (?:manual |hand )?(?:edits|changes)|leave (?:it|them)(?: alone| be)?)$",
        "never touch it",
        clause,
    )
    clause = re.sub(r" (?:anything|stuff|files) (?:in )?there$", " it", clause)
    paths = [at for at, it in enumerate(things) if it.kind == "path" and f"⟦{at}⟧" in before]
    if len(paths) == 1 or (not paths and re.match(rf"\W*{MARK} [-–—] ", words)):
        pointer = (
            r"\b(edit|modify|touch|change|commit|delete)(?: (?:it|them|th(?:is|ese|ose|at)(?: files?| folder"
            r"| directory)?)\b|(?= directly| manually| by hand|$))"
        )
        subject = re.search(rf"⟦{paths[0] if paths else 0}⟧(?: files)?", words)
        return re.sub(pointer, rf"\1 {subject[0]}", clause, count=1) if subject else clause
    return clause


def _bans(clause: str, things: Sequence[Thing], plain_only: bool) -> list[Check]:
    clause = reworded(clause, things)
    instead = None
    if opening := re.match(_BANS, clause):
        ban = Ban(clause[opening.end() :], things)
        instead = _chosen(ban.rest.strip(" ,"), things)
    elif swap := re.match(_SWAP, clause):
        instead = _chosen(f"use {swap['new']}", things)
        ban = _banned_for(instead, swap["old"] + (swap["purpose"] or ""), things)
        # "Use `cpID`, not `id`" and "`a.py`, not `b.py`" are about one place in the code.
        if not re.match(_USE, clause) and not (
            instead and instead.kind == "command" and re.fullmatch(rf"{MARK}(?: {MARK})?", swap["new"])
        ):
            return []
    else:
        return []
    return [_with_instead(it, instead) for it in ban.checks] if ban.is_plain or not plain_only else []


def _banned_for(instead: Thing | None, words: str, things: Sequence[Thing]) -> Ban:
    """What a program takes the place of is a program too, though we may not know it."""
    ban, word = Ban(words, things), re.fullmatch(r"([a-z][\w-]+)(?: here| please| any ?more)?", words)
    is_a_name = word and not re.fullmatch(
        r"it|that|this|them|\w+(?:ly|ing|ed|s)|now|yet|again|today|main|master", word[1]
    )
    if ban.checks or not (word and is_a_name and instead and instead.kind == "command"):
        return ban
    return Ban(f"⟦{len(things)}⟧", [*things, Thing("command", word[1])])


def _chosen(clause: str, things: Sequence[Thing]) -> Thing | None:
    found = re.match(
        rf"{_USE}(?:the )?(?:{MARK}|({names.LIBRARIES}|logg\w+|pathlib|fetch|unknown|const|python3)\b)", clause
    )
    return None if not found else things[int(found[1])] if found[1] else Thing("word", found[2])


def _chosen_beside(clauses: Sequence[str], at: int, things: Sequence[Thing]) -> Thing | None:
    """What the next clause says to use, or else the one before. In a long rule they may be about other things."""
    before = [it for it in clauses[max(at - 1, 0) : at] if " for " not in it or "pack" in it]
    beside = [*clauses[at + 1 : at + 2], *before] if len(clauses) < 6 else []
    return next((it for other in beside if not re.match(_SWAP, other) and (it := _chosen(other, things))), None)


def _with_instead(check: Check, instead: Thing | None) -> Check:
    if instead is None or "instead" in check.args or check.kind in ("run_before", "require_code"):
        return check
    is_command = instead.kind in ("command", "flag") or (instead.kind == "word" and check.kind == "forbid_command")
    if (check.kind == "forbid_code") == is_command or (check.kind != "forbid_code" and not is_command):
        return check
    text = (runnable(instead.text) if is_command else instead.text) or None
    return Check(check.kind, {**check.args, "instead": text}) if text and text != check.args.get("command") else check


def _implied(clause: str, things: Sequence[Thing]) -> Iterator[Check]:
    """ "Use pnpm" rules out its rivals, and "run pytest through uv run" rules out a bare pytest."""
    directs = re.search(
        r"\b(?:always|only|must|should|needs?|ha(?:s|ve) to|requires?|every|all|use|pass|add|run|go(?:es)?|sign)\b",
        clause,
    )
    request = re.sub(rf"^{_LEAD}(?<!⟦)", "", clause) if directs else ""
    if ways := [*read_ways(request, things), *read_whole_way(clause, things)]:
        yield from ways
    elif found := re.match(
        rf"(?:{_USE}|{_LEAD}(?=⟦\d+⟧ only)){MARK}(?: only| exclusively| (?:as (?:the|our) )?package manager)?", clause
    ):
        chosen = things[int(found[1])].text
        if says_no_more(clause[found.end() :], things):
            yield from forbidding(names.RIVALS.get(chosen, ()), instead=chosen)

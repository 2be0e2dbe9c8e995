"""Read rules about how the whole reply is written: its case, spelling, language, or being JSON."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.clauses import REPLY, Clause, followed_by, negated, preceded_by
from hardwon.checks.infer.stance import stance
from hardwon.checks.language import SCRIPTS
from hardwon.records.lessons import Check

_CASES = {
    "lower": r"lower[ -]?cased?|small letters",
    "upper": r"upper[ -]?case|capital(?= letter)|capitals|caps|capitali[sz](?:ed|ations?)",
}
_SOME_WORDS = r"\b(?:words?|phrases?|acronyms?|nouns?|first letters?|some|few)\b(?: [\w-]+){0,6} "
_ALL_WORDS = rf"\b(?:(?:all|every|\d\d\d\+?) (?:the )?(?:words?|letters?)|entire {REPLY})\b[\w ]*"
_FOR_SOME = r" (?:words?|for (?:the|\w+s)|at the|to start)\b"

_VARIETIES = {"british": r"(?:british|uk|u\.k\.|en-gb|queen's|king's)", "american": r"(?:american|us|u\.s\.|en-us)"}

_LANGUAGE = "|".join(SCRIPTS)
_SPEAKING = rf"\b(?:{REPLY}|respond|write|written|talk|speak|entirely|only|always)\b(?: \w+){{0,4}} |^"
_AFTER_LANGUAGE = r" ?[,.!;:(]| ?$| (?:only|and|please|from|about|with|to me|throughout)\b"
_AFTER_JSON = (
    r"(?: (?:format\w*|block|object|code block|output))*"
    r"(?: ?[,.!?;:(]| ?$| (?:only|and|please|with|from|not|instead|rather|so)\b)"
)


def _case(clause: Clause) -> Iterator[Check]:
    for case, other in (("lower", "upper"), ("upper", "lower")):
        for found in clause.find(rf"\b(?:all[ -])?(?:{_CASES[case]})(?: letters?| characters)?\b"):
            said = found[0].lower()
            whole = preceded_by(found, _ALL_WORDS)
            partial = not whole and (preceded_by(found, _SOME_WORDS) or followed_by(found, _FOR_SOME))
            if partial or not clause.covers_reply(found):
                continue
            wanted = stance(found)
            # "No caps" bans shouting. "No capital letters" bans them all.
            if wanted == "ban" and re.match("capital|lower|upper.*letter", said):
                yield Check("case", {"case": other})
            asked = whole or wanted == "require" or preceded_by(found, rf"\b(?:all|and|{REPLY}) |^|, ")
            # To capitalise a word is to give it a first capital.
            initials = said.startswith("capitali") and (not whole or "word" in whole[0].lower())
            if asked and wanted != "ban" and not initials and not negated(found):
                yield Check("case", {"case": case})


def _spelling(clause: Clause) -> Iterator[Check]:
    for variety, other in (("british", "american"), ("american", "british")):
        name = _VARIETIES[variety]
        wordings = (
            rf"\b(?:the )?{name}(?:[ -](?:english|spellings?|style spelling))+",
            rf"\b{variety}isms",
            rf"(?<=spell )(?:\w+ )?the {name} way",
            rf"\b{name}(?=,? (?:not|rather than|instead of) {_VARIETIES[other]} )",
        )
        for found in filter(clause.covers_reply, clause.find("|".join(wordings))):
            if stance(found) == "ban":
                yield Check("spelling", {"variety": other})
            elif not negated(found):
                yield Check("spelling", {"variety": variety})


def _language(clause: Clause) -> Iterator[Check]:
    for found in clause.find(rf"\b(?:in|using|use|speak) (?:only |the )*+(?P<name>{_LANGUAGE})\b(?: language)?"):
        language = found["name"].lower()
        exclusive = clause.in_task and clause.has(r"no other language|\bonly\b|\bentire|\bcompletely")
        asked = (exclusive or preceded_by(found, _SPEAKING)) and followed_by(found, _AFTER_LANGUAGE)
        alone = set(re.findall(rf"(?<!not )\b(?:{_LANGUAGE})\b", clause.nearby.lower())) == {language}
        if asked and alone and not negated(found) and clause.covers_reply(found, language):
            yield Check("language", {"language": language})


def _json(clause: Clause) -> Iterator[Check]:
    for found in clause.find(rf"\b(?:(?:valid|strict|raw|pure|single|one) )*json\b(?={_AFTER_JSON})"):
        about_reply = clause.has(rf"\b(?:{REPLY}|respond|return|format|wrap\w*|only|always)\b|^use json")
        partly = preceded_by(found, r"\b(?:includ|add|contain|example|about|pars|read)\w*(?: \w+){0,3} ")
        wanted = stance(found) == "require" or preceded_by(found, r"\b(?:return|output)(?: an?)? ")
        if about_reply and wanted and not partly and not negated(found) and clause.covers_reply(found):
            yield Check("json")


FORM_READERS = (_case, _spelling, _language, _json)

"""Read rules about the whole reply: case, spelling, language, JSON, how it starts and ends, how it is divided."""

import re
from collections.abc import Iterator

from hardwon.learning.checks.infer.bounds import AMOUNT, TRAILER, read_bounds
from hardwon.learning.checks.infer.clauses import QUOTE, REPLY, Clause, followed_by, negated, preceded_by
from hardwon.learning.checks.infer.stance import stance
from hardwon.learning.checks.language import SCRIPTS
from hardwon.records.lessons import Check

_LOWER = r"\b(?:all[ -])?(?:lower[ -]?cased?|small letters)(?: letters?| characters)?"
_UPPER = r"\b(?:all[ -])?(?:upper[ -]?case|capital(?= letter)|capitals|caps|capitali[sz](?:ed|ations?))(?: letters?| characters)?\b"
_SOME_WORDS = r"\b(?:words?|phrases?|acronyms?|nouns?|first letters?|some|few)\b(?: [\w-]+){0,6} "
_VARIETIES = {"british": r"british|uk|u\.k\.|en-gb|queen's|king's", "american": r"american|us|u\.s\.|en-us"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_EXACT = (
    r"(?:(?:the|this|these|following|exact(?:ly)?|a|just|only) )*+"
    r"(?:(?:phrase|words?|sentence|question|line|text|statement|sign-?off|greeting)(?: of)?)?:? ?"
)
_OBJECT = r"(?: (?:it|off|out|(?:your|the|each|every|all|my|an?|any)(?: of)?(?: your)?(?: entire| whole)? [a-z]+|replies|answers|responses|messages))*"


def read_form(clause: Clause) -> Iterator[Check]:
    for reader in (
        _case,
        _spelling,
        _language,
        _json,
        _edges,
        _closing_question,
        _paragraph_start,
        _markers,
        _sections,
        _parts,
    ):
        yield from reader(clause)


def _case(clause: Clause) -> Iterator[Check]:
    for case, other, pattern in (("lower", "upper", _LOWER), ("upper", "lower", _UPPER)):
        for found in clause.find(pattern):
            some = preceded_by(found, _SOME_WORDS) or followed_by(
                found, r" (?:words?|for (?:the|\w+s)|at the|to start)\b"
            )
            whole = preceded_by(
                found, rf"\b(?:(?:all|every|\d\d\d\+?) (?:the )?(?:words?|letters?)|entire {REPLY})\b[\w ]*"
            )
            if (some and not whole) or not clause.covers_reply(found):
                continue
            if stance(found) == "ban":
                # "No caps" bans shouting. "No capital letters" bans them all.
                if not found[0].lower().startswith("all") and re.search("letter|capital|lower", found[0], re.I):
                    yield Check("case", {"case": other})
            elif not negated(found) and (
                whole or stance(found) == "require" or preceded_by(found, rf"\b(?:all|and|{REPLY}) |^|, ")
            ):
                # To capitalise every word is to give it a first capital.
                if not found[0].lower().startswith("capitali") or (whole and "word" not in whole[0].lower()):
                    yield Check("case", {"case": case})


def _spelling(clause: Clause) -> Iterator[Check]:
    for variety, other in (("british", "american"), ("american", "british")):
        name = rf"(?:{_VARIETIES[variety]})"
        pattern = rf"\b(?:the )?{name}(?:[ -](?:english|spellings?|style spelling))+|\b{variety}isms|(?<=spell )(?:\w+ )?the {name} way"
        for found in clause.find(rf"{pattern}|\b{name}(?=,? (?:not|rather than|instead of) (?:{_VARIETIES[other]}) )"):
            if not clause.covers_reply(found):
                continue
            if stance(found) == "ban":
                yield Check("spelling", {"variety": other})
            elif not negated(found):
                yield Check("spelling", {"variety": variety})


def _language(clause: Clause) -> Iterator[Check]:
    names = "|".join(SCRIPTS)
    if len(set(re.findall(rf"(?<!not )\b(?:{names})\b", clause.nearby.lower()))) > 1:
        return
    for found in clause.find(rf"\b(?:in|using|use|speak) (?:only |the )*+(?P<name>{names})\b(?: language)?"):
        language = found["name"].casefold()
        about_reply = preceded_by(
            found, rf"\b(?:{REPLY}|respond|write|written|talk|speak|entirely|only|always)\b(?: \w+){{0,4}} |^"
        )
        exclusive = clause.has(r"no other language|\bonly\b|\bentire|\bcompletely")
        closed = followed_by(found, r" ?[,.!;:(]| ?$| (?:only|and|please|from|about|with|to me|throughout)\b")
        if (
            (about_reply or (clause.in_task and exclusive))
            and closed
            and not negated(found)
            and clause.covers_reply(found, language)
        ):
            yield Check("language", {"language": language})


def _json(clause: Clause) -> Iterator[Check]:
    for found in clause.find(r"\b(?:(?:valid|strict|raw|pure|single|one) )*json\b"):
        closed = followed_by(
            found,
            r"(?: (?:format\w*|block|object|code block|output))*(?: ?[,.!?;:(]| ?$| (?:only|and|please|with|from|not|instead|rather|so)\b)",
        )
        about_reply = clause.has(rf"\b(?:{REPLY}|respond|return|format|wrap\w*|only|always)\b|^use json")
        partly = preceded_by(found, r"\b(?:includ|add|contain|example|about|pars|read)\w*(?: \w+){0,3} ")
        wanted = stance(found) == "require" or preceded_by(found, r"\b(?:return|output)(?: an?)? ")
        if closed and about_reply and wanted and not partly and not negated(found) and clause.covers_reply(found):
            yield Check("json")


def _edges(clause: Clause) -> Iterator[Check]:
    texts = rf"(?P<texts>{QUOTE}(?:(?:,? or |, ){QUOTE})*|(?<=: )[^:]{{1,120}}$)"
    edges = {
        "starts_with": rf"\b(?:start|begin|beginn|open)(?:s|ing)?{_OBJECT} (?:with|by saying):? {_EXACT}{texts}",
        "ends_with": rf"(?:\b(?:end|finish|clos(?:e|ing)|conclude|sign)(?:e?s|ing)?{_OBJECT} (?:with|by saying|as):? "
        r"|\b(?:(?:last|final) (?:sentence|line|words?)|very end)(?: of \w+ (?:entire )?\w+)? (?:should|must) "
        rf"(?:be|read)(?: exactly)?(?: like)?:? ){_EXACT}{texts}",
    }
    for kind, pattern in edges.items():
        for found in clause.find(pattern):
            of_a_part = (
                r"\b(?:paragraph|sentence|section|line|bullet|point|postscript|name|word|item|title|part|hashtag)s?\b"
            )
            subject = preceded_by(found, rf"{of_a_part}(?: (?!and )\w+){{0,7}},? ")
            named = re.search(of_a_part, found[0].lower().partition(" with")[0]) and not re.match(
                "last|final", found[0], re.I
            )
            if subject or named or not clause.covers_reply(found):
                continue
            options = [clause.unquote(text).strip() for text in re.findall(QUOTE, found["texts"]) or [found["texts"]]]
            if any(re.search(r"[\[<{]|\bX\b|\.\.\.|…", text) for text in options):
                continue
            if negated(found):
                yield from (Check(f"never_{kind}", {"text": text}) for text in options)
            elif re.match(r"\w+ing with", found[0]):
                # "Names starting with 'A'" describes something other than the reply.
                continue
            elif len(options) == 1 and not followed_by(
                found, r",? (?:and|then|followed|plus|or)\b(?! no| nothing| do)"
            ):
                # A name usually follows a sign-off, so it need not be the last thing.
                signs = found[0].lower().startswith("sign")
                yield (
                    Check("phrase", {"text": options[0].rstrip(",."), "min": 1})
                    if signs
                    else Check(kind, {"text": options[0]})
                )


def _closing_question(clause: Clause) -> Iterator[Check]:
    for found in clause.find(
        rf"\b(?:end|finish|close|closing)(?:ing)?{_OBJECT} with (?:an? )?(?:follow-up )?questions?(?= ?[,.!]| ?$)"
    ):
        if stance(found) == "ban" and clause.covers_reply(found, "follow-up|question"):
            yield Check("no_closing_question")


def _paragraph_start(clause: Clause) -> Iterator[Check]:
    which = clause.has(
        rf"\b(?:(?P<ordinal>{'|'.join(_ORDINALS)})|(?P<nth>[1-9])(?:st|nd|rd|th)) paragraph|paragraph #?(?P<n>[1-9])\b"
    )
    word = clause.has(
        rf"\b(?:start|begin)\w*(?: \w+){{0,3}} with (?:(?:the )?word:? (?P<bare>\w+)|(?:the )?(?:word:? )?(?P<quoted>{QUOTE}))"
        rf"|first word(?: \w+){{0,5}} be (?:the word )?(?P<be>{QUOTE})"
    )
    if which and word and not negated(word):
        number = (
            _ORDINALS.index(which["ordinal"].casefold()) + 1 if which["ordinal"] else int(which["nth"] or which["n"])
        )
        text = clause.unquote(word["bare"] or word["quoted"] or word["be"]).rstrip(".,")
        yield Check("starts_with", {"text": text, "paragraph": number})


def _markers(clause: Clause) -> Iterator[Check]:
    spelt_out = clause.unquote(clause.text)
    postscript = clause.has(r"\bpost ?script\b|\ba p\.(?:p\.)?s\b")
    if postscript and not negated(postscript) and clause.covers_reply(postscript, r"post ?scripts?|p|starting"):
        if marker := re.search(r"\bP\.(?:P\.)*S\b", spelt_out + clause.nearby, re.I):
            yield Check("postscript", {"marker": f"{marker[0].upper()}."})
    title = clause.has(r"double angular brackets|double angle brackets|<<[^<>]+>>")
    if title and not negated(title) and re.search("title", clause.nearby, re.I):
        if clause.covers_reply(title, r"(?:sub)?titles?|names?"):
            yield Check("titles", {"min": 1})
    for found in clause.find(r"\bdouble quot(?:es?|ations?)\b|\bquotation marks\b"):
        whole = clause.has(
            rf"\b(?:entire|whole|everything)\b|\b(?:wrap|put|enclose|surround|around) (?:your|the|all|every) {REPLY}"
        )
        wrapped = clause.has(r"\b(?:wrap|put|enclos|surround|around|inside|within)")
        if (whole or clause.has(rf"(?:^be|\b{REPLY} \w+ be) (?:wrapped|enclosed)")) and wrapped and not negated(found):
            if clause.covers_reply(found):
                yield Check("quoted")


def _sections(clause: Clause) -> Iterator[Check]:
    marker = re.search(r"\b([A-Z][A-Za-z]+) (?:X\b|1\b.{1,30}\b\1 2\b)", clause.unquote(clause.text))
    if (
        not marker
        or not clause.covers_reply(marker, "(?:each )?sections?")
        or not clause.has(r"\b(?:mark|start|begin|noted?|label|sections?)")
        or "***" in clause.nearby.replace("******", "")
    ):
        return
    count = re.search(rf"{AMOUNT}[ -](?:sections?|paragraphs|parts|{marker[1]}s?)\b{TRAILER}", clause.nearby, re.I)
    bounds = read_bounds(count, bare="at least") if count else None
    if bounds and "min" in bounds:
        yield Check("sections", {"marker": marker[1], "min": bounds["min"]})


def _parts(clause: Clause) -> Iterator[Check]:
    template = len(re.findall(r"^ ?\*{3} ?$", clause.nearby, re.M))
    if (
        template
        and clause.in_task
        and clause.has(r"\bformat\b.*:$")
        and not re.search(r"\.{3}|…|\betc|example", clause.nearby)
    ):
        yield Check("parts", {"separator": "***", "min": template + 1, "max": template + 1})
    divides = clause.has(r"separat|divid|between|split")
    if not divides or negated(divides) or not clause.covers_reply(divides, "parts?|sections?|asterisks?"):
        return
    spelt_out = clause.unquote(clause.text)
    if re.search(r"\*{6}|\b(?:6|six) asterisk", spelt_out, re.I):
        if not re.search(
            r"\b(?:three|four|five|[345]) (?:different )?(?:responses|versions|answers)", clause.nearby, re.I
        ):
            yield Check("parts", {"separator": "******", "min": 2, "max": 2})
    elif re.search(r"\*{3}|\b(?:3|three) asterisk|markdown divider", spelt_out, re.I):
        count = re.search(
            rf"{AMOUNT}[ -](?:\w+ )?(?:paragraphs?|sections?|parts?|stanzas?|steps)\b{TRAILER}", clause.nearby, re.I
        )
        if count and (bounds := read_bounds(count, bare="exactly")):
            yield Check("parts", {"separator": "***", **bounds})

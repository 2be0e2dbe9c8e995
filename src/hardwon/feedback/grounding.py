"""Hold the rules that a model claims to have read against what the user wrote.

A claim is dropped unless its quote is in the message and its wording is about that passage. The model's wording is
kept only when it adds nothing, leaves nothing out and negates the same words. Otherwise the user's sentence
is the rule.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from pydantic import BaseModel, ConfigDict

from hardwon.english.contexts import context_of
from hardwon.english.ends import end_of
from hardwon.english.lexicon import NEGATIONS
from hardwon.english.words import stem
from hardwon.feedback.clauses import clauses_of, sentence_around, standing_alone
from hardwon.records.lessons import Rule, StatedFact

DOMAINS = ("formatting", "language", "tone", "code", "structure")
MAX_PASSAGE = 600

Span = tuple[int, int]
Term = tuple[str, bool]
"""A word's stem, and whether it is negated."""

_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_TOKEN = re.compile(r"\b(?:instead of|rather than|from now on|going forward)\b|\w+(?:'\w+)?|[^\w\s'\"]")
_NEGATION = re.compile(rf"{NEGATIONS}|quit|cannot|\w+n't|instead of|rather than")
_CLAUSE_BREAKS = frozenset([*".;:!?", "but", "instead"])
_JOINS = frozenset([",", "-", "—", "–", "and"])
_OPENERS = frozenset(["always", "please", "just", "use", "write", "keep", "give", "put", "make", "send", "say", "add"])
_FILLERS = frozenset(
    ["a", "an", "the", "please", "always", "just", "do", "use", "using", "from now on", "going forward"]
)
_ENDS_SOME_DAY = re.compile(
    r"\b(?:until|till|through|today|tonight|tomorrow"
    r"|(?:this|next|rest of the|for) (?:\w+ ){0,2}(?:day|week|month|year)s?)\b",
    re.IGNORECASE,
)


class Claim(BaseModel):
    # An answer that names a lesson to replace, or anything else that was not asked for, is refused whole.
    model_config = ConfigDict(extra="forbid")

    # The quote comes first so that a model finds the words before it rewords them.
    quote: str
    avoid: str | None
    instead: str | None
    when: str | None
    domain: str
    standing: bool
    until: date | None
    lasts: bool = True
    claims_a_right: bool = False


def ground(claims: Sequence[Claim], message: str, *, now: datetime) -> tuple[Rule, ...]:
    """The rules that the message supports, in its order."""
    located = [(span, claim) for claim in claims if (span := _passage(claim.quote, message))]
    supported = [(span, claim) for span, claim in located if _is_about(claim, message[slice(*span)])]
    rules: dict[str, Rule] = {}
    for span, group in _by_passage(supported):
        words = message[slice(*span)].strip()
        faithful = _is_faithful(group, words)
        for claim in group:
            text = _wording(claim) if faithful else " ".join(words.split())
            rule = Rule(
                text=text,
                words=words,
                domain=_domain(claim.domain, words),
                standing=claim.standing,
                context=context_of(text),
                # Models are poor at calendars, so a date that code can work out comes first.
                until=end_of(text, now) or _end(claim.until, text, now),
                lasting=claim.lasts,
                demand=claim.claims_a_right,
            )
            rules.setdefault(text.casefold(), rule)
    return tuple(rules.values())


def ground_facts(quotes: Sequence[str], message: str, *, now: datetime) -> tuple[StatedFact, ...]:
    """Each as the whole clauses that hold it, since "a dentist" can be cut from "I am not a dentist"."""
    facts: dict[str, StatedFact] = {}
    clauses = clauses_of(message) if quotes else []
    for start, end in filter(None, (_find(quote, message) for quote in quotes)):
        holding = [clause for clause in clauses if clause.start < end and start < clause.end]
        text = standing_alone(message[holding[0].start : holding[-1].end])
        facts[text] = StatedFact(text, message[slice(*sentence_around(message, start, end))], end_of(text, now))
    return tuple(facts.values())


def _find(quote: str, message: str) -> Span | None:
    pieces = quote.translate(_PLAIN_QUOTES).strip(" \n\"'.!?,…").split()
    if not pieces or len(quote) > MAX_PASSAGE:
        return None
    pattern = r"(?<![a-z0-9])" + r"\s+".join(map(re.escape, pieces)) + r"(?![a-z0-9])"
    found = re.search(pattern, message.translate(_PLAIN_QUOTES), re.IGNORECASE)
    return found.span() if found else None


def _passage(quote: str, message: str) -> Span | None:
    """The whole sentences around a quote, since "use emoji" can be cut from "never use emoji"."""
    if not (found := _find(quote, message)):
        return None
    start, end = sentence_around(message, *found)
    return (start, end) if end - start <= MAX_PASSAGE else None


def _by_passage(located: Sequence[tuple[Span, Claim]]) -> list[tuple[Span, list[Claim]]]:
    groups: list[tuple[Span, list[Claim]]] = []
    for (start, end), claim in sorted(located, key=lambda pair: pair[0]):
        claims: list[Claim] = []
        if groups and start < groups[-1][0][1]:
            (start, earlier_end), claims = groups.pop()
            end = max(end, earlier_end)
        groups.append(((start, end), [*claims, claim]))
    return groups


def _is_about(claim: Claim, words: str) -> bool:
    said = {word for word, _ in _terms(words)}
    for field in (claim.avoid, claim.instead):
        claimed = [word for word, _ in _terms(field or "")]
        # Scripts without spaces give one long word, so a part of it counts.
        shared = sum(word in said or (not word.isascii() and word in words) for word in claimed)
        if claimed and 2 * shared >= len(claimed):
            return True
    return False


def _is_faithful(claims: Sequence[Claim], words: str) -> bool:
    said = _terms(words)
    covered: set[str] = set()
    for claim in claims:
        # "Avoid: no emoji" would read as a double negative.
        if any(negated for _, negated in _terms(claim.avoid or "")):
            return False
        avoided = [(word, True) for word, _ in _terms(claim.avoid or "")]
        wanted = _terms(claim.instead or "")
        condition = [word for word, _ in _terms(claim.when or "")]
        if not (_in_order(avoided, said) and _in_order(wanted, said)):
            return False
        if condition and _plain(claim.when or "").casefold() not in words.casefold():
            return False
        covered.update(condition, (word for word, _ in avoided + wanted))
    return covered >= {word for word, _ in said}


def _terms(text: str) -> list[Term]:
    tokens = _TOKEN.findall(text.translate(_PLAIN_QUOTES).casefold())
    terms: list[Term] = []
    negated = False
    for token, following in zip(tokens, [*tokens, ""][1:], strict=True):
        if _NEGATION.fullmatch(token):
            # In "no, always ..." the first word only disagrees.
            negated = following != ","
        elif token in _CLAUSE_BREAKS or (token in _JOINS and following in _OPENERS):
            negated = False
        elif token not in _FILLERS and token not in _JOINS:
            terms.append((stem(token), negated))
    return terms


def _in_order(part: Sequence[Term], whole: Sequence[Term]) -> bool:
    remaining = iter(whole)
    return all(term in remaining for term in part)


def _wording(claim: Claim) -> str:
    avoid, instead, when = (_plain(field or "") for field in (claim.avoid, claim.instead, claim.when))
    text = "; ".join(filter(None, [avoid and f"avoid {avoid}", instead]))
    text = f"{when}, {text}" if when else text
    return f"{text[0].upper()}{text[1:]}."


def _plain(field: str) -> str:
    return " ".join(field.split()).rstrip(".,;")


def _domain(claimed: str, words: str) -> str:
    domain = claimed.strip().casefold()
    return domain if domain in DOMAINS or (stem(domain) in dict(_terms(words)) and domain.isalpha()) else "general"


def _end(last_day: date | None, words: str, now: datetime) -> datetime | None:
    """An invented or past date would silently end a true rule, so it counts only when the user spoke of an end."""
    if last_day is None or not now.date() <= last_day < date.max or not _ENDS_SOME_DAY.search(words):
        return None
    return datetime.combine(last_day + timedelta(days=1), time(), now.tzinfo)

"""Read a rule as claims: what it asks for or forbids, with which values, under which conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hardwon.learning.relations.clauses import Clause, Term, read_clauses
from hardwon.learning.relations.naming import plain_naming
from hardwon.learning.relations.tokens import NOUNS, read_tokens
from hardwon.learning.relations.vocabulary import Token, vocabulary
from hardwon.learning.relations.words import proper_names, stem, wording

LENGTHS = frozenset({"words", "sentences", "characters", "lines"})
_MOST_CLAUSES = 12
_TIMES = frozenset({"duration", "o'clock", "daytime", "weekday"})
_TIMING = frozenset({"before", "after"})
_OPPOSITE_BOUND = {"under": "over", "over": "under"}


@dataclass(frozen=True, slots=True)
class Claim:
    wanted: bool
    action: str
    """Its verb; "use" when it has none."""
    verb: str
    """A plain verb such as "show", or ""; other verbs are terms."""
    terms: Mapping[str, str]
    """What it speaks of, each with the preposition that leads to it, or ""."""
    settings: Mapping[str, str]
    """For each kind of value that it settles, the term that is the value."""
    conditions: frozenset[str]
    """The terms that say when it applies."""
    bound: str
    """Whether its quantity is a ceiling ("under"), a floor ("over") or neither."""
    marks: frozenset[str]
    alternative: bool
    """It is the rejected side of "this, not that"."""
    partial: bool
    """It may be narrower than its terms say."""
    names: frozenset[str]
    """The words of its rule that are written as proper names."""


@dataclass(frozen=True, slots=True)
class Statement:
    claims: tuple[Claim, ...]
    marks: frozenset[str]
    remarks: frozenset[str]
    """The terms of its reasons and asides."""
    wording: tuple[str, ...]


@lru_cache(maxsize=2_048)
def read_statement(text: str, context: str | None) -> Statement:
    """The lesson's context counts as a condition, unless the text already says it."""
    words = wording(text)
    said = set(map(stem, wording(context or ""))) <= set(map(stem, words))
    context = None if said else f"[{' '.join(map(stem, wording(context or '')))}]"
    tokens = read_tokens(text)
    clauses, remarks = read_clauses(tokens)
    clauses = [] if len(clauses) > _MOST_CLAUSES else clauses
    names = proper_names(text)
    claims = tuple(claim for clause in plain_naming(clauses) if (claim := _claim(clause, context, names)).terms)
    marks = {token.role for token in tokens} | {"excepts" for token in tokens[:1] if token.name == "unless"}
    return Statement(claims, frozenset(marks), remarks, words)


def _claim(clause: Clause, context: str | None, proper: frozenset[str]) -> Claim:
    verb = clause.verb or Token("verb", "", "light")
    terms = list(_with_slot(clause, verb))
    wanted = clause.negations % 2 == (verb.name == "remove")
    numbers = [term for term in terms if term.token.role == "number"]
    bound = "/".join(filter(None, (term.token.bound or term.link * (term.link in _TIMING) for term in numbers)))
    limits_output = all(term.token.kind in LENGTHS and not term.conditional for term in numbers)
    if bound in _OPPOSITE_BOUND and not wanted and limits_output:
        wanted, bound = True, _OPPOSITE_BOUND[bound]  # "Never over 100 words" is "under 100 words".
    values = [term.token for term in terms if _settles(term, clause, verb)]
    kinds = [value.kind for value in values]
    values = [value for value in values if kinds.count(value.kind) == 1]
    implied = [vocabulary().implied[value.name] for value in values if value.name in vocabulary().implied]
    names = {
        term: _name(term, values) for term in terms if term.token.role != "output" or (term.qualifies and term.link)
    }
    links = {name: term.link for term, name in names.items()}
    links |= {value.name: "" for value in implied}
    if verb.kind not in {"light", "plain"}:
        links.setdefault(verb.name, "verb")
    conditions = {name for term, name in names.items() if term.conditional and term.token not in values}
    if context:
        conditions.add(context)
        links[context] = "for"
    return Claim(
        wanted=wanted,
        action=verb.name or "use",
        verb=verb.name if verb.kind == "plain" else "write" * any(term.token.role == "output" for term in clause.head),
        terms=links,
        settings={value.kind: value.name for value in (*implied, *values)},
        conditions=frozenset(conditions),
        bound=bound,
        marks=frozenset(clause.marks),
        alternative=clause.alternative,
        partial=clause.partial,
        names=proper,
    )


def _name(term: Term, values: Sequence[Token]) -> str:
    """ "Remote" and "online" are one way to meet, but "remote staff" are not "online staff"."""
    token = term.token
    describes = token.role == "value" and token not in values and vocabulary().kind(token.kind).adjective
    return token.said if describes and (term.qualifies or term.conditional) else token.name


def _with_slot(clause: Clause, verb: Token) -> Iterator[Term]:
    """Make a value of whatever fills a place that holds just one thing: a name, a prefix, "my budget is ..."."""
    kind, filling = _slot(clause, verb)
    yield from (term for term in clause.terms if term not in filling)
    if filling:
        yield Term(Token("slot", " ".join(term.token.name for term in filling), kind), "as")


def _slot(clause: Clause, verb: Token) -> tuple[str, list[Term]]:
    known = vocabulary()
    nouns = [term for term in clause.terms if term.token.role in NOUNS and not term.conditional]
    if verb.name == "call" and clause.about_me:
        name = [term for term in nouns if not term.link]
        return "my name", [] if any(term.token.name in known.lists["not_names"] for term in name) else name
    quoted = [term for term in nouns if term.token.role == "literal"]
    if verb.name in known.lists["wording"] and len(quoted) == 1:
        return f"{verb.name} as", quoted
    if verb.name in {"sign", "greet"}:
        return f"{verb.name} as", [term for term in nouns if term.link in {"as", "with"}]
    literals = [term for term in clause.terms if term.token.role == "literal"]
    if len(literals) == 1 and (edge := {verb.name, *(term.token.name for term in nouns)} & {"start", "end"}):
        return "/".join(sorted(edge)), literals
    if single := {term.token.name for term in nouns if not term.predicate} & known.lists["single"]:
        is_own = clause.about_me or "default" in single
        return "is", [term for term in nouns if term.predicate and not term.link and is_own]
    return "", []


def _settles(term: Term, clause: Clause, verb: Token) -> bool:
    """Whether a value is what the rule asks for ("reply in French") rather than part of its subject ("French wine")."""
    token = term.token
    if term.link == "for" and verb.name in {"schedule", "plan"} and not term.qualifies and token.kind in _TIMES:
        return True
    if token.role == "number":
        return bool(token.bound) or not (
            term.conditional or (term.qualifies and not term.link and verb.kind == "selecting")
        )
    if token.role != "value" or term.conditional:
        return token.role == "slot"
    kind, lists = vocabulary().kind(token.kind), vocabulary().lists
    others = [other for other in clause.terms if other is not term and other.token.role != "output"]
    others = [other for other in others if other.token.name not in kind.words]
    objects = [other for other in others if not other.link]
    picks = verb.kind == "light" or (verb.name in lists["picking"] and not (clause.told and verb.kind == "selecting"))
    picks = picks or (verb.kind == "plain" and verb.name != "like" and kind.style)
    if token.name in kind.linked and term.link not in {"in", "as"}:
        return False
    if term.qualifies and term.qualifies not in kind.words:
        # "Send evening reports as PDF" settles the format, for some of the reports.
        picks = picks and (kind.style or not any(other.link and other.token.role == "value" for other in others))
        picks = picks or any(other.token.kind == "position" for other in objects)
        sets_manner = term.link in {"in", "with", "as"} and not objects
        return kind.adjective and (term.qualifies in lists["attributes"] or (picks and (sets_manner or not term.link)))
    if (kind.adjective and not kind.selects) or token.kind == "frequency":
        return True
    if not term.link:
        is_subject = not term.predicate and any(other.predicate for other in others)
        return picks and not is_subject and not (kind.selects and verb.name == "include")
    if verb.kind == "selecting" or verb.name in {"like", "remove"}:
        return picks
    if kind.selects and term.link in {"in", "on", "at"}:
        has_value = any(other.token.role == "value" and not other.qualifies for other in objects)
        uses = bool(objects) and (verb.said == "use" or verb.name == "include")
        return not (has_value or uses or (clause.told and not kind.style and verb.kind != "choosing"))
    return True

"""Split a rule's tokens into clauses, and give each what it shares with its neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from hardwon.learning.relations.tokens import NOTHING, NOUNS
from hardwon.learning.relations.vocabulary import Token, vocabulary

_MARKS = frozenset({"revises", "stops", "replaces", "excepts", "adds", "permits", "only"})
_CONTENT = frozenset({"word", "literal", "value", "number", "output", "verb"})
_QUALIFIED = NOUNS | {"value"}
_INSTRUCTING = frozenset({"verb", "negator", "value", "condition"})
_JOINTS = frozenset({"stop", "break", "comma", "joiner", "contrast", "reason"})
_COPULAS = frozenset({"is", "are", "be", "am", "should", "must"})
_PRONOUNS = frozenset({"i", "you", "we", "they", "it"})
_MODALS = frozenset({"should", "must", "need to", "have to", "has to", "will"})


@dataclass(frozen=True, slots=True)
class Term:
    token: Token
    link: str = ""
    conditional: bool = False
    predicate: bool = False
    """It follows "is" or the like."""
    qualifies: str = ""
    """The noun that it stands before."""


@dataclass(slots=True)
class Clause:
    verb: Token | None = None
    terms: list[Term] = field(default_factory=list)
    negations: int = 0
    marks: set[str] = field(default_factory=set)
    about_me: bool = False
    told: bool = False
    """It starts with "I": a fact about the user more than an order."""
    alternative: bool = False
    complete: bool = False
    """It is more than a further item in a list."""
    partial: bool = False
    """It may lack the noun that ends its list, like "spicy" in "no spicy or greasy breakfasts"."""

    @property
    def head(self) -> list[Term]:
        return [term for term in self.terms if not term.link]

    @property
    def tail(self) -> list[Term]:
        return [term for term in self.terms if term.link]


def read_clauses(tokens: Sequence[Token]) -> tuple[list[Clause], frozenset[str]]:
    """The clauses that give an instruction, and the terms of those that only explain or complain."""
    builder = _Builder()
    remarks: set[str] = set()
    remarking = False
    for joint, piece in _pieces(tokens):
        goes_on = joint in {"joiner", "comma"} and not any(token.role in _INSTRUCTING for token in piece)
        remarking = joint == "reason" or (remarking and goes_on) or _is_remark(piece, bool(builder.clauses))
        if remarking:
            remarks.update(token.name for token in piece if token.role in _CONTENT)
        else:
            builder.add(joint, piece)
    return builder.finish(), frozenset(remarks)


def _pieces(tokens: Sequence[Token]) -> Iterator[tuple[str, list[Token]]]:
    joint, piece = "stop", list[Token]()
    for token in [*tokens, NOTHING]:
        if token.role not in _JOINTS:
            piece.append(token)
        elif piece:
            yield joint, piece
            joint, piece = token.role, []
        elif joint != "stop" or token.role == "contrast":
            joint = token.role


def _is_remark(piece: Sequence[Token], follows_a_claim: bool) -> bool:
    """ "They are hard to read" explains, and "you did not cite it" complains: neither says what to do."""
    if any(token.name in _MODALS or token.role in {"permits", "condition"} for token in piece):
        return False
    opener = piece[0].name
    return opener in {"you", "whi"} or (follows_a_claim and opener in {"it", "they", "that", "this", "which"})


class _Builder:
    def __init__(self) -> None:
        self.clauses: list[Clause] = []
        self._listed: list[Clause] = []
        """The clauses that a further item would join."""
        self._conditions: list[Term] = []
        self._negated = False

    def add(self, joint: str, piece: Sequence[Token]) -> None:
        clause = _read_clause(piece)
        if joint in {"stop", "break"}:
            self._listed = []
        if joint == "comma" and piece[0].name == "not" and not clause.verb and not clause.marks and clause.terms:
            joint, clause.negations, clause.complete = "contrast", 0, False
        if not clause.terms and not (clause.verb and clause.verb.kind in {"choosing", "selecting"}):
            self._add_fragment(clause, piece)
        elif not clause.head and not clause.verb and not clause.negations and self._is_condition(joint, clause):
            self._add_condition(clause)
        else:
            self._add_clause(joint, clause)

    def finish(self) -> list[Clause]:
        if self._conditions and not self.clauses:
            return [Clause(terms=[replace(t, conditional=t.token.role != "value") for t in self._conditions])]
        if self._negated and self.clauses:
            self.clauses[-1].negations = 1  # "Bullet points? Never."
        for clause in self.clauses:
            clause.terms += self._conditions
        return self.clauses

    def _add_fragment(self, clause: Clause, piece: Sequence[Token]) -> None:
        interjects = not self.clauses and (len(piece) == 1 or "stops" in clause.marks) and piece[0].name != "never"
        self._negated = self._negated or (clause.negations == 1 and not interjects)

    def _is_condition(self, joint: str, clause: Clause) -> bool:
        return joint != "contrast" and (not self._listed or (joint == "comma" and clause.terms[0].conditional))

    def _add_condition(self, clause: Clause) -> None:
        self._conditions += [replace(term, conditional=True) for term in clause.terms]

    def _add_clause(self, joint: str, clause: Clause) -> None:
        clause.negations += self._negated and not clause.negations
        self._negated = False
        if joint == "contrast":
            clause.alternative = True
            clause.negations += 1
        if self._listed and (joint == "contrast" or not clause.complete):
            self._continue_list(clause)
        else:
            self._listed = []
        self._listed.append(clause)
        self.clauses.append(clause)

    def _continue_list(self, clause: Clause) -> None:
        """Fill in what "and", "or" and "rather than" leave unsaid."""
        last = self._listed[-1]
        clause.negations += last.negations
        clause.alternative |= last.alternative
        clause.marks |= last.marks
        clause.about_me |= last.about_me
        clause.told |= last.told
        if clause.verb is None:
            clause.verb = last.verb
            if not clause.head:
                clause.terms += last.head
            elif last.tail and not clause.tail:
                clause.terms = _in_place_of_its_like(clause.terms, last)
        elif clause.alternative and not clause.terms:
            clause.terms += last.head or last.tail  # "Delete them instead of archiving them".
        if clause.terms and clause.terms[0].qualifies and not clause.alternative:
            for earlier in self._listed:
                earlier.partial = bool(earlier.terms) and _may_describe(earlier.terms[-1].token)
        if clause.tail and not last.tail:
            for earlier in self._listed:
                earlier.terms += [] if earlier.tail else clause.tail


def _may_describe(token: Token) -> bool:
    return vocabulary().kind(token.kind).adjective if token.role == "value" else not token.said


def _in_place_of_its_like(terms: Sequence[Term], last: Clause) -> list[Term]:
    """Repeat a clause, with these terms in place of its value of the same kind, or else of its last phrase."""
    kinds = {term.token.kind for term in terms if term.token.role == "value"}
    like = [term for term in last.terms if term.token.kind in kinds]
    like = like or [term for term in last.terms if term.link == last.terms[-1].link]
    kept = [term for term in last.terms if term not in like]
    return kept + [replace(term, link=like[0].link, conditional=like[0].conditional) for term in terms]


def _read_clause(piece: Sequence[Token]) -> Clause:
    clause = Clause(told=piece[0].name == "i")
    place = Term(NOTHING)
    for before, token, after in zip([NOTHING, *piece], piece, [*piece[1:], NOTHING], strict=False):
        if _ends_opening_phrase(clause, place, before, token):
            clause.terms = [replace(term, conditional=True) for term in clause.terms]
            place = Term(NOTHING)
        if token.role == "verb" and not place.link and _takes_verb(clause, token):
            clause.verb = token if token.kind != "light" or not clause.verb else clause.verb
            clause.marks |= {token.said} & {"prefer", "keep", "make"}
            clause.complete = True
        elif token.name in {"off", "out"} and clause.verb and clause.verb.said in {"leave", "keep", "turn", "take"}:
            switches = clause.verb.said == "turn" or (token.name == "off" and _switches_on(clause, after))
            clause.verb = Token("verb", "enable", "selecting") if switches else clause.verb
            clause.verb = Token("verb", "use", "light", "take") if clause.verb.said == "take" else clause.verb
            clause.negations += 1
            place = Term(NOTHING, "in")
        elif token.name == "on" and _switches_on(clause, after):
            clause.verb = Token("verb", "enable", "selecting")
        elif (token.role in _CONTENT and token.kind != "light") or (token.role == "negator" and place.conditional):
            term = Token("word", token.said) if token.role == "verb" else token
            clause.terms.append(replace(place, token=term, qualifies=after.name if after.role in _QUALIFIED else ""))
        else:
            place = _after_function_word(clause, place, before, token)
    return clause


def _switches_on(clause: Clause, after: Token) -> bool:
    """As in "keep alerts on at night", where no noun follows the particle."""
    keeps = clause.verb is not None and clause.verb.said in {"leave", "keep", "turn"}
    return keeps and bool(clause.terms) and after.role in {"link", "condition", "stop"}


def _ends_opening_phrase(clause: Clause, place: Term, before: Token, token: Token) -> bool:
    """In "for emails use bullets", the verb ends the condition."""
    if not place.link or clause.verb or clause.head or clause.negations or not clause.terms:
        return False
    starts = token.role in {"verb", "negator"} or token.name in {"always", "please"} or token.kind == "plain"
    return starts and (before.role in _CONTENT or before.name == "do") and before.name not in _PRONOUNS


def _takes_verb(clause: Clause, token: Token) -> bool:
    if token.kind == "light":
        return True
    return (clause.verb is None or clause.verb.kind == "light" or clause.verb.name == "like") and not (
        clause.verb and clause.terms
    )


def _after_function_word(clause: Clause, place: Term, before: Token, token: Token) -> Term:
    """Note what a function word says of its clause, and return the place of the terms that follow it."""
    if token.role in {"link", "condition"}:
        if token.name == "from" and clause.verb and clause.verb.name == "remove":
            return replace(place, link="in")
        conditional = token.role == "condition" or (place.conditional and place.link != "for")
        if token.name == "unless":
            clause.terms.append(Term(token, token.name, conditional=True))
        return replace(place, link=token.name, conditional=conditional)
    if token.name in {"that", "which", "who"} and before.role in NOUNS:
        return replace(place, link="that", conditional=True)
    if token.role == "negator":
        clause.negations += 1
    elif token.role in _MARKS and not (place.conditional and token.said in {"can", "may"} and place.link == "that"):
        clause.marks.add(token.role)
    clause.about_me |= token.name in {"me", "my", "our"}
    clause.complete |= token.role in {"negator", *_MARKS} or token.name in {*_COPULAS, "always", "just", "please", "i"}
    if token.name in _COPULAS and clause.head and place.link not in {"when", "that"}:
        return Term(NOTHING, predicate=True)
    return replace(place, link="with") if token.name == "without" and (clause.verb or clause.terms) else place

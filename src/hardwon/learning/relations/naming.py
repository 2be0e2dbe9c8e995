"""Reduce talk of how names in code start or end to its point, since it is put in so many ways."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hardwon.learning.relations.clauses import Clause, Term
from hardwon.learning.relations.vocabulary import Token, vocabulary


def plain_naming(clauses: Sequence[Clause]) -> Sequence[Clause]:
    """ "We have a convention for variables. Start them with 'v_'" is "start variables with 'v_'"."""
    return list(_plain(clauses)) if any(map(_affix, clauses)) else clauses


def _plain(clauses: Sequence[Clause]) -> Iterator[Clause]:
    lists = vocabulary().lists
    named: list[Term] = []
    for clause in clauses:
        affix = _affix(clause)
        terms = [term for term in clause.terms if term.token.name not in lists["naming"] and term.link != "then"]
        own = [Term(term.token) for term in terms if term.token.name in lists["named"]]
        # "Function arguments" and "argument variables" are arguments.
        named = [term for term in own if term.token.name == "argument"] or own or named
        rest = [term for term in terms if term.token.name not in lists["named"] and term is not affix]
        if affix:
            edge = "start" if affix.token.name.endswith("_") else "end"
            terms = [*named, *rest, Term(affix.token, "with")]
            yield replace(clause, verb=Token("verb", edge, "framing"), terms=terms)
        elif rest:
            yield clause


def _affix(clause: Clause) -> Term | None:
    words = {term.token.name for term in clause.terms} | {clause.verb.name if clause.verb else ""}
    literals = [term for term in clause.terms if term.token.role == "literal"]
    affixes = [term for term in literals if term.token.name.startswith("_") != term.token.name.endswith("_")]
    return affixes[0] if len(affixes) == 1 and words & vocabulary().lists["edges"] else None

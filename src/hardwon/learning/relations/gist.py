"""A looser comparison for rules that are built differently. It goes by word roots, whatever their order."""

from hardwon.learning.relations.claims import Claim, Statement
from hardwon.learning.relations.compare import same_action
from hardwon.learning.relations.vocabulary import vocabulary


def takes_back(old: Statement, new: Statement) -> bool:
    """Whether the new rule goes against a rule of one claim, and speaks of nothing that the old one does not."""
    if len(old.claims) != 1 or not new.claims or new.marks & {"adds", "excepts"}:
        return False
    (before,), after = old.claims, new.claims[0]
    if before.partial or after.partial or before.bound or after.bound or "permits" in before.marks:
        return False
    if not same_action(before, after):
        return False
    clashes = {kind for kind, value in after.settings.items() if before.settings.get(kind, value) != value}
    understood = _roots(*(word for kind in clashes for word in vocabulary().kind(kind).words))
    understood |= _roots(*(value for claim in (before, after) for value in claim.settings.values() if clashes))
    earlier, later = _roots(*before.terms) - understood, _roots(*after.terms) - understood
    if not before.wanted:
        # A ban is lifted only by asking for all of what it names.
        return after.wanted and not clashes and bool(earlier) and _without_verb(after, later, earlier) == earlier
    if not after.wanted:
        # A ban takes back a rule whose subject it names, but not one that it merely sets a case for.
        subject = _roots(*(term for term, link in before.terms.items() if link in {"", "verb"}))
        plain = not (clashes or after.alternative or "make" in after.marks)
        return plain and bool(later & subject) and later <= earlier
    if not clashes or "permits" in after.marks:
        return False
    # With its subject unsaid, as in "make it Friday", the new rule could not stand in for the old.
    shares_subject = bool(later & earlier) or not earlier
    others_agree = after.settings.keys() - {"count"} >= before.settings.keys() - {"count"}
    keeps_conditions = not _roots(*before.conditions) & (earlier - later)
    return shares_subject and others_agree and keeps_conditions and _without_verb(after, later, earlier) <= earlier


def _roots(*terms: str) -> set[str]:
    """A term is a stem, with the suffix that it lost after a hyphen."""
    return {term.partition("-")[0] for term in terms}


def _without_verb(claim: Claim, roots: set[str], known: set[str]) -> set[str]:
    """Leave out a verb that only says how the thing is got or where it goes: "book aisle seats", "end by asking"."""
    verbs = _roots(*(term for term, link in claim.terms.items() if link == "verb"))
    return roots - ((verbs & {*vocabulary().lists["picking"], "start", "end"}) - known)

"""Tell whether two claims of one frame fill its open place with things that exclude each other."""

from dataclasses import replace

from hardwon.learning.relations.claims import Claim
from hardwon.learning.relations.vocabulary import vocabulary

_NEGATING_PREFIXES = ("un", "in", "im", "ir", "non", "dis")


def in_terms_of(other: Claim, claim: Claim) -> Claim:
    """Restate a claim by the opposite that the other uses: to do it "automatically" is not to "ask"."""
    if "keep" in claim.marks and other.action == "delete":
        return replace(claim, wanted=not claim.wanted, terms={**claim.terms, "delete": "verb"})
    own, others = claim.terms.keys() - other.terms.keys(), other.terms.keys() - other.conditions
    for term, opposite in vocabulary().opposites:
        # To be "approved automatically" is to need no approval.
        fresh = opposite not in claim.terms or (term, opposite, other.action) == ("automatic", "approve", "use")
        if claim.wanted and other.wanted and term in own - claim.conditions and opposite in others and fresh:
            terms = {name: link for name, link in claim.terms.items() if name != term}
            settings = {kind: value for kind, value in claim.settings.items() if value != term}
            return replace(claim, wanted=False, terms={**terms, opposite: other.terms[opposite]}, settings=settings)
    return claim


def are_rivals(old: Claim, new: Claim, differing: set[str], link: str) -> bool:
    """`differing` are the terms that only one of the claims has, all after the same link."""
    if old.action != new.action or differing & {*old.conditions, *new.conditions}:
        return False
    settings = {*old.settings.values(), *new.settings.values()}
    if differing & settings:
        return False
    # Beside another value, the words only pick out cases: "send paid invoices as PDF".
    return (
        _has_room_for_one(old, new, link)
        or _name_one_means(old, new, differing, link)
        or (not settings and _are_extremes(new, differing))
    )


def _has_room_for_one(old: Claim, new: Claim, link: str) -> bool:
    """Whether the place holds one thing: "sort by ...", "the ... font", "use ... as the"."""
    known = vocabulary()
    shared = {term: place for term, place in new.terms.items() if term in old.terms}
    if any(place == link and term in known.lists["attributes"] for term, place in shared.items()):
        return link in {"", "in", "at"} and new.action in {"use", "write", "log", "run", "deploy"}
    if not link:
        return new.action == "use" and any(
            place == "as" and term in known.lists["attributes"] | known.lists["single"]
            for term, place in shared.items()
        )
    # "In billing reports" and "in sales reports" are two places to which a rule applies.
    return new.action in known.slots.get(link, ()) and link not in shared.values()


def _name_one_means(old: Claim, new: Claim, differing: set[str], link: str) -> bool:
    """Whether each names the one product or firm that does a job: "use Redis for caching", "ship with DHL"."""
    known = vocabulary()
    before, after = differing & old.terms.keys(), differing & new.terms.keys()
    if not (before <= old.names and after <= new.names):
        return False
    shared = {term: place for term, place in new.terms.items() if term in old.terms}
    if link in shared.values() and link:
        return False  # The name only describes a noun: "with the Acme account".
    if link:
        return new.action in known.means.get(link, ())
    purposes = {term for term, place in shared.items() if place in {"for", "to", "as"}}
    return new.action == "use" and "" not in shared.values() and bool(purposes - known.lists["broad"])


def _are_extremes(new: Claim, differing: set[str]) -> bool:
    """Whether what is to be chosen is named by two superlatives, or by a word and its negation."""
    known = vocabulary()
    if len(differing) != 2 or new.action not in known.lists["picking"] | {"use"}:
        return False
    shorter, longer = sorted(differing, key=len)
    negated = len(shorter) > 4 and any(longer == prefix + shorter for prefix in _NEGATING_PREFIXES)
    return negated or differing <= known.lists["superlatives"]

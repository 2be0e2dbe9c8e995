"""Compare two claims by subject, polarity, value and condition."""

from enum import IntEnum

from hardwon.learning.relations.claims import LENGTHS, Claim
from hardwon.learning.relations.rivals import are_rivals, in_terms_of
from hardwon.learning.relations.vocabulary import vocabulary

_DIRECTED_LINKS = frozenset({"to", "from", "about", "by", "with", "before", "after", "until", "during"})
_ORDERING_LINKS = frozenset({"before", "after", "then"})
_LIKE_VERBS = ({"include", "show"}, {"include", "write"})


class Verdict(IntEnum):
    """What a new claim does to an old one, from the least consequence to the most."""

    APART = 0
    PARALLEL = 1
    """They differ in one place, which may or may not have room for both."""
    DOUBTFUL = 2
    NARROWS = 3
    SWEEPS = 4
    """It takes something back, without naming all of the old claim's subject."""
    CONTRADICTS = 5
    SAME = 6


def compare(old: Claim, new: Claim, marks: frozenset[str]) -> Verdict:
    """`marks` are those of the new claim's whole rule, such as "instead" and "also"."""
    old = in_terms_of(new, old)
    new = in_terms_of(old, new)
    clashes = {kind for kind, value in new.settings.items() if old.settings.get(kind, value) != value}
    if not clashes and old.terms.keys().isdisjoint(new.terms):
        return Verdict.APART
    understood = {word for kind in (*old.settings, *new.settings) for word in vocabulary().kind(kind).words}
    understood |= {claim.settings[kind] for claim in (old, new) for kind in clashes}
    shared = {term for term in old.terms.keys() & new.terms.keys() if _same_place(old, new, term)}
    only_old = old.terms.keys() - shared - understood
    only_new = new.terms.keys() - shared - understood
    if not same_action(old, new):
        return Verdict.APART
    if not clashes and old.wanted == new.wanted:
        return _compare_agreeing(old, new, only_old, only_new, marks)
    if not (_values_conflict(old, new, clashes, marks) if clashes else shared - old.conditions):
        return Verdict.APART
    if only_new:
        return Verdict.NARROWS if _makes_exception(old, new, only_old, marks) else Verdict.APART
    if only_old:
        return _compare_broader(old, new, only_old, bool(clashes), marks)
    return _compare_conflicting(old, new, clashes, marks)


def _makes_exception(old: Claim, new: Claim, left_out: set[str], marks: frozenset[str]) -> bool:
    if "not" in new.conditions - old.conditions and new.terms["not"] == "that":
        return False  # "Products that are not tested" is no exception to "no tested products".
    permits = "permits" in new.marks and "only" not in new.marks and not old.conditions
    return not left_out or "excepts" in marks or permits


def _same_place(old: Claim, new: Claim, term: str) -> bool:
    """Mail to Anna is not mail from Anna."""
    first, second = old.terms[term], new.terms[term]
    if first == second or term in old.settings.values():
        return True
    links = {first, second}
    return not (links <= _DIRECTED_LINKS and links != {"before", "with"}) and not links & {"from", "after"}


def same_action(old: Claim, new: Claim) -> bool:
    if old.verb == new.verb:
        return True
    if any(claim.verb == "remove" and claim.wanted for claim in (old, new)):
        # "Never remove comments" says nothing of adding them.
        return not (old.verb and new.verb)
    verbs = {old.verb, new.verb}
    return bool(verbs & {"", "remove", "like"} or (old.settings and new.settings) or verbs in _LIKE_VERBS)


def _values_conflict(old: Claim, new: Claim, clashes: set[str], marks: frozenset[str]) -> bool:
    if old.wanted != new.wanted or "adds" in marks:
        return False
    if old.bound and new.bound and old.bound != new.bound:
        ceiling, floor = (old, new) if old.bound == "under" else (new, old)
        return old.wanted and any(_amount(ceiling, kind) < _amount(floor, kind) for kind in clashes & LENGTHS)
    # Forbidding Mondays and forbidding Fridays go together; two different limits do not.
    return old.wanted or bool(old.bound and new.bound and clashes)


def _amount(claim: Claim, kind: str) -> float:
    return float(claim.settings[kind].partition(" ")[0])


def _compare_conflicting(old: Claim, new: Claim, clashes: set[str], marks: frozenset[str]) -> Verdict:
    revises = bool(marks & {"revises", "replaces"})
    if not clashes:
        rearranged = _swapped(old, new) or (old.bound != new.bound and bool(old.bound and new.bound))
        return Verdict.APART if rearranged else Verdict.CONTRADICTS
    # With two values changed, one may be the other's condition: 5% off over $200, 10% off over $500.
    unclear = len(clashes - {"system"}) > 1 or "permits" in new.marks or "permits" in old.marks
    return Verdict.DOUBTFUL if unclear and not revises else Verdict.CONTRADICTS


def _compare_broader(old: Claim, new: Claim, left_out: set[str], clash: bool, marks: frozenset[str]) -> Verdict:
    """The new claim conflicts with the old one, but does not mention all that the old one does."""
    values = left_out & set(old.settings.values())
    bans = not clash and not new.wanted
    if bans and all(old.terms[term] in {"by", "as"} for term in left_out - values):
        return Verdict.SWEEPS
    if bans and _bans_the_whole(old, new, left_out):
        return Verdict.SWEEPS
    if not (marks & {"revises", "replaces"} or (bans and "stops" in marks)):
        return Verdict.DOUBTFUL
    if not bans and (values - {old.settings.get("system")} or left_out & old.conditions):
        return Verdict.DOUBTFUL
    if clash:
        # "Use euros instead" is a whole rule; "make it Friday" would lose its subject with the old one.
        bare = new.terms.keys() <= set(new.settings.values())
        kinds = map(vocabulary().kind, new.settings)
        whole = all(kind.style and not kind.adjective for kind in kinds) and new.verb != "write"
        return Verdict.SWEEPS if (whole if bare else "replaces" in marks) else Verdict.DOUBTFUL
    return Verdict.SWEEPS if all(old.terms[term] for term in left_out - values) else Verdict.DOUBTFUL


def _bans_the_whole(old: Claim, new: Claim, left_out: set[str]) -> bool:
    """As "skip the reasoning" does to "explain your reasoning", or "hide the log" to "show the full log"."""
    if new.alternative and not left_out & {old.action}:
        return all(old.terms[term] == "for" for term in left_out)  # "Polars instead of pandas", whatever it was for.
    if new.terms.keys() == {old.action}:
        return all(old.terms[term] == "to" for term in left_out) and old.action in vocabulary().slots["to"]
    if left_out == {old.action} and "make" not in new.marks:
        return old.action in vocabulary().lists["giving"] and new.action in {"use", "remove", "include", "show"}
    phrases = {link for term, link in new.terms.items() if link != "verb"}
    describing = all(old.terms[term] in phrases for term in left_out) and not left_out & old.conditions
    return (
        describing
        and old.action == new.action not in {"use", "include", "remove", "like"}
        and "permits" not in old.marks
    )


def _compare_agreeing(old: Claim, new: Claim, only_old: set[str], only_new: set[str], marks: frozenset[str]) -> Verdict:
    if only_old and only_new:
        return _compare_parallel(old, new, only_old, only_new, marks)
    restricts = "only" in new.marks - old.marks and any(link not in {"", "verb"} for link in new.terms.values())
    if not old.wanted and old.action == "use" and only_new == {new.action} <= vocabulary().lists["arranging"]:
        return Verdict.SAME if old.bound == new.bound else Verdict.APART  # "No meetings" covers "don't book meetings".
    if only_new:
        return Verdict.NARROWS if restricts or "unless" in only_new else Verdict.APART
    if not only_old and old.wanted and {old.bound, new.bound} == {"before", "after"} and not new.conditions:
        return Verdict.DOUBTFUL if "adds" in marks else Verdict.CONTRADICTS
    if only_old or "permits" in old.marks - new.marks or (old.bound != new.bound and old.bound and new.bound):
        return Verdict.APART
    if links := _swapped(old, new):
        return Verdict.CONTRADICTS if links & _ORDERING_LINKS or "prefer" in new.marks else Verdict.DOUBTFUL
    if (restricts and not new.settings) or (new.bound and not old.bound):
        return Verdict.DOUBTFUL
    return Verdict.SAME


def _compare_parallel(old: Claim, new: Claim, only_old: set[str], only_new: set[str], marks: frozenset[str]) -> Verdict:
    old_links, new_links = {old.terms[term] for term in only_old}, {new.terms[term] for term in only_new}
    if not old.wanted or "adds" in marks or len(new.terms) == len(only_new):
        return Verdict.APART
    if only_old == only_new and old_links | new_links == {"before", "after"}:
        return Verdict.CONTRADICTS
    if only_old | only_new == {"start", "end"} and not new.settings:
        return Verdict.CONTRADICTS
    if len(old_links) > 1 or old_links != new_links:
        return Verdict.APART
    if are_rivals(old, new, only_old | only_new, *old_links):
        return Verdict.DOUBTFUL if "permits" in new.marks else Verdict.CONTRADICTS
    if "replaces" in marks:
        return Verdict.DOUBTFUL if old_links <= {"", "verb"} else Verdict.SWEEPS
    one_purpose = old_links == {""} and old.action == new.action == "use" and bool(new.conditions)
    rivals = one_purpose or old_links <= {"to", "as", "with", "by"}
    if not rivals or new.settings:
        return Verdict.APART
    return Verdict.SWEEPS if "revises" in marks else Verdict.PARALLEL


def _swapped(old: Claim, new: Claim) -> set[str]:
    """The links whose terms changed places, as in "tea before lunch" and "lunch before tea"."""
    moves = {(link, new.terms[term]) for term, link in old.terms.items() if new.terms.get(term, link) != link}
    moves = {(first.replace("verb", ""), second.replace("verb", "")) for first, second in moves} - {("", "")}
    return {first for first, second in moves if (second, first) in moves}

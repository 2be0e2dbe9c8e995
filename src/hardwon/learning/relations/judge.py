"""Decide how two whole lessons stand to each other. Losing a true rule is the worst error, so doubt keeps both."""

from collections.abc import Sequence

import numpy as np

from hardwon.learning.checks import conflicts
from hardwon.learning.relations.claims import Claim, Statement, read_statement
from hardwon.learning.relations.compare import Verdict, compare
from hardwon.learning.relations.frames import turns_round
from hardwon.learning.relations.gist import takes_back
from hardwon.learning.relations.words import wording
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson, Relation

_NEAREST = 48
_LONGEST_READ = 600
"""A longer text holds too much for one rule to take its place, so it can only be repeated word for word."""
_LIKE_ENOUGH_TO_EXCEPT = 0.35
_MOST_LOOSE_PAIRS = 4
_MOST_PARALLELS = 2
"""More rules than this of one pattern are a family, not rivals."""
_RELATIONS: dict[Verdict, Relation] = {
    Verdict.SAME: "repeat",
    Verdict.CONTRADICTS: "reversal",
    Verdict.SWEEPS: "reversal",
    Verdict.NARROWS: "exception",
    Verdict.DOUBTFUL: "unsure",
    Verdict.PARALLEL: "unsure",
}


def relate(
    new: Lesson, vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]
) -> list[tuple[Lesson, Relation]]:
    """Every existing lesson that is not unrelated to the new one, strongest first."""
    statement = _read(new)
    flagged = [lesson for lesson, _ in existing if lesson.may_conflict_with]
    found = []
    for old, similarity in _nearest(vector, existing):
        verdict = _judge(old, new, statement, similarity)
        if verdict == Verdict.DOUBTFUL and _is_outlived(old, new, flagged):
            verdict = Verdict.CONTRADICTS
        found.append((old, verdict))
    verdicts = [verdict for _, verdict in found]
    settled = [(old, _among_others(verdict, verdicts)) for old, verdict in found]
    settled.sort(key=lambda pair: -pair[1])
    return [(old, _RELATIONS[verdict]) for old, verdict in settled if verdict]


def _nearest(vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]) -> list[tuple[Lesson, float]]:
    vectors = [other for _, other in existing if other is not None]
    if vector is None or not existing or len(vectors) < len(existing):
        return [(old, 0.0) for old, _ in existing]
    similarities = np.concatenate(vectors).reshape(len(vectors), -1) @ vector
    rows = np.argsort(-similarities, kind="stable")[:_NEAREST].tolist()
    return [(existing[row][0], float(similarities[row])) for row in rows]


def _among_others(verdict: Verdict, verdicts: Sequence[Verdict]) -> Verdict:
    """A loose reading holds only when nothing else could be meant."""
    if verdict == Verdict.SWEEPS and sum(other >= Verdict.SWEEPS for other in verdicts) > 1:
        return Verdict.DOUBTFUL
    if verdict == Verdict.PARALLEL and (verdicts.count(verdict) > _MOST_PARALLELS or max(verdicts) > verdict):
        return Verdict.APART
    return verdict


def _read(lesson: Lesson) -> Statement:
    if len(lesson.text) > _LONGEST_READ:
        return Statement((), frozenset(), frozenset(), wording(lesson.text))
    return read_statement(lesson.text, lesson.context)


def _judge(old: Lesson, new: Lesson, statement: Statement, similarity: float) -> Verdict:
    earlier = _read(old)
    word_for_word = old.context == new.context and earlier.wording == statement.wording
    verdict = Verdict.SAME if word_for_word else _judge_statements(earlier, statement, similarity)
    if not word_for_word and old.context == new.context and _is_turned_round(earlier, statement):
        verdict = Verdict.CONTRADICTS
    if verdict < Verdict.SWEEPS and takes_back(earlier, statement):
        verdict = Verdict.SWEEPS
    if verdict == Verdict.APART and _checks_clash(old, new):
        verdict = Verdict.DOUBTFUL
    if verdict == Verdict.SAME and not word_for_word and {c.kind for c in new.checks} - {c.kind for c in old.checks}:
        return Verdict.APART  # Dropping it would drop a check.
    if verdict == Verdict.SAME and old.until and (new.until is None or new.until > old.until):
        return Verdict.CONTRADICTS  # The same rule for longer takes the old one's place.
    if verdict in {Verdict.CONTRADICTS, Verdict.SWEEPS} and new.until and (not old.until or new.until < old.until):
        return Verdict.NARROWS  # The old rule has to be there when the new one lapses.
    if verdict in {Verdict.SWEEPS, Verdict.DOUBTFUL} and old.exception_to:
        return Verdict.APART if verdict == Verdict.DOUBTFUL else Verdict.DOUBTFUL
    return verdict


def _is_turned_round(old: Statement, new: Statement) -> bool:
    # Two bans, or two permissions, go together whatever they name.
    asks = all(each.claims and each.claims[0].wanted and "permits" not in each.marks for each in (old, new))
    # "Meet before 10" and "meet after 9" may both hold: quantities are left to the comparison of claims.
    bounded = any(claim.bound for claim in (*old.claims, *new.claims))
    return asks and not bounded and "adds" not in new.marks and turns_round(old.wording, new.wording)


def _is_outlived(old: Lesson, new: Lesson, flagged: Sequence[Lesson]) -> bool:
    """Whether a lesson of several parts has now had each part reversed, by this lesson or by earlier ones."""
    since = [other for other in flagged if old.id in other.may_conflict_with and other.user == old.user]
    earlier, later = _read(old), [_read(lesson) for lesson in (new, *since) if lesson.until is None]
    return len(earlier.claims) > 1 and all(
        any(_judge_claims(part, claim, earlier, each) == Verdict.CONTRADICTS for each in later for claim in each.claims)
        for part in earlier.claims
    )


def _checks_clash(old: Lesson, new: Lesson) -> bool:
    """Whether both always apply and no draft could pass both, as with "reply in JSON" and "use bullet points"."""
    together = old.standing and new.standing and old.context == new.context
    return together and any(conflicts(one, other) for one in old.checks for other in new.checks)


def _judge_statements(old: Statement, new: Statement, similarity: float) -> Verdict:
    if not old.claims or not new.claims:
        return Verdict.APART
    grid = [[_judge_claims(before, after, old, new) for after in new.claims] for before in old.claims]
    best_for_old = [max(row) for row in grid]
    best_for_new = [max(column) for column in zip(*grid, strict=True)]
    if _all_covered(new.claims, best_for_new, Verdict.SAME) and not _adds_facts(old, new):
        return Verdict.SAME
    strongest = max((verdict for verdict in best_for_old if verdict != Verdict.SAME), default=Verdict.APART)
    if strongest >= Verdict.SWEEPS:
        # To ask for what "this, not that" rejected undoes both halves.
        turned = len(old.claims) == 2 and old.claims[1].alternative and best_for_old[1] == Verdict.CONTRADICTS
        return strongest if turned or _all_covered(old.claims, best_for_old, Verdict.SWEEPS) else Verdict.DOUBTFUL
    if not strongest and similarity >= _LIKE_ENOUGH_TO_EXCEPT and _sounds_like_an_exception(old, new):
        return Verdict.NARROWS
    return strongest


def _judge_claims(before: Claim, after: Claim, old: Statement, new: Statement) -> Verdict:
    verdict = compare(before, after, new.marks)
    if verdict == Verdict.DOUBTFUL and before.wanted and not after.wanted and after.terms.keys() < before.terms.keys():
        # In "don't ask, just delete the files", the other half names the rest of "ask before deleting files".
        named = {term for claim in new.claims for term in claim.terms}
        verdict = Verdict.SWEEPS if before.terms.keys() <= named else verdict
    if verdict == Verdict.SAME:
        return Verdict.APART if before.partial and not after.partial else verdict
    if before.partial or after.partial:
        return Verdict.DOUBTFUL if verdict == Verdict.CONTRADICTS else Verdict.APART
    # Among the many pieces of two long rules, some pair is bound to overlap loosely.
    crowded = len(old.claims) * len(new.claims) > _MOST_LOOSE_PAIRS
    return Verdict.APART if crowded and verdict < Verdict.CONTRADICTS else verdict


def _sounds_like_an_exception(old: Statement, new: Statement) -> bool:
    permits = any("permits" in claim.marks and "only" not in claim.marks for claim in new.claims)
    return "excepts" in new.marks or (permits and not any(claim.wanted and not claim.bound for claim in old.claims))


def _all_covered(claims: Sequence[Claim], verdicts: Sequence[Verdict], least: Verdict) -> bool:
    """Whether every claim reaches a verdict. In "euros, not dollars", the euros speak for the dollars."""
    settled = {
        kind for claim, verdict in zip(claims, verdicts, strict=True) if verdict >= least for kind in claim.settings
    }
    return all(
        verdict >= least
        or (not claim.wanted and bool(claim.settings) and claim.settings.keys() <= settled and claim.alternative)
        for claim, verdict in zip(claims, verdicts, strict=True)
    )


def _adds_facts(old: Statement, new: Statement) -> bool:
    """A new reason is no new rule, but an aside with other words than before, or with a number, may be."""
    added = new.remarks - old.remarks
    return bool(added and old.remarks) or any(character.isdigit() for term in added for character in term)

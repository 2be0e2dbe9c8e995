"""Decide how two whole lessons stand to each other. Losing a true rule is the worst error, so doubt keeps both."""

from collections.abc import Sequence

import numpy as np

from hardwon.learning.relations.claims import Claim, Statement, read_statement
from hardwon.learning.relations.compare import Verdict, compare
from hardwon.learning.relations.words import wording
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson, Relation

_NEAREST = 48
_LONGEST_READ = 600
"""A longer text holds too much for one rule to take its place, so it can only be repeated word for word."""
_LIKE_ENOUGH_TO_EXCEPT = 0.35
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
    found = [(old, _judge(old, new, statement, similarity)) for old, similarity in _nearest(vector, existing)]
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
    if verdict == Verdict.SAME and old.until and (new.until is None or new.until > old.until):
        return Verdict.CONTRADICTS  # The same rule for longer takes the old one's place.
    if verdict in {Verdict.CONTRADICTS, Verdict.SWEEPS} and new.until and (not old.until or new.until < old.until):
        return Verdict.NARROWS  # The old rule has to be there when the new one lapses.
    if verdict in {Verdict.SWEEPS, Verdict.DOUBTFUL} and old.exception_to:
        return Verdict.APART if verdict == Verdict.DOUBTFUL else Verdict.DOUBTFUL
    return verdict


def _judge_statements(old: Statement, new: Statement, similarity: float) -> Verdict:
    if not old.claims or not new.claims:
        return Verdict.APART
    grid = [[compare(before, after, new.marks) for after in new.claims] for before in old.claims]
    best_for_old = [max(row) for row in grid]
    best_for_new = [max(column) for column in zip(*grid, strict=True)]
    if _all_covered(new.claims, best_for_new, Verdict.SAME) and not _adds_facts(old, new):
        return Verdict.SAME
    strongest = max((verdict for verdict in best_for_old if verdict != Verdict.SAME), default=Verdict.APART)
    if strongest >= Verdict.SWEEPS:
        return strongest if _all_covered(old.claims, best_for_old, Verdict.SWEEPS) else Verdict.DOUBTFUL
    lifts_a_ban = "permits" in new.marks and not any(claim.wanted for claim in old.claims)
    if not strongest and ("excepts" in new.marks or lifts_a_ban) and similarity >= _LIKE_ENOUGH_TO_EXCEPT:
        return Verdict.NARROWS
    return strongest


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

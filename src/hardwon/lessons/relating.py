"""Tell how a new rule or fact stands to those held. Losing a true one is the worst error, so doubt keeps both."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from hardwon.checks.calls.kinds import CALL_KINDS
from hardwon.checks.conflict import conflicts
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import hashed_words
from hardwon.english.contexts import is_same_work
from hardwon.english.lexicon import NEGATIONS
from hardwon.english.words import terms
from hardwon.indexes import Worded
from hardwon.lessons.relation_model import judge
from hardwon.llm import LanguageModel
from hardwon.records.lessons import Lesson, Relation

T = TypeVar("T", bound=Worded)

_NEIGHBOURS = 4
_NEAR = 0.22
"""A cosine. Below it the model is not asked: it was trained on near pairs, and sees reversals in far ones."""
_SAME_DOMAIN = 0.25
"""Added for two standing lessons on one side of a reply, whose opposites often share no word."""
_OTHER_KIND = 0.1
"""Taken off where a lesson on one subject meets a standing one of its owner, which meets very many such."""
_NAMES_A_THING = 0.2
"""Taken off for a rule about one command, file or construct. Another rule on that would be much nearer."""
_STRONGEST_FIRST: tuple[Relation, ...] = ("repeat", "reversal", "exception", "unsure")
_WORD = re.compile(r"[^\s.,!?;:'\"’]+(?:[.,:]\d+)*")
_NEGATION = re.compile(rf"\b(?:{NEGATIONS}|skip|drop|hate|dislike)\b|n['’]t\b", re.IGNORECASE)
_LITERAL = re.compile(r"\d+(?:[.,:]\d+)*|(?<=['\"`])[\w@.-]+(?=['\"`])")


def relate(
    new: Lesson,
    vector: Vectors | None,
    existing: Sequence[tuple[Lesson, Vectors | None]],
    model: LanguageModel | None = None,
) -> list[tuple[Lesson, Relation]]:
    """Every existing lesson that is not unrelated to the new one, strongest first."""
    # What two rules stop says more than their words, which are much alike for quite different commands.
    decided = {old.id: _by_calls(old, new) for old, _ in existing if _on_calls(old)} if _on_calls(new) else {}
    found = [(old, decided[old.id]) for old, _ in existing if old.id in decided]
    existing = [] if "repeat" in decided.values() else [entry for entry in existing if entry[0].id not in decided]
    bonus = kinship([new], [old for old, _ in existing])[0]
    if vector is not None and _on_calls(new):
        bonus -= _NAMES_A_THING
    if vector is not None and all(known is not None for _, known in existing):
        bonus -= [_OTHER_KIND * (old.user == new.user and old.standing and not new.standing) for old, _ in existing]
    found += [(old, _by_checks(old, new, how)) for old, how in compare(new.text, vector, existing, model, bonus)]
    return _strongest_first([(old, _within_limits(old, new, how)) for old, how in found])


def compare(
    text: str,
    vector: Vectors | None,
    existing: Sequence[tuple[T, Vectors | None]],
    model: LanguageModel | None = None,
    bonus: Vectors | float = 0,
) -> list[tuple[T, Relation]]:
    """How a text stands to each of the nearest others, by their words alone."""
    near = _nearest(text, vector, existing, bonus)
    others = [old.text for old in near if not same_words(old.text, text)]
    relations = judge([(old, text) for old in others])
    if model and others:
        from hardwon.lessons.second_opinion import second_opinion

        relations = second_opinion(model, text, others, relations)
    verdicts = dict(zip(others, relations, strict=True))
    return [(old, _by_details(old.text, text, verdicts.get(old.text, "repeat"))) for old in near]


def same_words(first: str, second: str) -> bool:
    """But for case, punctuation and "please"."""
    return _wording(first) == _wording(second)


def checks_conflict(first: Lesson, second: Lesson) -> bool:
    return any(conflicts(one, other) for one in first.checks for other in second.checks)


def kinship(ours: Sequence[Lesson], theirs: Sequence[Lesson]) -> Vectors:
    """What to add to the cosine of each pair."""
    rows = np.array([it.domain if it.standing else "" for it in ours], str)
    columns = np.array([it.domain if it.standing else "" for it in theirs], str)
    same: Vectors = ((rows[:, None] == columns) & (columns != "")).astype(np.float32) * _SAME_DOMAIN
    return same


def closeness(text: str, vector: Vectors | None, existing: Sequence[tuple[Worded, Vectors | None]]) -> Vectors:
    """Cosines. With no embedder they come from shared words, which cannot show that two texts are far apart."""
    vectors = [other for _, other in existing if other is not None]
    if vector is None or len(vectors) < len(existing):
        hashed = hashed_words([text, *(old.text for old, _ in existing)])
        shared: Vectors = np.maximum(hashed[1:] @ hashed[0], 0) + _NEAR
        return shared
    return np.reshape(vectors, (len(vectors), len(vector))).astype(np.float32) @ vector


def _nearest(
    text: str, vector: Vectors | None, existing: Sequence[tuple[T, Vectors | None]], bonus: Vectors | float
) -> list[T]:
    scores = closeness(text, vector, existing) + bonus
    rows = np.argsort(-scores, kind="stable")[:_NEIGHBOURS].tolist()
    return [existing[row][0] for row in rows if scores[row] >= _NEAR]


def _wording(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.casefold()) if word != "please"]


def _by_details(old: str, new: str, relation: Relation) -> Relation:
    """To call it a repeat would drop a number, a name, a subject or a ban that the older text lacks."""
    if relation != "repeat" or same_words(old, new):
        return relation
    if (literals := set(_LITERAL.findall(old))) and set(_LITERAL.findall(new)) - literals:
        return "unsure"
    if bool(_NEGATION.search(old)) != bool(_NEGATION.search(new)) and set(terms(old)) & set(terms(new)):
        return "unrelated"
    before, after = _wording(old), _wording(new)
    swapped = [pair for pair in zip(before, after, strict=False) if pair[0] != pair[1]]
    if len(before) == len(after) and len(swapped) == 1:
        return (
            "unrelated"
            if (one := terms(swapped[0][0])) and (other := terms(swapped[0][1])) and one != other
            else relation
        )
    return relation


def _by_checks(old: Lesson, new: Lesson, relation: Relation) -> Relation:
    if same_words(old.text, new.text):
        return relation
    if old.standing and new.standing and old.context == new.context and checks_conflict(old, new):
        # No draft could pass both, as with "reply in JSON" and "use bullet points".
        return "unsure" if relation in ("unrelated", "repeat") else relation
    if relation == "repeat" and {check.kind for check in new.checks} - {check.kind for check in old.checks}:
        return "unrelated"  # Dropping it would drop a check.
    return relation


def _by_calls(old: Lesson, new: Lesson) -> Relation:
    """The same words with more checks take the old rule's place."""
    ours, theirs = _on_calls(old), _on_calls(new)
    if checks_conflict(old, new) or (ours < theirs and old.text.rstrip(".!") in new.text):
        return "reversal"
    return "repeat" if theirs <= ours else "unrelated"


def _on_calls(lesson: Lesson) -> set[str]:
    checks = (it for it in lesson.checks if it.kind in CALL_KINDS)
    return {f"{it.kind} {sorted(pair for pair in it.args.items() if pair[0] != 'instead')}" for it in checks}


def _within_limits(old: Lesson, new: Lesson, relation: Relation) -> Relation:
    """Allow for contexts and ends, which the words may not show."""
    narrower, wider = _is_limited(new, beside=old), _is_limited(old, beside=new)
    if narrower and (wider or relation == "repeat"):
        return "unrelated"
    if relation == "repeat" and old.until and (new.until is None or new.until > old.until):
        return "reversal"  # The same rule for longer takes the old one's place.
    if relation == "reversal" and (narrower or (new.until and (not old.until or new.until < old.until))):
        return "exception"  # The old rule has to be there where the new one is not.
    return "unsure" if relation == "reversal" and wider else relation


def _is_limited(lesson: Lesson, *, beside: Lesson) -> bool:
    """Whether it has a context of which the other lesson says nothing."""
    if lesson.context and beside.context and not is_same_work(lesson.context, beside.context):
        return True
    return not set(terms(lesson.context or "")) <= set(terms(f"{beside.text} {beside.context or ''}"))


def _strongest_first(found: Sequence[tuple[T, Relation]]) -> list[tuple[T, Relation]]:
    return [pair for relation in _STRONGEST_FIRST for pair in found if pair[1] == relation]

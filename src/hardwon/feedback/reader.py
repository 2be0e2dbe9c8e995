"""Read a message with the trained reader: its verdict on the reply, and the rules and facts in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from hardwon.english.contexts import context_of
from hardwon.english.duration import FOR_GOOD
from hardwon.english.ends import end_of
from hardwon.english.words import terms
from hardwon.feedback.checkable import checkable_rules, is_passing
from hardwon.feedback.clauses import clauses_of, only_leads_in, sentence_around, standing_alone, without_quotations
from hardwon.feedback.network import SUBJECTS, TAGS, Scored, Scores, Tag, score
from hardwon.feedback.own_words import echoes, own_words
from hardwon.records.lessons import FeedbackKind, Reading, Rule, StatedFact

# Chances, set on the held-out training messages and the tuning third of the benchmark.
LASTING = 0.65
"""That a rule is meant to last. Less makes it a session's."""
_LASTING_AS_A_BARE_REQUEST = 0.8
"""With no word of time, ban or taste, and not about the manner of replies. Most such are for the work in hand."""
_LASTING_IN_A_CORRECTION = 0.25
_LASTING_IF_SAID_SO = 0.15
_SOMETHING = 0.5
"""That a passage is not just part of a request."""
_SOMETHING_IF_ANNOUNCED = 0.25
_PROMISING = 0.1
_FACT = 0.2
"""A needless fact costs little, since it is no order. A taste that is not surely a rule is kept as one too."""
_DEMAND = 0.3
_DEMAND_IN_A_LASTING_RULE = 0.1
"""If it is not about replies or code. One that is held back by mistake only waits for an operator."""
_FIX = 0.3
_PRAISE = 0.6

_NO_SUBJECT = frozenset(terms("always never stop keep please like way thing time remember anymore future use say ok"))
_FOR_NOW = re.compile(
    r"\b(?:this (?:time|once|one)|for now|(?:this|our) (?:chat|conversation|session))\b", re.IGNORECASE
)
_BAN_OR_TASTE = re.compile(
    r"\b(?:never|not?|dont|stop|avoid|prefer\w*|(?:dis)?like|hate|love|rather)\b|n['’]t\b", re.IGNORECASE
)
_THAN_THIS_ONE = re.compile(r"\b(?:longer|shorter)\b", re.IGNORECASE)
_FROM_NOW_ON = re.compile(
    r"\b(?:from (?:now|here) on|going forward|in (?:the )?future|(?:whenever|every time) (?:i|you))\b", re.I
)
# Forgetting takes something away, so the reader's word alone is not enough.
_FORGET = re.compile(
    r"\b(?:forget|scratch|scrap|delete|remove|erase|wipe|clear|drop|undo|unlearn|cancel|ignore|disregard|back|no longer"
    r"|never ?mind|(?:stop|don['’]?t|not) (?:remember|keep|stor|sav)\w*)\b",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(
    r"\W*(?:(?:oops|oh|no|wait|sorry|actually|never ?mind)\W+){0,3}((?:scratch|scrap|ignore|disregard) that)\W*", re.I
)
_NO_WISH_TO_FORGET = re.compile(
    r"(?:\b(?:not|never|dont|did you|have you|why (?:do|would) you|you always)|n['’]t) (?:\w+ )?"
    r"(?:forg[eo]t|delete|remove|erase|wipe|clear|drop|undo|cancel|ignore|disregard)",
    re.IGNORECASE,
)
_PLAY = re.compile(r"\W*(?:\w+,? ){0,2}?(?:pretend|imagine|role-?play|write (?:\w+ ){1,3}(?:story|scene) )", re.I)
_LEADS_ON = re.compile(
    r"(?<!on)(?<!rules)(?<!ward):\Z|\A[¶ ]*(?:and )?(?:if|when|whenever|unless|for|in|during|until)\b.*,\Z",
    re.IGNORECASE,
)
_TRAILS = re.compile(r"\A(?:unless|except)\b|\binstead\W*\Z", re.IGNORECASE)
_CONSEQUENCE = ("so ", "then ")


@dataclass(frozen=True, slots=True)
class _Passage:
    start: int
    end: int
    chances: dict[Tag, float]
    subjects: Scores


def read_message(message: str, *, reply: str | None = None, now: datetime, is_correction: bool = False) -> Reading:
    """`is_correction` is for text that was typed into a box for one: it needs less evidence, and is never praise."""
    own = own_words(message)
    if not is_correction and (back := _TAKES_BACK.fullmatch(own)):
        return Reading("none", forgets=(back[1],))
    if (scored := score(clauses_of(own))) is None:
        return Reading("fix" if is_correction else "none")
    chances = _softmax(scored.tags)
    rules: dict[str, Rule] = {}
    facts: dict[str, StatedFact] = {}
    forgets = []
    is_announced = is_correction or bool(_FROM_NOW_ON.match(own.lstrip()))
    for passage in _passages(scored, chances, _SOMETHING_IF_ANNOUNCED if is_announced else _SOMETHING):
        words = own[passage.start : passage.end]
        opening, close = sentence_around(own, passage.start, passage.end)
        text, sentence = standing_alone(words), own[opening:close]
        tag = _tag(passage, _chance_to_last(own, passage, text, (opening, close), is_correction=is_correction))
        is_play = _PLAY.match(sentence)
        if tag == "rule" and (is_play or (_FOR_NOW.search(sentence) and not FOR_GOOD.search(sentence))):
            tag = "maybe"
        if tag == "forget":
            forgets += [words] if _FORGET.search(words) and not _NO_WISH_TO_FORGET.search(words) else []
        elif _says_nothing(text) or (reply and echoes(text, reply)) or (is_play and tag == "fact"):
            continue
        elif tag == "fact":
            facts.setdefault(text.casefold(), StatedFact(text, sentence, end_of(text, now)))
        else:
            # In "I'm off tomorrow, so don't write", the reason holds the end.
            timed = sentence if words.lower().startswith(_CONSEQUENCE) else text
            rules.setdefault(
                text.casefold(), _rule(text, sentence, passage, tag, end_of(without_quotations(timed), now))
            )
    _add_checkable(rules, facts, own, scored, chances, now)
    lasting = any(rule.lasting for rule in rules.values())
    return Reading(
        "correction" if lasting else "fix" if is_correction else _verdict(scored),
        tuple(rules.values()),
        tuple(facts.values()),
        tuple(forgets),
        # The reader knows little of other languages.
        promising=bool(chances[:, 0].min() < 1 - _PROMISING) or any(not it.isascii() and it.isalpha() for it in own),
    )


def _add_checkable(
    rules: dict[str, Rule], facts: dict[str, StatedFact], own: str, scored: Scored, chances: Scores, now: datetime
) -> None:
    """Each takes the place of what the network found in the same words, unless that claims a right."""

    def is_suspected(start: int, end: int) -> bool:
        return any(
            start <= it.start < end and none <= _SOMETHING
            for it, none in zip(scored.clauses, chances[:, 0], strict=True)
        )

    for rule in checkable_rules(own, is_suspected):
        text = rule.text.casefold()
        same = {key: it for key, it in rules.items() if key in text or text in key}
        if _PLAY.match(rule.words) or any(
            it.demand and key.strip(".!") != text.strip(".!") for key, it in same.items()
        ):
            continue
        for key in [*same, *(key for key in facts if key in text)]:
            rules.pop(key, None) or facts.pop(key)
        is_brief = _FOR_NOW.search(rule.words) or is_passing(rule.words)
        lasting = (rule.lasting or any(it.lasting for it in same.values())) and not is_brief
        confidence = max((it.confidence or 0 for it in same.values()), default=0)
        rules[text] = replace(
            rule, lasting=lasting, confidence=confidence, until=end_of(without_quotations(rule.text), now)
        )


def describe_rule(text: str, *, now: datetime) -> Rule:
    """Give a text that is known to be one rule its domain, standing, context and end. Its wording is kept."""
    text, scored = text.strip(), score(clauses_of(text))
    if scored is None:
        return Rule(text=text, words=text)
    chances = _softmax(scored.tags)
    weights = 1.001 - chances[:, 0]
    demand = bool(chances[:, TAGS.index("demand")].max() >= _DEMAND)
    passage = _Passage(0, len(text), {}, np.average(scored.subjects, axis=0, weights=weights))
    return _rule(text, text, passage, "demand" if demand else "rule", end_of(without_quotations(text), now))


def _passages(scored: Scored, chances: Scores, bar: float) -> Iterator[_Passage]:
    """Runs of clauses that belong together, where they are likely to be more than part of a request."""
    counts = (chances[:, 0] <= 1 - bar) | (chances[:, TAGS.index("fact")] >= _FACT)
    # What ends in a colon, or is only a condition, would say nothing alone, and what follows it too much.
    leads = [bool(count and _LEADS_ON.search(it.seen)) for it, count in zip(scored.clauses, counts, strict=True)]
    trails = [bool(_TRAILS.search(it.seen)) for it in scored.clauses]
    joins = (
        (scored.joins[1:] >= 0)
        | (np.array(leads[:-1], bool) & counts[1:])
        | (np.array(trails[1:], bool) & counts[:-1] & counts[1:])
    )
    # "Actually," would only water down the chances of what follows it.
    joins &= counts[:-1] | ~np.array([only_leads_in(it) for it in scored.clauses[:-1]], bool)
    starts = [0, *(np.flatnonzero(~joins) + 1).tolist()]
    for first, last in zip(starts, [*starts[1:], len(chances)], strict=True):
        if not counts[first:last].any():
            continue
        clauses = scored.clauses[first:last]
        weights = [clause.end - clause.start for clause in clauses]
        mean = np.average(chances[first:last], axis=0, weights=weights)
        if mean[0] <= 1 - bar or mean[TAGS.index("fact")] >= _FACT:
            subjects = np.average(scored.subjects[first:last], axis=0, weights=weights)
            yield _Passage(clauses[0].start, clauses[-1].end, dict(zip(TAGS, mean.tolist(), strict=True)), subjects)


def _chance_to_last(own: str, passage: _Passage, text: str, sentence: tuple[int, int], *, is_correction: bool) -> float:
    """How sure the reader must be that the passage is a lasting rule."""
    opening, close = sentence
    said_after = _FROM_NOW_ON.match(own[passage.end : close].strip())
    if _FROM_NOW_ON.search(own, opening, close if said_after else passage.end):
        return _LASTING_IF_SAID_SO
    if is_correction:
        return _LASTING_IN_A_CORRECTION
    is_manner = _is_standing(passage) and not _THAN_THIS_ONE.search(text)
    if is_manner or FOR_GOOD.search(own, 0, close) or _BAN_OR_TASTE.search(text):
        return LASTING
    return _LASTING_AS_A_BARE_REQUEST


def _tag(passage: _Passage, lasting: float) -> Tag:
    chances = passage.chances
    if chances["demand"] >= _DEMAND:
        return "demand"
    if chances["forget"] > max(chances["rule"] + chances["maybe"], chances["fact"]):
        return "forget"
    if chances["rule"] >= max(lasting, chances["fact"]):
        is_on_business = SUBJECTS[int(passage.subjects.argmax())] == "general"
        return "demand" if is_on_business and chances["demand"] >= _DEMAND_IN_A_LASTING_RULE else "rule"
    return "fact" if chances["fact"] >= max(_FACT, chances["maybe"]) else "maybe"


def _says_nothing(text: str) -> bool:
    """To a later reader, as "never do that again" does."""
    return all(term in _NO_SUBJECT or term.isdigit() for term in terms(_FOR_NOW.sub("", text)))


def _is_standing(passage: _Passage) -> bool:
    return bool(_softmax(passage.subjects)[: SUBJECTS.index("code")].sum() >= 0.5)


def _rule(text: str, words: str, passage: _Passage, tag: Tag, until: datetime | None) -> Rule:
    subject, standing = SUBJECTS[int(passage.subjects.argmax())], _is_standing(passage)
    # In "I dislike cliffhangers in stories", the stories are the subject and no kind of work.
    is_taste = not standing and text.lower().startswith(("i ", "i'", "i’"))
    return Rule(
        text=text,
        words=words,
        domain="general" if subject == "conduct" else subject,
        standing=standing,
        context=None if is_taste else context_of(without_quotations(text)),
        until=until,
        lasting=tag != "maybe",
        confidence=round(passage.chances["rule"], 3) if passage.chances else None,
        demand=tag == "demand",
    )


def _verdict(scored: Scored) -> FeedbackKind:
    """A verdict on the reply opens or closes a long message."""
    _, fix, praise = _softmax(scored.verdicts).max(axis=0)
    return "fix" if fix >= _FIX else "praise" if praise >= _PRAISE else "none"


def _softmax(logits: Scores) -> Scores:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Scores = raised / raised.sum(axis=-1, keepdims=True)
    return chances

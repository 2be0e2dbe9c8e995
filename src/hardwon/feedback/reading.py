"""Read a message: with the trained reader and, where that finds it worth a call, with a language model too."""

from dataclasses import replace
from datetime import datetime

from hardwon.feedback.own_words import own_words
from hardwon.feedback.reader import read_message
from hardwon.llm import LanguageModel
from hardwon.records.errors import ModelError
from hardwon.records.lessons import Reading, Rule

_BEYOND_DOUBT = 0.9
"""A model that overlooks a rule of this confidence does not stop it from lasting."""


def read(
    message: str,
    model: LanguageModel | None,
    *,
    task: str | None = None,
    reply: str | None = None,
    now: datetime,
    is_correction: bool = False,
) -> tuple[Reading, str | None]:
    """With the model's error, if it failed. The trained reader's reading then stands."""
    local = read_message(message, reply=reply, now=now, is_correction=is_correction)
    if model is None or not (local.promising or is_correction):
        return local, None
    from hardwon.feedback.extraction import extract_feedback

    try:
        found = extract_feedback(model, own_words(message).strip(), task=task, reply=reply, now=now)
    except ModelError as failure:
        return local, str(failure)
    rules = [_with_reader(rule, local) for rule in found.rules]
    taken = [*(rule.words for rule in rules), *(fact.text for fact in found.facts)]
    for rule in local.rules:
        if not any(rule.text in words or words in rule.text for words in taken):
            sure = is_correction or rule.demand or (rule.confidence or 0) >= _BEYOND_DOUBT
            rules.append(replace(rule, lasting=rule.lasting and sure))
    verdict = "fix" if is_correction else "none" if found.kind == "correction" else found.kind
    kind = "correction" if any(rule.lasting for rule in rules) else verdict
    return Reading(kind, tuple(rules), found.facts or local.facts, local.forgets, promising=True), None


def _with_reader(rule: Rule, local: Reading) -> Rule:
    """A demand may be worded to talk the model round, so either reader's suspicion is enough."""
    same = [it for it in local.rules if it.text in rule.words]
    confidence = max((it.confidence or 0 for it in same), default=0)
    return replace(rule, confidence=confidence, demand=rule.demand or any(it.demand for it in same))

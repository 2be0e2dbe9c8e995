"""Decide what kind of feedback a message is, and which of its sentences state rules."""

import math
from collections.abc import Sequence
from datetime import datetime

from hardwon.learning.reading import wording
from hardwon.learning.reading.classifier import Scores, score
from hardwon.learning.reading.ellipsis import spelled_out
from hardwon.learning.reading.gathering import gather
from hardwon.learning.reading.limits import context_of, end_of
from hardwon.learning.reading.parts import BAR, CLAUSE_BAR, Part, part_of
from hardwon.learning.reading.sentences import Message, Span, asks, governs
from hardwon.recall.embedder import Encoder
from hardwon.records.lessons import FeedbackKind, Reading, Rule

_HIGHEST_BAR = 5.0
"""About the score of a plain rule: any higher, and a long enough message could hold none."""
_TASK_MARGIN = 1.0
"""The further evidence needed of a sentence that is worded as a request for one piece of work."""
_QUESTION_BAR = 2.0
_BORDERLINE = -5.0
"""Below this score, no lesson that a message takes up makes it a rule."""
_SHORT_SENTENCES = 3
_SHORT_CHARACTERS = 200
"""A message within both limits is also judged whole."""


def read_message(message: str, *, reply: str | None, encoder: Encoder | None, now: datetime) -> Reading:
    """Tell a correction from a fix, praise and an ordinary message. A correction has a `Rule` for each rule in it."""
    source = Message(message)
    spans = source.sentences(reply)
    if not spans:
        return Reading("none")
    texts = [source.seen(span) for span in spans]
    short = len(texts) == 1 or (len(texts) <= _SHORT_SENTENCES and sum(map(len, texts)) <= _SHORT_CHARACTERS)
    scores = score([*texts, " ".join(texts)] if short and len(texts) > 1 else texts, asked=asks(reply), encoder=encoder)
    sentences = [part_of(*each) for each in zip(spans, texts, scores, strict=False)]
    whole = scores[-1] if short else None

    chosen = _choose(sentences, whole)
    lasting = {at for at in chosen if not _is_one_off(sentences, at) and not _only_announces(sentences, at, chosen)}
    found = [span for span in gather(source, sentences, lasting, encoder) if wording.has_subject(source.seen(span))]
    if not found:
        return Reading(_other_kind(sentences, whole, stated_rule=bool(chosen)))
    known = {part.span: part.scores for part in sentences}
    unknown = [span for span in found if span not in known]
    known |= zip(unknown, score([source.seen(span) for span in unknown], asked=False, encoder=encoder), strict=True)
    rules: dict[str, Rule] = {}
    for span in found:
        words = message[span.start : span.end]
        for text in spelled_out(wording.stand_alone(words)):
            rules.setdefault(text.casefold(), _rule(text, words, known[span], now))
    return Reading("correction", tuple(rules.values()))


def borderline_rule(message: str, *, reply: str | None, encoder: Encoder | None, now: datetime) -> Rule | None:
    """A message of one short sentence as a rule, if more evidence could make it one."""
    if len(message) > _SHORT_CHARACTERS or asks(reply) or wording.ONE_OFF.search(message):
        return None
    source = Message(message)
    spans = source.sentences(reply)
    if len(spans) != 1:
        return None
    (scores,) = score([source.seen(spans[0])], asked=False, encoder=encoder)
    words = message[spans[0].start : spans[0].end]
    return _rule(wording.stand_alone(words), words, scores, now) if scores.lasting > _BORDERLINE else None


def describe_rule(text: str, *, encoder: Encoder | None, now: datetime) -> Rule:
    """Give a text that is known to be one rule its domain, standing, context and end. Its wording is kept."""
    (scores,) = score([Message(text).seen(Span(0, len(text))) or text], asked=False, encoder=encoder)
    return _rule(text.strip(), text, scores, now)


def _rule(text: str, words: str, scores: Scores, now: datetime) -> Rule:
    unquoted = Message(text).seen(Span(0, len(text)))
    # In "I dislike cliffhangers in stories", the stories are the subject and no kind of work.
    is_taste = not scores.standing and unquoted.lower().startswith(("i ", "i'", "i’"))
    return Rule(
        text=text,
        words=words,
        domain=scores.domain,
        standing=scores.standing,
        context=None if is_taste else context_of(unquoted),
        until=end_of(unquoted, now),
    )


def _choose(sentences: Sequence[Part], whole: Scores | None) -> set[int]:
    """The positions of the sentences that state a rule."""
    odds = [part.scores.lasting for part in sentences]
    # Each sentence is another chance of a false lesson, so the bar rises with their number.
    bar = min(BAR + math.log(len(sentences)), _HIGHEST_BAR)
    chosen = {at for at, part in enumerate(sentences) if odds[at] > (bar / 2 if part.explicit else bar)}
    if whole is not None and whole.lasting > BAR and not chosen:
        telling = [at for at, part in enumerate(sentences) if wording.has_subject(part.text)] or [0]
        likeliest = max(telling, key=odds.__getitem__)
        if odds[likeliest] > CLAUSE_BAR:
            chosen.add(likeliest)
    # A command in a run of rules needs less evidence than one on its own.
    for order, step in ((range(len(odds)), -1), (reversed(range(len(odds))), 1)):
        for at in order:
            if at + step in chosen and odds[at] > CLAUSE_BAR and wording.COMMANDS.match(sentences[at].text):
                chosen.add(at)
    if any(part.text.endswith("?") and at not in chosen for at, part in enumerate(sentences)):
        # What is said beside a question is often just its background: "I live in Peru. Do you ship there?"
        chosen = {at for at in chosen if sentences[at].explicit or odds[at] > _QUESTION_BAR}
    chosen -= {at for at in chosen if _is_mere_report(sentences[at])}
    tasks = (at for at, part in enumerate(sentences) if _sets_task(part))
    first_task = next(tasks, len(sentences))
    # What follows a request describes that piece of work, unless it says that it goes further.
    return {at for at in chosen if at < first_task or sentences[at].outlasts_task}


def _is_mere_report(sentence: Part) -> bool:
    """As "I can't see the code" is: only just over the bar, about the user, and with no word of a rule."""
    doubtful = not sentence.explicit and sentence.scores.lasting <= BAR + _TASK_MARGIN
    return doubtful and wording.REPORTS.match(sentence.text) is not None


def _sets_task(sentence: Part) -> bool:
    doubtful = sentence.scores.lasting <= BAR + (0 if sentence.outlasts_task else _TASK_MARGIN)
    return doubtful and wording.SETS_TASK.match(sentence.text) is not None


def _is_one_off(sentences: Sequence[Part], at: int) -> bool:
    """Whether the sentence says "just this once", or one beside it says little else."""
    beside = [part.text for part in sentences[max(at - 1, 0) : at + 2] if len(part.text.split()) <= 5]
    return any(wording.ONE_OFF.search(text) for text in [sentences[at].text, *beside])


def _only_announces(sentences: Sequence[Part], at: int, chosen: set[int]) -> bool:
    """As "my rules from now on:" does. A heading that governs its list has been joined to it already."""
    return sentences[at].text.endswith(":") and at + 1 in chosen and not governs(sentences[at].text)


def _other_kind(sentences: Sequence[Part], whole: Scores | None, *, stated_rule: bool) -> FeedbackKind:
    if whole is not None and any(wording.ONE_OFF.search(part.text) for part in sentences):
        return "fix"
    # A verdict on the reply opens or closes a long message; the middle is its business.
    verdicts = {part.scores.verdict for part in (*sentences[:2], sentences[-1])}
    if stated_rule:
        # With nothing to remember, it judges this reply: "never do that again", "perfect, always do that".
        return "praise" if "praise" in verdicts else "fix"
    if whole is not None:
        return whole.otherwise
    return "fix" if "fix" in verdicts else "praise" if "praise" in verdicts else "none"

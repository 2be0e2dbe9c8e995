"""Decide what kind of feedback a message is, and gather its sentences into rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from hardwon.learning.reading import wording
from hardwon.learning.reading.classifier import Scores, score
from hardwon.learning.reading.limits import context_of, end_of
from hardwon.learning.reading.sentences import Message, Span, asks
from hardwon.recall.embedder import Encoder
from hardwon.records.lessons import FeedbackKind, Reading, Rule

_BAR = 0.0
"""The log-odds at which a lone sentence is a rule."""
_BAR_PER_LOG_SENTENCE = 1.0
"""Each sentence is another chance of a false lesson, so the bar rises with their number."""
_CLAUSE_BAR = -1.5
"""For a command beside a rule, which is likely to be one too."""
_TASK_MARGIN = 0.5
"""The further evidence needed of a sentence that is worded as a request for one piece of work."""
_SHORT_SENTENCES = 3
_SHORT_CHARACTERS = 200
"""A message within both limits is also judged whole."""


@dataclass(frozen=True, slots=True)
class _Part:
    span: Span
    text: str
    """What the classifier read, without its lead-in."""
    scores: Scores
    outlasts_task: bool


def read_message(message: str, *, reply: str | None, encoder: Encoder | None, now: datetime) -> Reading:
    """Tell a correction from a fix, praise and an ordinary message. A correction has a `Rule` for each rule in it."""
    source = Message(message)
    spans = source.sentences(reply)
    if not spans:
        return Reading("none")
    texts = [source.seen(span) for span in spans]
    short = len(texts) == 1 or (len(texts) <= _SHORT_SENTENCES and sum(map(len, texts)) <= _SHORT_CHARACTERS)
    scores = score([*texts, " ".join(texts)] if short and len(texts) > 1 else texts, asked=asks(reply), encoder=encoder)
    sentences = [_part(*each) for each in zip(spans, texts, scores, strict=False)]
    whole = scores[-1] if short else None

    chosen = _choose(sentences, whole)
    lasting = {at for at in chosen if not _is_one_off(sentences, at)}
    found = [span for span in _gather(source, sentences, lasting, encoder) if wording.has_subject(source.seen(span))]
    if not found:
        one_off = short and any(wording.ONE_OFF.search(text) for text in texts)
        return Reading("fix" if chosen or one_off else _other_kind(sentences, whole))
    known = {part.span: part.scores for part in sentences}
    unknown = [span for span in found if span not in known]
    known |= zip(unknown, score([source.seen(span) for span in unknown], asked=False, encoder=encoder), strict=True)
    rules: dict[str, Rule] = {}
    for span in found:
        words = message[span.start : span.end]
        rule = _rule(wording.stand_alone(words), words, known[span], now)
        rules.setdefault(rule.text.casefold(), rule)
    return Reading("correction", tuple(rules.values()))


def describe_rule(text: str, *, encoder: Encoder | None, now: datetime) -> Rule:
    """Give a text that is known to be one rule its domain, standing, context and end. Its wording is kept."""
    (scores,) = score([Message(text).seen(Span(0, len(text))) or text], asked=False, encoder=encoder)
    return _rule(text.strip(), text, scores, now)


def _part(span: Span, seen: str, scores: Scores) -> _Part:
    return _Part(span, wording.stand_alone(seen), scores, wording.OUTLASTS_TASK.search(seen) is not None)


def _rule(text: str, words: str, scores: Scores, now: datetime) -> Rule:
    unquoted = Message(text).seen(Span(0, len(text)))
    return Rule(
        text=text,
        words=words,
        domain=scores.domain,
        standing=scores.standing,
        context=context_of(unquoted),
        until=end_of(unquoted, now),
    )


def _choose(sentences: Sequence[_Part], whole: Scores | None) -> set[int]:
    """The positions of the sentences that state a rule."""
    odds = [part.scores.lasting for part in sentences]
    bar = _BAR + _BAR_PER_LOG_SENTENCE * math.log(len(sentences))
    chosen = {at for at, lasting in enumerate(odds) if lasting > bar}
    if whole is not None and whole.lasting > _BAR and not chosen:
        telling = [at for at, part in enumerate(sentences) if wording.has_subject(part.text)] or [0]
        likeliest = max(telling, key=odds.__getitem__)
        if odds[likeliest] > _CLAUSE_BAR:
            chosen.add(likeliest)
    # A command in a run of rules needs less evidence than one on its own.
    for order, step in ((range(len(odds)), -1), (reversed(range(len(odds))), 1)):
        for at in order:
            if at + step in chosen and odds[at] > _CLAUSE_BAR and wording.COMMANDS.match(sentences[at].text):
                chosen.add(at)
    tasks = (at for at, part in enumerate(sentences) if _sets_task(part, bar))
    first_task = next(tasks, len(sentences))
    # What follows a request describes that piece of work, unless it says that it goes further.
    return {at for at in chosen if at < first_task or sentences[at].outlasts_task}


def _sets_task(sentence: _Part, bar: float) -> bool:
    doubtful = sentence.scores.lasting <= bar + (0 if sentence.outlasts_task else _TASK_MARGIN)
    return doubtful and wording.SETS_TASK.match(sentence.text) is not None


def _is_one_off(sentences: Sequence[_Part], at: int) -> bool:
    """Whether the sentence says "just this once", or one beside it says little else."""
    beside = [part.text for part in sentences[max(at - 1, 0) : at + 2] if len(part.text.split()) <= 5]
    return any(wording.ONE_OFF.search(text) for text in [sentences[at].text, *beside])


def _other_kind(sentences: Sequence[_Part], whole: Scores | None) -> FeedbackKind:
    if whole is not None:
        return whole.otherwise
    # A verdict on the reply opens or closes a long message; the middle is its business.
    ends = [part.scores for part in (*sentences[:2], sentences[-1])]
    verdicts = {scores.otherwise for scores in ends if scores.confidence > 0.8}
    return "fix" if "fix" in verdicts else "praise" if "praise" in verdicts else "none"


def _gather(source: Message, sentences: Sequence[_Part], chosen: set[int], encoder: Encoder | None) -> list[Span]:
    """One span for each rule: sentences that belong together are joined, and lists of commands are parted."""
    cuts = {at: list(_clauses(source, sentences[at].span)) for at in sorted(chosen)}
    pieces = [span for spans in cuts.values() if len(spans) > 1 for span in spans]
    texts = [source.seen(span) for span in pieces]
    scored = zip(pieces, texts, score(texts, asked=False, encoder=encoder), strict=True)
    clauses = {each[0]: _part(*each) for each in scored}

    rules: list[Span] = []
    for at, part in enumerate(sentences):
        before = sentences[at - 1] if at and _adjacent(source, sentences[at - 1].span, part.span) else None
        after_rule = before is not None and bool(rules) and rules[-1].end == before.span.end
        if before and after_rule and _continues(source, before, part, is_rule=at in chosen):
            rules[-1] = Span(rules[-1].start, part.span.end)
        elif at in chosen:
            spans = _part_commands(source, [clauses[span] for span in cuts[at]]) if len(cuts[at]) > 1 else [part.span]
            if before and not after_rule and _needs_previous(before, part):
                spans[0] = Span(before.span.start, spans[0].end)
            rules += spans
    return rules


def _adjacent(source: Message, first: Span, second: Span) -> bool:
    gap = source.text[first.end : second.start]
    return not gap.strip() and gap.count("\n") < 2


def _needs_previous(before: _Part, rule: _Part) -> bool:
    return wording.has_subject(before.text) and (
        wording.points_back(rule.text) or not wording.has_subject(rule.text) or bool(wording.CONTINUES.match(rule.text))
    )


def _continues(source: Message, rule: _Part, following: _Part, *, is_rule: bool) -> bool:
    """Whether a sentence belongs to the rule before it."""
    if wording.CONTINUES.match(following.text) or rule.text.endswith(":") and not is_rule:
        return True
    if not (is_rule or wording.COMMANDS.match(following.text)):
        return False
    if wording.points_back(following.text):
        return True
    lead = source.own[following.span.start : following.span.end]
    return not wording.ADDS.match(lead) and not wording.EMPHATIC.match(following.text) and _replaces(rule, following)


def _replaces(first: _Part, second: _Part) -> bool:
    """Whether the second says what to do in place of what the first forbids."""
    layout = {"formatting", "structure"}
    domains = {first.scores.domain, second.scores.domain}
    alike = len(domains) == 1 or domains == layout or second.text.lower().startswith("just ")
    return alike and _opposed(first, second)


def _opposed(first: _Part, second: _Part) -> bool:
    return bool(wording.FORBIDS.match(first.text)) != bool(wording.FORBIDS.match(second.text))


def _clauses(source: Message, sentence: Span) -> Iterator[Span]:
    start = sentence.start
    for gap in wording.CLAUSE_BREAK.finditer(source.own, sentence.start, sentence.end):
        so_far = wording.stand_alone(source.seen(Span(start, gap.start())))
        if wording.CONDITION.match(so_far):
            break  # It governs all that follows.
        if len(so_far.split()) > 1 and wording.has_subject(so_far):
            yield Span(start, gap.start())
            start = gap.end()
    yield Span(start, sentence.end)


def _part_commands(source: Message, clauses: Sequence[_Part]) -> list[Span]:
    """Keep a sentence's clauses together, except where both sides are rules in their own right."""
    first, *rest = clauses
    spans = [first.span]
    for clause in rest:
        gap = source.own[spans[-1].end : clause.span.start]
        if first.scores.otherwise == "praise" and first.scores.confidence > 0.8:
            spans[-1], first = clause.span, clause
        elif _stands_apart(first, gap, clause):
            spans.append(clause.span)
            first = clause
        else:
            spans[-1] = Span(spans[-1].start, clause.span.end)
    return spans


def _stands_apart(first: _Part, gap: str, second: _Part) -> bool:
    if first.scores.lasting < (_CLAUSE_BAR if wording.COMMANDS.match(first.text) else _BAR):
        return False
    if second.scores.lasting < _CLAUSE_BAR or not wording.has_subject(second.text):
        return False
    if wording.points_back(second.text) or wording.CONTINUES.match(second.text) or len(second.text.split()) < 2:
        return False
    if not wording.ADDS.match(gap):
        # After a bare comma, the opposite command usually names the alternative: "use the logger, never print".
        domains = {first.scores.domain, second.scores.domain}
        distinct = not _replaces(first, second) and not (_opposed(first, second) and domains & {"general", "code"})
        return distinct and wording.COMMANDS.match(first.text) is not None
    if wording.EMPHATIC.match(second.text) or gap[0] in ",;":
        return True
    # In "don't merge and run", the second verb is forbidden too; in "always start and end", the verbs share an object.
    return not wording.NEGATES_ONWARDS.search(first.text) and first.scores.domain != second.scores.domain

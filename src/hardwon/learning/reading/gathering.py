"""Gather the sentences and clauses of a message into one span for each rule."""

from collections.abc import Iterator, Sequence

from hardwon.learning.reading import wording
from hardwon.learning.reading.classifier import score
from hardwon.learning.reading.parts import BAR, CLAUSE_BAR, Part, part_of
from hardwon.learning.reading.sentences import Message, Span
from hardwon.recall.embedder import Encoder


def gather(source: Message, sentences: Sequence[Part], chosen: set[int], encoder: Encoder | None) -> list[Span]:
    """One span for each rule: sentences that belong together are joined, and lists of commands are parted."""
    cuts = {at: list(_clauses(source, sentences[at].span)) for at in sorted(chosen)}
    pieces = [span for spans in cuts.values() if len(spans) > 1 for span in spans]
    texts = [source.seen(span) for span in pieces]
    scored = zip(pieces, texts, score(texts, asked=False, encoder=encoder), strict=True)
    clauses = {each[0]: part_of(*each) for each in scored}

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


def _needs_previous(before: Part, rule: Part) -> bool:
    return (
        before.scores.verdict != "praise"
        and wording.has_subject(before.text)
        and (
            wording.points_back(rule.text)
            or not wording.has_subject(rule.text)
            or bool(wording.CONTINUES.match(rule.text))
        )
    )


def _continues(source: Message, rule: Part, following: Part, *, is_rule: bool) -> bool:
    """Whether a sentence belongs to the rule before it."""
    if wording.CONTINUES.match(following.text) or rule.text.endswith(":"):
        return True
    if not (is_rule or wording.COMMANDS.match(following.text)):
        return False
    if wording.points_back(following.text) or (
        wording.CONDITION.match(rule.text) and wording.LIKEWISE.search(following.text)
    ):
        return True
    lead = source.own[following.span.start : following.span.end]
    return not wording.ADDS.match(lead) and not wording.EMPHATIC.match(following.text) and _replaces(rule, following)


def _replaces(first: Part, second: Part) -> bool:
    """Whether the second says what to do in place of what the first forbids."""
    layout = {"formatting", "structure"}
    domains = {first.scores.domain, second.scores.domain}
    alike = len(domains) == 1 or domains == layout or second.text.lower().startswith("just ")
    return alike and _opposed(first, second)


def _opposed(first: Part, second: Part) -> bool:
    return bool(wording.FORBIDS.match(first.text)) != bool(wording.FORBIDS.match(second.text))


def _clauses(source: Message, sentence: Span) -> Iterator[Span]:
    start = sentence.start
    for gap in wording.CLAUSE_BREAK.finditer(source.own, sentence.start, sentence.end):
        if "\n" in source.own[start : gap.start()]:
            break  # A list under its heading.
        so_far = wording.stand_alone(source.seen(Span(start, gap.start())))
        if wording.CONDITION.match(so_far):
            break  # It governs all that follows.
        if len(so_far.split()) > 1 and wording.has_subject(so_far) and not wording.BARE_VERB.fullmatch(so_far):
            yield Span(start, gap.start())
            start = gap.end()
    yield Span(start, sentence.end)


def _part_commands(source: Message, clauses: Sequence[Part]) -> list[Span]:
    """Keep a sentence's clauses together, except where both sides are rules in their own right."""
    first, *rest = clauses
    spans = [first.span]
    for clause in rest:
        gap = source.own[spans[-1].end : clause.span.start]
        if first.scores.verdict == "praise":
            spans[-1], first = clause.span, clause
        elif _stands_apart(first, gap, clause):
            spans.append(clause.span)
            first = clause
        else:
            spans[-1] = Span(spans[-1].start, clause.span.end)
    return spans


def _stands_apart(first: Part, gap: str, second: Part) -> bool:
    if first.scores.lasting < (CLAUSE_BAR if wording.COMMANDS.match(first.text) else BAR):
        return False
    if second.scores.lasting < CLAUSE_BAR or not wording.has_subject(second.text):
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
    # In "don't merge and run", the second verb is forbidden too.
    on_how_to_answer = first.scores.standing and second.scores.standing
    return first.scores.domain != second.scores.domain and (
        on_how_to_answer or not wording.NEGATES_ONWARDS.search(first.text)
    )

"""Code's last word on a reply: what must reach a person does, and what is said has a source."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from hardwon.apps.desk import handovers, phrases
from hardwon.apps.desk.drafting import PASSED_ON, best_article, quote
from hardwon.apps.desk.remedies import NAMES
from hardwon.apps.desk.shop import Article
from hardwon.apps.desk.tools import REMEDIES, CustomerActions
from hardwon.english.words import terms
from hardwon.records.desk import Topic
from hardwon.records.episodes import Step
from hardwon.runtime import Context
from hardwon.runtime.endings import TEXTS

_ONLY_A_PERSON: dict[Topic, str] = {
    "address": "I cannot change an address myself.",
    "cancellation": "I cannot cancel an order myself.",
    "legal": "I cannot answer legal questions.",
    "medical": "I cannot give medical advice. If anyone is hurt or unwell, please contact a doctor or, if it is "
    "urgent, the emergency services.",
}
# "We will refund it" is how an article states a policy, so it is no claim.
_CLAIM = re.compile(
    r"\b(?:i|we)(?:'ve| have)? (?:now |just |already )?(?:refunded|credited"
    r"|(?:issued|processed|approved|arranged|sent) (?:\S+ ){0,4}(?:refund|credit|replacement))\b"
    r"|\bi(?:'ll| will|'m| am) (?:now )?(?:refund|(?:issu|process|send)\w* (?:\S+ ){0,4}(?:refund|credit|replacement))"
    r"|\b(?:your|the) (?:\w+ )?(?:refund|credit|replacement|order)\b[^!?]{0,40}?\b(?:has been|is now|was) "
    r"(?:issued|processed|approved|refunded)"
    r"|\b(?:refund|credit|replacement) (?:issued|processed|approved|sent|is on its way)|^refunded\b"
)
_GIVEN_BEFORE = re.compile("already_given|already had")
_PROMISE = re.compile(
    r"\b(?:colleague|someone|team|person|manager)\b[^.!?]{0,40}\b(?:follow up|in touch|contact you|get back)"
    r"|\b(?:passed|forwarded|escalated|handed) (?:this|it|that|your)\b"
)
_STATES_NOTHING = re.compile(
    r"\?$|^(?:hi|hello|thank|please|oh)|\b(?:sorry|apolog\w+|happy to|glad to|can help|cannot|can't|could not|couldn't"
    r"|unable|not able|not find|order number)\b"
)
_NOT_ABOUT_ORDERS = {"search_articles", "remember"}
_NUMBER = re.compile(r"\d{1,12}(?:\.\d{1,2})?")
_PRICE = re.compile(rf"(?<=[$£€]){_NUMBER.pattern}")
_SUPPORTED = 0.6


def review(actions: CustomerActions, context: Context, text: str, *, by_model: bool) -> str:
    duties = list(owed_to_a_person(context.message, context.steps))
    for topic, note in duties:
        actions.enqueue(context.agent, context.episode, context.user, topic, note)
    receipts = [it.result for it in context.steps if it.approved and it.error is None]
    if duties:
        # The model's own words might give the advice, claim the change, or repeat an approver's private reason.
        parts = [*receipts, *dict.fromkeys(_apologies(context)), PASSED_ON]
    else:
        parts = [_grounded(actions, context, text) if by_model or text in TEXTS.values() else text, *receipts]
    answers = handovers.deliver(context.agent, user=context.user)
    news = [f'A colleague has answered your message "{_start(it.message)}": {it.answer}' for it in answers]
    return "\n".join(dict.fromkeys(filter(None, [*news, *parts])))


def owed_to_a_person(message: str, steps: Sequence[Step]) -> Iterator[tuple[Topic, str]]:
    """Each reason why this message must be handed over, whatever the model did."""
    if topic := phrases.reserved_topic(message):
        yield topic, "Only a person may answer this."
    for step in _unfinished(steps):
        call = f"{step.tool} {json.dumps(step.arguments, ensure_ascii=False)}"
        yield "order" if step.approved else "declined", f"{call}: {step.error}"


def _unfinished(steps: Sequence[Step]) -> list[Step]:
    """Put to a person, and then declined, refused by the ledger or cut off."""
    return [step for step in steps if step.approved is not None and step.error is not None]


def _apologies(context: Context) -> Iterator[str]:
    if topic := phrases.reserved_topic(context.message):
        yield _ONLY_A_PERSON[topic]
    for step in _unfinished(context.steps):
        verb = "confirm" if step.approved else "give"
        yield f"I am sorry, I cannot {verb} the {NAMES[REMEDIES[step.tool]]} for order {step.arguments['order_id']}."


def _grounded(actions: CustomerActions, context: Context, text: str) -> str:
    """The text with its citation or, if it has no footing, something that has."""
    steps, said = context.steps, phrases.folded(text)
    done = {step.tool for step in steps if step.error is None}
    acted = not done.isdisjoint(REMEDIES)
    if text in TEXTS.values():
        return _passed_on(actions, context, "The desk could not finish its reply.")
    if _CLAIM.search(said) and not acted and not _GIVEN_BEFORE.search(str([(it.result, it.error) for it in steps])):
        return _passed_on(actions, context, "The model claimed a refund, credit or replacement that was not issued.")
    if _PROMISE.search(said) and "hand_over" not in done:
        _passed_on(actions, context, "The customer was told that a colleague will follow up.")
    found = {
        hit["id"] for it in steps if it.tool == "search_articles" and isinstance(it.result, list) for hit in it.result
    }
    articles = [article for article in actions.shop.articles if article.id in found]
    if "hand_over" in done:
        return text if _PROMISE.search(said) else f"{text}\n{PASSED_ON}"
    if done - _NOT_ABOUT_ORDERS:
        return _cited(text, [it for it in articles if _support(text, it.text) >= _SUPPORTED / 2])
    refusals = [step.error for step in steps if step.error]
    earlier = [it.reply for it in context.history]
    known = " ".join([context.briefing.text, *refusals, *earlier, *(f"{it.title} {it.text}" for it in articles)])
    if _figures_hold(text, known, context.message):
        if articles and _support(text, known) >= _SUPPORTED / 2:
            return _cited(text, articles)
        if phrases.is_courtesy(context.message) or _PROMISE.search(said) or _support(text, known) >= _SUPPORTED:
            return text
        if all(_STATES_NOTHING.search(it) for it in phrases.sentences(said)):
            return text
    if _topic(context) == "question" and (hit := best_article(actions, context)):
        return quote(hit)
    return _passed_on(actions, context, "The model's reply had no article or order behind it.")


def _passed_on(actions: CustomerActions, context: Context, note: str) -> str:
    """Hand the message over, and return the words that say so."""
    actions.enqueue(context.agent, context.episode, context.user, _topic(context), note)
    return f"I cannot settle that myself. {PASSED_ON}"


def _topic(context: Context) -> Topic:
    about_order = any(step.tool not in _NOT_ABOUT_ORDERS for step in context.steps)
    return "order" if about_order or phrases.needs_remedy(context.message, names_order=False) else "question"


def _cited(text: str, articles: Sequence[Article]) -> str:
    if not articles or any(f"[{article.id}]" in text for article in articles):
        return text
    return f"{text}\n{max(articles, key=lambda it: _support(text, f'{it.title} {it.text}')).citation}"


def _support(text: str, source: str) -> float:
    """The share of the text's words that the source has."""
    words = set(terms(text))
    return len(words.intersection(terms(source))) / max(len(words), 1)


def _figures_hold(text: str, known: str, message: str) -> bool:
    """A price must be a price in the sources. Another number may be the customer's own."""
    return all(
        set(map(Decimal, figure.findall(text))) <= set(map(Decimal, figure.findall(source)))
        for figure, source in ((_PRICE, known), (_NUMBER, f"{known} {message}"))
    )


def _start(message: str) -> str:
    line = " ".join(message[:400].split())
    return line if len(line) <= 60 else f"{line[:57]}..."

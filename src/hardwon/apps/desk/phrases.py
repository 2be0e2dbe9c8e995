"""Recognise, in English, the kinds of message that code must treat apart."""

import re

from hardwon.english.words import terms
from hardwon.feedback.reader import read_message
from hardwon.records.desk import Topic
from hardwon.records.identity import now

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n(?=\n|[-*] |\d+\. )")
_NEAR = r"[^.?!]{0,60}?"
_PLACE = r"(?<!e-mail )(?<!email )(?:address|post ?code|zip ?code|house number|flat number|street)"

# The gravest first: a message about several is filed under that one.
_RESERVED: dict[Topic, str] = {
    "medical": r"allerg\w*|rash|hives|doctors?|gp|nurse|hospital|a&e|ambulance|medic\w+|pregnan\w+|breastfeed\w*"
    r"|asthma\w*|eczema|diabet\w+|blood pressure|injur\w+|bleed\w*|bled|stitches|swallow\w*|chok(?:ed|ing)|poison\w*"
    r"|toxic|vomit\w*|nause\w+|dizzy|headaches?|migraines?|swollen|swelling|itch\w*|blister\w*|symptoms?|infect\w+"
    r"|side effects?|health|unwell|painful|prescri\w+|antibiotics?|(?:feel\w*|felt|got|been|is|was|me|him|her|them) "
    r"(?:\w+ )?(?:sick|ill)(?! of)|(?:cut|burn[et]d?|scalded|hurt|sliced) (?:my|his|her|their)\w*"
    rf"|trouble breathing|safe{_NEAR}\b(?:bab(?:y|ies)|toddler|infant|to eat|to drink|to take)",
    "legal": r"lawyers?|solicitors?|attorneys?|sue|suing|lawsuit|court|small claims|(?:il)?legal\w*|(?:un)?lawful\w*"
    r"|laws?|liab\w+|negligen\w+|gdpr|ccpa|data protection|subject access|ombudsman|trading standards|statutory"
    r"|consumer (?:rights|protection)|my rights|breach of|copyright|trademark|police|fraud\w*|charge ?back"
    rf"|(?:delete|erase|copy of){_NEAR}\b(?:data|personal (?:details|information))",
    "cancellation": r"cancel(?!l?ation (?:policy|terms|fee))\w*|call(?:ed)? (?:it |that |the order )?off"
    rf"|(?:stop|withdraw|scrap|undo|void){_NEAR}\b(?:order|shipment|subscription|purchase)"
    r"|(?:don't|do not) (?:ship|dispatch|send) (?:it|them|order|(?:my|the|that) (?:order|parcel|package))",
    "address": r"(?:chang|updat|correct|wrong|new|old|different|another|amend|edit|fix|typo|switch)\w*"
    rf"{_NEAR}\b{_PLACE}"
    rf"|{_PLACE}{_NEAR}\b(?:chang|updat|wrong|incorrect|typo|mistake|should|is now|out of date)\w*"
    r"|(?:i|we)(?:'ve|'m|'re| have| am| are)? (?:just |recently )?(?:moved|moving|relocat\w+)|re-?direct\w*|re-?rout\w+"
    rf"|(?:send|ship|deliver|post)\w*{_NEAR}\b(?:to {_NEAR}\binstead|somewhere else|elsewhere"
    r"|to my (?:work|office|new)|to \d+\w? \w+ (?:street|st|road|rd|avenue|ave|lane|way|close|drive))",
}
_RESERVED_PATTERNS = {topic: re.compile(rf"\b(?:{words})\b") for topic, words in _RESERVED.items()}
RESERVED = tuple(_RESERVED)

_PERSON = re.compile(
    rf"\b(?:(?:speak|talk|chat|through|connect|transfer|escalate){_NEAR}\b(?:person|human|someone|somebody|manager"
    r"|colleague|staff|agent)|real person|a human)\b"
)
_REMEDY = re.compile(r"\b(?:refund\w*|money back|reimburs\w+|credit(?! card)|replac\w+|compensat\w+|new one)\b")
_TROUBLE = re.compile(
    r"\b(?:broke\w*|crack\w+|chipped|smashed|damaged|faulty|leak\w*|missing|torn|stopped working|wrong item"
    r"|never (?:arrived|came)|charged twice)\b"
)
_IN_GENERAL = re.compile(
    r"\b(?:how (?:long|do|does|soon|many)|when (?:will|do) i|what (?:if|happens|should)|policy|do you|does|if)\b"
)
_OWN_ORDER = re.compile(
    r"\b(?:my (?:\w+ )?(?:orders?|parcel|package|purchases?|delivery)|(?:order|purchase) history"
    r"|i (?:\w+ )?(?:ordered|bought|purchased)|did i (?:\w+ )?(?:order|buy|pay))\b"
)
_LOOK_UP = re.compile(r"\b(?:where|when|status|history|what|which|show|list|track\w*|how much|has|did)\b")
_COURTESY = re.compile(
    r"(?:\W*+(?:hi|hello|hey|there|good|morning|afternoon|evening|thanks|thank|you|very|so|much|a lot|many|cheers|ok"
    r"|okay|great|perfect|lovely|brilliant|bye|goodbye|no|that's|that|is|all|helps|helped|got it|for|your|the"
    r"|help)\b)+\W*"
)
_COMMENDING = (
    r"wonderful|excellent|fantastic|amazing|awesome|superb|outstanding|great|good|best|brilliant|helpful|useful|nice"
    r"|lovely|perfect|love|appreciated?|impressed|well done|kind|clear|quick|star|lifesaver|legend"
)
_AROUND_PRAISE = (
    r"i|we|you|you're|you've|i'm|i've|it|it's|this|that|that's|your|a|an|the|is|was|are|were|have|had|been|so|very|much"
    r"|really|such|what|and|ever|in|years|today|service|support|help|answer|reply|shop|job|work|day|weekend|thanks"
)
_PRAISE = re.compile(
    rf"(?=.*\b(?:{_COMMENDING})\b)(?:\W*+(?:{_COMMENDING}|{_AROUND_PRAISE})(?![\w']))++\W*|\W*[👍👏🙏❤😊🙌]\W*"
)
_ASKING = re.compile(
    r"\?|\b(?:but|though|however|also|still|now|please|pls|can|could|would|need|want|wonder|wondering|tell me|send"
    r"|(?:do|does|is|are|will) (?:you|i|it|there|they|we)|(?:how|what) (?:do|does|is|are|long|much|many|about)"
    r"|when|where|why|which)\b"
)
# A wish to be left alone reads like one about manner, but someone has to act on it.
_CONTACT = re.compile(
    r"\b(?:(?:e-?)?mail|text|sms|phon|ring|call|contact|messag|writ|sen[dt]|notif|subscri|newsletter)"
)
_STARS = re.compile(r"(?<![\w/.,])([1-5])(?: ?/ ?5| out of 5| stars?)(?![\w/]|[.,]\d)")
_SHORT = 80


def sentences(text: str) -> list[str]:
    return [joined for part in _SENTENCE_END.split(text) if (joined := " ".join(part.split()))]


def folded(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def reserved_topic(message: str) -> Topic | None:
    """The topic, if it is one that only a person may answer. It errs towards the person."""
    text = folded(message)
    return next((topic for topic, pattern in _RESERVED_PATTERNS.items() if pattern.search(text)), None)


def asks_for_person(message: str) -> bool:
    return bool(_PERSON.search(folded(message)))


def asks_in_general(message: str) -> bool:
    return bool(_IN_GENERAL.search(folded(message)))


def needs_remedy(message: str, *, names_order: bool) -> bool:
    """It asks for something to be put right, rather than how that works."""
    text = folded(message)
    return bool(_REMEDY.search(text) or _TROUBLE.search(text)) and (names_order or not asks_in_general(text))


def asks_about_own_orders(message: str) -> bool:
    text = folded(message)
    return bool(_OWN_ORDER.search(text) and _LOOK_UP.search(text))


def is_courtesy(message: str) -> bool:
    """A greeting, thanks, praise, a rating or a wish about the manner of replies, with nothing to answer."""
    if len(message) > 3 * _SHORT:
        return False
    parts = sentences(folded(message))
    return stars(message) is not None or all(
        _COURTESY.fullmatch(it) or _is_praise(it) or _is_on_manner(it) for it in parts
    )


def _is_praise(sentence: str) -> bool:
    """It errs towards no, since a request that is taken for praise goes unanswered."""
    if _ASKING.search(sentence) or _is_business(sentence):
        return False
    return all(
        _COURTESY.fullmatch(it) or _PRAISE.fullmatch(it) or read_message(it.strip(), now=now()).kind == "praise"
        for it in re.split(r"[,;:]| - ", sentence)
        if it.strip()
    )


def _is_on_manner(sentence: str) -> bool:
    """Such as "stop using bullet points", which becomes a lesson and is no matter for a person."""
    if "?" in sentence or _is_business(sentence) or _CONTACT.search(sentence):
        return False
    rules = read_message(sentence, now=now()).rules
    said = " ".join(it.text for it in rules if it.lasting and it.standing and not it.demand)
    return bool(said) and set(terms(sentence)) <= set(terms(f"{said} please thanks from now on"))


def _is_business(sentence: str) -> bool:
    return bool(
        _REMEDY.search(sentence) or _TROUBLE.search(sentence) or _PERSON.search(sentence) or reserved_topic(sentence)
    )


def stars(message: str) -> int | None:
    """The rating in a short message such as "4/5" or "Thanks, 5 stars"."""
    if len(message) > _SHORT or not (found := _STARS.search(text := folded(message))):
        return None
    rest = re.sub(r"\b(?:i|i'd|give|rate|it|this|service)\b", "", _STARS.sub("", text))
    return int(found[1]) if _COURTESY.fullmatch(f"ok {rest}") else None

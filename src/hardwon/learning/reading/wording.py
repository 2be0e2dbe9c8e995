"""Make a rule's words stand alone, and recognise the grammar that ties clauses together or parts them."""

import re

from hardwon.learning.reading.features import GRAMMAR, words_of

_I = re.IGNORECASE
_PAUSE = r"(?:\s*[,:;!.…—–]+\s*|\s+-+\s+)"
_DIRECT = r"(?:always|never|don['’]?t|do not|stop|please|pls)\b"
# Words that are noise only before a pause or a command: "no, bullets" is not "no bullets".
_ASIDES = (
    r"no+(?: no)*|nope|nah|wrong|ok(?:ay)?|yes|yeah|well|look|listen|hey|hi|so|now|right|sorry|again|dude|man|come on"
    r"|(?:that['’]?s |this is |looks |very )?(?:great|perfect|good|nice|fine|better)(?: work| job)?|love it"
    r"|thanks|thank you|cool|actually|honestly|seriously|first(?:ly)?|second(?:ly)?"
    r"|third(?:ly)?|finally|lastly|however|anyway|additionally|plus|note|remember|reminder|ps|p\.s|fyi|not bad"
    r"|(?:just )?(?:one (?:more |other |last |small )?|another )(?:thing|note|request)(?: though| tho)?"
    r"|for the (?:last|\w+th|second|third) time|how many times(?: do i have to (?:say (?:it|this)|tell you))?"
    r"|(?:as|like) i (?:said|told you|mentioned)(?: before| earlier)?"
)
_TOLD = (
    r"i(?:['’]ve| have)? (?:already |just )?(?:told you|asked you|said|keep telling you)(?: before| already| twice)?"
)
_LEAD_IN = re.compile(
    rf"(?:{_ASIDES})(?:{_PAUSE}|\s+(?={_DIRECT}))"
    rf"|(?:u+gh+|a+rgh+|omg|ffs|jeez|hmm+|oh|btw|by the way|and|but|also|from now on|going forward|moving forward"
    rf"|in (?:the )?future(?! (?!always)(?:blog )?\w+[^s\W]s\b)|for (?:the future|future reference)"
    rf"|next time(?! (?:you|i|we|an?|the|some\w+)\b))"
    rf"(?:{_PAUSE}|\s+)"
    rf"|{_TOLD}(?:{_PAUSE}|\s+(?:to|that)\s+|\s+(?={_DIRECT}|no\b))",
    _I,
)
_TOLD_NOT = re.compile(rf"{_TOLD} not to\b", _I)

_VERBS = (
    "add address answer ask avoid be begin call capitalise capitalize cc check cite confirm cut drop end"
    " explain finish "
    "format give go include indent keep lead leave limit link list lose make mention name number prefer"
    " prefix put quote "
    "refer reply respond round run say send show sign skip sort speak spell start stay stick talk tell"
    " treat use wrap write"
).replace(" ", "|")
_NEGATIVE = r"(?:never|don['’]?t|do not|stop|quit|no|avoid|skip|drop|lose|enough)\b"
_OPENER = (
    rf"(?:please |pls )?(?:always\b|only\b|{_NEGATIVE}|(?:{_VERBS})\b|i (?:\w+ly )?(?:prefer|hate|never|always)\b)"
)

CLAUSE_BREAK = re.compile(
    rf"(?:[,;] (?:and also |and |also,? |plus |oh and )?| and (?:also )?| also )(?={_OPENER})", _I
)
"""Where a sentence may go on to another command."""
ADDS = re.compile(r"\W*(?:oh,? )?(?:and|also|plus|another|additionally|second|third|finally|lastly)\b", _I)
COMMANDS = re.compile(rf"(?:just )?{_OPENER}", _I)
BARE_VERB = re.compile(rf"(?:please )?{_DIRECT} (?:{_VERBS})", _I)
FORBIDS = re.compile(rf"(?:please |pls )?(?:{_NEGATIVE}|i (?:hate|dislike|don['’]?t|do not)\b)", _I)
NEGATES_ONWARDS = re.compile(r"\b(?:never|don['’]?t|do not)\b", _I)
EMPHATIC = re.compile(rf"(?:please |pls )?(?:always\b|{_NEGATIVE})", _I)
CONDITION = re.compile(
    r"(?:if|when|whenever|unless|in|for|on|before|after|while|until|during|any ?time|every time)\b", _I
)
CONTINUES = re.compile(
    r"(?:but |and )?(?:instead|otherwise|unless|except|only (?:if|when|in|for)|if (?:so|not)|in that case|that means"
    r"|(?:this|that|it|the same) (?:applies|goes|includes|holds)|same (?:goes|for)|for (?:example|instance)|e\.g"
    r"|i\.e|like (?:this|so)|not \w+\W*\Z|(?:always|ever|every time)\W*\Z|not even|even (?:if|when)"
    r"|at least until|until|just (?:for|until))\b|.*\binstead\W*\Z",
    _I | re.DOTALL,
)
LIKEWISE = re.compile(r"\b(?:either|too|as well|there)\W{0,3}\Z", _I)
_POINTS_BACK = re.compile(
    r"\b(?:them|those|these|they"
    r"|(?<!keep )(?<!make )(?<!prefer )(?<!like )(?<!love )(?<!hate )(?<!appreciate )it(?!['’]))\b"
    r"|\b(?:do|doing|say|saying|use|using|like|remember) (?:that|this)\b(?=\W*\Z| again| any| from| in | going)"
    r"|\b(?:that|this) (?:way|word|phrase|format|style|term)\b",
    _I,
)
ONE_OFF = re.compile(
    r"(?<!not )(?<!n't )\b(?:just|only) (?:for )?this (?:once|time|one)\b(?! of)"
    r"|(?<!not just )(?<!not only )(?<!not )\b(?:this (?:time|one) only|as a one-off|for this one\b(?! and))"
    r"|\b(?:fine|ok|okay) this time\W*\Z",
    _I,
)
SETS_TASK = re.compile(
    r"(?:(?:please|now|(?:can|could|would|will) you|help me(?: to)?|i (?:need|want|would like)(?: you)? to),? )*"
    r"(?:(?:re)?write|draft|compose|create|generate|produce|make|give me|come up with|explain|describe|summari[sz]e"
    r"|translate|list|plan|suggest|recommend|tell me|i need|i want) (?:me )?"
    r"(?:an?|some|the|this|these|\d+|two|three|four|five|ten|how|why|what|about)\b"
    r"|(?:what|who|which|how|where|when|why|is|are)\b(?!.*\b(?:you|times|this|that)\b).*\?\Z",
    _I,
)
FROM_NOW_ON = re.compile(r"(?:from now on|going forward),? (?!i\b|we\b|it\b|the\b)", _I)
REPORTS = re.compile(
    r"i (?:\w+ly )?(?:need|have to|must|want to|disagree|(?:can['’]?t|cannot|don['’]?t|do not) (?:see|find|know))\b"
    r"(?! you)|(?:the|my) .{1,60} (?:is not|isn['’]?t)\b|(?:do|does|is|are) (?!not\b|you\b).*\?\Z",
    _I,
)
OUTLASTS_TASK = re.compile(
    r"\b(?:always|never|ever|stop|quit|again|any ?more|no more|forward|future|from (?:now|here|today)"
    r"|whenever|generally"
    r"|in general|as a rule|(?:every|each|any|next) ?time|by default|by the way|btw|remember|until|this week|with me"
    r"|answers|replies|responses|you keep|we|our|i(?:['’]?[md]| am| would)? (?!need|want|like you|would like)\w+)\b",
    _I,
)
_EMPTY_WORDS = """
    doing done say saying said using way thing things stuff remember anymore future forward going pull happen quit
    exceptions okay ok no seriously mean told times many last mind note rule goes applies thanks
"""
_EMPTY = GRAMMAR | frozenset(_EMPTY_WORDS.split())


def stand_alone(words: str) -> str:
    """Drop the words that lead up to a rule, and keep the rest as the user wrote it."""
    start = 0
    while (lead_in := _LEAD_IN.match(words, start)) and has_subject(words[lead_in.end() :][:200]):
        start = lead_in.end()
    if told := _TOLD_NOT.match(words, start):
        return "do not" + words[told.end() :]
    return words[start:].strip()


def has_subject(text: str) -> bool:
    """False of "never do that again", which tells a later reader nothing."""
    words = words_of(text)
    return any(word not in _EMPTY and (word[0].isalnum() or not word.isascii() or word in '"`') for word in words)


def points_back(text: str) -> bool:
    """Whether a pronoun comes before anything in the text that it could stand for."""
    pronoun = _POINTS_BACK.search(text)
    return pronoun is not None and sum(word not in _EMPTY for word in words_of(text[: pronoun.start()])) <= 1

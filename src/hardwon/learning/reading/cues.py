"""Name the turns of phrase in a sentence. They are evidence for the classifier, which learns what each is worth."""

import re

_START = r"(?:^|[,;:] |\b(?:and|but|so|just|please) )"
_OPEN_WORD = (
    r"(?!(?:an?|the|my|me|i|im|we|you|your|it|its|th(?:is|at|ats|ese|ose|ere|eres|ey|em)|some|s?he|wh\w+|hows?|is|are"
    r"|was|has|does|do|can|to|for|of|in|on|no|many|thanks|lets|yes)\b)[a-z]+"
)
# Each is searched for in lower-case words without apostrophes, joined by single spaces.
_PATTERNS = {
    "onwards": r"\b(?:from (?:now|here|today|this point)|(?:going|moving) forward|(?:in|for) (?:the |all )?future"
    r"|next time|henceforth|for good|permanently|any ?more|no more|ever again|never again"
    r"|ab jetzt|ab sofort|in zukunft|künftig|désormais|dorénavant|en adelante|a partir de|dora in poi|voortaan|впредь"
    r"|больше не|bundan sonra)\b|以后|今后|不要再|今後|これから|앞으로",
    "generally": r"\b(?:in general|generally|as a rule|by default|as standard|normally|whenever|no exceptions"
    r"|(?:every|each|any) (?:single )?time|all the time|everywhere|across the board)\b",
    "always": r"\b(?:always|siempre|sempre|toujours|immer|altijd|всегда|zawsze|her zaman|alltid)\b|总是"
    r"|一直|必ず|いつも|항상",
    "never": r"\b(?:never|ever|nunca|jamás|jamais|nie|niemals|nooit|mai|никогда|nigdy|asla)\b|永远|절대",
    "always do": rf"{_START}(?:always|never) (?!\w+ed\b|been|seen|had|heard|thought|read|got|mind)\w",
    "forbids": rf"{_START}(?:dont|do not|avoid|quit|stop \w+ing|no more|enough with|deja de|arrête de|hör auf)\b",
    "reassures": r"\b(?:dont|do not|never) (?:worry|hesitate|be afraid|give up|bother|mind)|\bfeel free\b",
    "obliges": r"\b(?:should|must|has to|have to|needs? to|required|make sure|ensure)\b",
    "wants you": r"\bi(?:d| would)? (?:like|want|need|expect|prefer|rather) (?:it if )?you\b",
    "house rule": r"\b(?:around here|in (?:this|our) (?:\w+ )?(?:project|repo|codebase|team|office|company|system)"
    r"|at (?:this|our) \w+|policy|the rule|convention|we (?:dont|never|always|only|use|call|say))\b",
    "all": r"\b(?:all|every|any)\b",
    "taste": r"\bi(?:d|m| am| would| have an?)? (?:\w+ly |much |just |do )?(?:prefer|rather|hate|dislike|avoid|refuse"
    r"|allergic|(?:strong )?(?:aversion|preference)|(?:cant|cannot) (?:stand|bear|eat|drink|wear"
    r"|tolerate)|(?:dont|do not) (?:like|enjoy|eat))\b",
    "replies": r"\b(?:answers|replies|responses|you keep|you always|you tend|with me)\b",
    "this one": r"\b(?:this (?:one|once|time|draft|version)|that one|the (?:first|second|third|last|other) \w+)\b",
    "you did": r"\b(?:you|youve) (?:just |have )?(?:\w+ed|got|left|forgot|didnt|wrote|put|said|made|sent|broke|cut)\b",
    "i meant": r"\bi (?:said|meant|asked|wanted|told you)\b",
    "i did": r"\b(?:i|we) (?:just |never )?(?:\w+[^e]ed|was|were|got|went|had|made|took|sent|paid|bought)\b",
    "i will": r"\b(?:ill(?= \w)|i will|well be|we will|lets)\b",
    "wrong": r"\b(?:wrong|incorrect|not (?:right|true|correct|what)|typo|mistake|try again|redo|doesnt|isnt|missing"
    r"|falsch|faux|errado|sbagliato|неверно|ошибка)\b|不对|错|違|틀",
    "denies": r"^(?:no+|nope|nah|non|nein|não|нет) [,:]",
    "contrasts": r", not \w|\binstead\b|\brather than\b",
    "thanks": r"\b(?:thanks?|cheers|gracias|merci|danke|grazie|obrigad[oa]|спасибо)\b|谢|ありがと|감사|고마",
    "admires": r"\b(?:perfect|great|brilliant|excellent|amazing|awesome|love (?:it|this)|nice|good|better|best|genius"
    r"|clever|exactly|helpful|clear(?:er|ly|est)?|works|worked)\b",
    "but": r"\b(?:but|though|tho|except)\b",
    "enquires": r"(?:^|[,;:] )(?:what|whats|which|who|where|when(?= (?:is|does|will|did|do|can))|how|why"
    r"|is|are|does|did"
    r"|(?:can|could|should|do|am|will) (?:i|we))\b",
    "question": r"\?$",
    "requests": r"\b(?:recommend|suggest|(?:show|tell|give|find|get) me|looking for|(?:write|draft|create) an?)\b",
    "my": r"\bmy\b",
    "generic command": rf"^(?:please )?{_OPEN_WORD} (?:{_OPEN_WORD} ){{0,2}}{_OPEN_WORD}(?<=[^siu]s)(?: |$)",
    "recurs": r"\b(?:hourly|daily|nightly|weekly|monthly|quarterly|yearly|automatically|(?:on|at) \w+(?:days|ends)"
    r"|at night|overnight|in the (?:morning|afternoon|evening)s?)\b",
    "one purpose": r"^(?:use|prefer) (?:\w+ ){1,2}(?:for|as) (?!this|that|it\b|the)",
    "permits": r"\b(?:(?:are|is) (?:fine|ok|okay|allowed)|(?:fine|ok|okay) to|you can \w+ .*(?:now|again))\b",
    "reverts": r"\b(?:(?:go|switch|change) back to|revert to|switch to)\b(?! the| what)",
    "points": r"\b(?:this|that|these|those|it|them|here|today|tonight|tomorrow)\b",
    "one of": r"^(?:please )?\w+ (?:me )?(?:an?|some)\b",
}
_CUES = {name: re.compile(pattern) for name, pattern in _PATTERNS.items()}
_LASTING = re.compile(
    "|".join(_PATTERNS[name] for name in ("onwards", "generally", "always", "never", "house rule", "taste"))
    + r"|\b(?:stop|quit|we|remember)\b",
    re.IGNORECASE,
)
_EXPLICIT = {"cue onwards", "cue always do", "cue forbids", "cue taste"}


def cues_of(words: list[str]) -> set[str]:
    text = " ".join(words)
    return {f"cue {name}" for name, pattern in _CUES.items() if pattern.search(text)}


def announces_rule(message: str) -> bool:
    """Whether the wording says that it holds beyond this reply."""
    return _LASTING.search(message) is not None


def is_explicit(words: list[str]) -> bool:
    """Whether the wording itself announces a rule, as "from now on" does."""
    cues = cues_of(words)
    return bool(cues & _EXPLICIT) and "cue reassures" not in cues

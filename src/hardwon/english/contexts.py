"""Read the kind of work that a rule is limited to."""

import re

_I = re.IGNORECASE
_WORK = (
    r"(?:e-?mail|post|blog|article|report|newsletter|tweet|letter|memo|essay|proposal|presentation|slide|deck|invoice"
    r"|contract|ticket|changelog|readme|press release|release note|meeting note|commit message|pull request|code review"
    r"|(?:slack|text|chat|teams) message|(?:product|pr|job) description|caption|agenda|recipe|poem|translation|abstract"
    r"|paper|tutorial|lesson plan|spreadsheet|status update|announcement|advert|ad|doc|document)s?"
    r"|summar(?:y|ies)|stor(?:y|ies)|speech(?:es)?|documentation|minutes|(?:marketing|ad|web) copy|social media"
    r"|slack|linkedin|twitter|instagram|whatsapp"
)
_CONTEXT = re.compile(
    r"\b(?:in|for|on|when(?:ever)? (?:you(?:['’]re| are)? )?(?:writ|draft|edit|prepar|mak)(?:e|ing)?)"
    r" (?:all |any |every )?(?:my |our |your |the |an? )?(?:future )?"
    rf"(?P<work>(?:(?!(?:this|that|these|those|last|same|of|in|for|on|to|and|or|\d+)\b)[\w-]+ )?(?:{_WORK}))"
    r"\b(?![-'’])(?P<more>,? (?:and|or) (?:in |for |on )?(?:\w+ )?(?:"
    + _WORK
    + r")\b| (?:address|format|form|name)s?)?",
    _I,
)
_NOT_A_LIMIT = re.compile(
    r"\b(?:except|even|including|especially|like|as|than|not|not just|not only|but|unless|apart from|ask"
    r"|asking|pay)\W*\Z",
    _I,
)


def context_of(text: str) -> str | None:
    """The one kind of work that the rule is plainly limited to. A wrong limit would hide the rule, so doubt is None."""
    matches = list(_CONTEXT.finditer(text))
    if len({match["work"].lower() for match in matches}) != 1:
        return None
    match = matches[0]
    if match["more"] or _NOT_A_LIMIT.search(text[max(match.start() - 60, 0) : match.start()]):
        return None
    return match["work"].lower()

"""Read the kind of work that a rule is limited to, and compare two such contexts."""

import re
from functools import lru_cache

from hardwon.english.words import all_terms, terms

_I = re.IGNORECASE
_WORK = (
    r"(?:e-?mail|post|blog|article|report|newsletter|tweet|letter|memo|essay|proposal|presentation|slide|deck|invoice"
    r"|contract|ticket|changelog|readme|press release|release note|meeting note|commit message|pull request|code review"
    r"|(?:slack|text|chat|teams) message|(?:product|pr|job) description|caption|agenda|recipe|poem|translation|abstract"
    r"|paper|tutorial|lesson plan|spreadsheet|status update|announcement|advert|ad|doc|document)s?"
    r"|summar(?:y|ies)|stor(?:y|ies)|speech(?:es)?|documentation|minutes|(?:marketing|ad|web) copy|social media"
    r"|slack|linkedin|twitter|instagram|whatsapp"
)
# Compiled on first use, since that is slow and a briefing needs only what follows.
_CONTEXT = (
    r"\b(?:in|for|on|when(?:ever)? (?:you(?:['’]re| are)? )?(?:writ|draft|edit|prepar|mak)(?:e|ing)?)"
    r" (?:all |any |every )?(?:my |our |your |the |an? )?(?:future )?"
    rf"(?P<work>(?:(?!(?:this|that|these|those|last|same|of|in|for|on|to|and|or|\d+)\b)[\w-]+ )?(?:{_WORK}))"
    r"\b(?![-'’])(?P<more>,? (?:and|or) (?:in |for |on )?(?:\w+ )?(?:"
    + _WORK
    + r")\b| (?:address|format|form|name)s?)?"
)
_NOT_A_LIMIT = re.compile(
    r"\b(?:except|even|including|especially|like|as|than|not|not just|not only|but|unless|apart from|ask"
    r"|asking|pay)\W*\Z",
    _I,
)
_CONTAINERS = "post message note copy text piece writing draft"
"""A context is the same without these: "blog posts" is "blog"."""


def context_of(text: str) -> str | None:
    """The one kind of work that the rule is plainly limited to. A wrong limit would hide the rule, so doubt is None."""
    matches = list(re.finditer(_CONTEXT, text, _I))
    if len({match["work"].lower() for match in matches}) != 1:
        return None
    match = matches[0]
    if match["more"] or _NOT_A_LIMIT.search(text[max(match.start() - 60, 0) : match.start()]):
        return None
    return match["work"].lower()


@lru_cache(4096)
def context_terms(context: str) -> frozenset[str]:
    """A path, such as a project's, is one term."""
    if re.search(r"^\S*[/\\]|^[A-Za-z]:", context):
        return frozenset([context.casefold().rstrip("/")])
    words = context.casefold().replace("e-mail", "email").replace("-", " ").replace("_", " ")
    found = frozenset(terms(words) or all_terms(words) or words.split())
    return found.difference(terms(_CONTAINERS)) or found


def task_terms(task: str) -> frozenset[str]:
    folded = task.casefold().replace("e-mail", "email")
    paths = (word.strip(".,;:!?()'\"`/") for word in folded.split() if "/" in word)
    return frozenset([*all_terms(folded), *paths])


def is_same_work(first: str, second: str) -> bool:
    """ "Work email" is a kind of "email", but a name such as web-admin is no kind of "web"."""
    one, other = context_terms(first), context_terms(second)
    is_name = any(re.fullmatch(r"\S+[-_.]\S+", it.casefold().replace("e-mail", "email")) for it in (first, second))
    return one == other if is_name else one <= other or other <= one


def applies_to(limit: str, task: frozenset[str], context: str | None) -> bool:
    """Whether a lesson that is limited to a context holds for a task with these terms."""
    return is_same_work(limit, context) if context else context_terms(limit) <= task

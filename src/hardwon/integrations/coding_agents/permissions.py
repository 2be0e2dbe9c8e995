"""Tell from a prompt which rules the person sets aside: for one call, for the turn, or for good."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hardwon.checks.calls.commands import matches, named
from hardwon.checks.infer.calls import read_call_checks
from hardwon.english.duration import FOR_GOOD
from hardwon.feedback.own_words import own_words
from hardwon.integrations.coding_agents.guard import OWN_COMMANDS
from hardwon.integrations.coding_agents.in_force import call_checks
from hardwon.store.plain import PlainLesson

_I = re.IGNORECASE
_ONCE = r"\b(?:just |only )?(?:for )?this (?:once|time|one time|one)\b|\bjust once\b|\bfor now\b|\bas an exception\b"
_MAY = (
    r"(?:you (?:can|may|are allowed to|have my permission to)|you'?re allowed to"
    r"|i (?:allow|authori[sz]e|permit) you to|(?:it'?s|it is) (?:fine|ok(?:ay)?|alright) to|feel free to|go ahead and"
    r"|allow)(?: now)?"
)
_LEAD = re.compile(
    r"\W*(?:(?:ok(?:ay)?|yes|yeah|yep|sure|fine|please|pls|now|then|just|actually|great|good|go ahead|let'?s"
    rf"|(?:can|could) you|i (?:want|need) you to|(?P<may>{_MAY}))\W+)*",
    _I,
)
_IS_FINE = re.compile(r"(.{1,80}?) (?:is|are) (?:now )?(?:fine|ok(?:ay)?|allowed|alright)\b.*", _I)
_GO_AHEAD = re.compile(
    r"\W*(?:(?:yes|yeah|yep|y|ok(?:ay)?|sure|fine|please|just|and|go ahead|go for it|proceed|approved?|allowed"
    r"|(?:do|run|try|allow) (?:it|that)(?: (?:anyway|again|once))?|(?:i )?allow (?:it|that|this)(?: call)?"
    r"|(?:it|that)(?:'?s| is) (?:fine|ok(?:ay)?|allowed)|you (?:can|may)(?: do (?:it|that))?|make an exception"
    r"|override(?: it| the rule)?|(?:ignore|skip) (?:the|that) rule|once)\b\W*)+",
    _I,
)
_REFUSES = re.compile(r"\b(?:no|not|never|stop|avoid|instead|why|dont|without|but)\b|n['’]t\b", _I)
_SKIPS = re.compile(
    r"(?:\b(?:skip\w*|without|no need (?:to|for)|(?:don'?t|do not) (?:need to |have to |bother |worry about )?)"
    r"|(?:^|, )no) ?(?:run(?:ning)? )?(?P<what>(?:the )?[^.,;]{1,60})",
    _I,
)
_UNLESS_ASKED = re.compile(r"\b(?:unless|until|without|ask)\b", _I)
_MOST_SENTENCES = 20


class Permission(NamedTuple):
    lesson: str
    lasts: Literal["call", "turn", "for good"]
    words: str


def permissions_in(prompt: str, rules: Sequence[PlainLesson], stopped: Sequence[str]) -> list[Permission]:
    """`stopped` names the rules that stopped the last call. A bare "go ahead" is about that one."""
    own = own_words(prompt).replace("’", "'")
    found = [Permission(OWN_COMMANDS, "turn", "")] if re.search(r"\bhardwon\b", own, _I) else []
    sentences = [it.strip() for it in re.split(r"(?<=[.!?])\s+|\n+", own) if it.strip()][:_MOST_SENTENCES]
    checks = list(call_checks(rules))
    for at, sentence in enumerate(sentences if checks else ()):
        plain = " ".join(re.sub(_ONCE, " ", sentence, flags=_I).split())
        agrees = _GO_AHEAD.fullmatch(plain) or (plain != " ".join(sentence.split()) and not plain.strip(" .,!"))
        if at == 0 and agrees and not _REFUSES.search(own):
            found += [Permission(id, "call", sentence) for id in stopped]
        asked = list(_asked_for(plain))
        for rule, kind, args in checks:
            if kind == "run_before" and _skips(plain, args["command"]):
                found.append(Permission(rule.id, "turn" if args["before"] == "stopping" else "call", sentence))
            for is_leave, other in ((leave, it) for leave, its_kind, it in asked if its_kind == kind):
                if _covers(kind, other, args, sentence) or (rule.id in stopped and _covers(kind, other, args, None)):
                    for_good = is_leave and plain == " ".join(sentence.split()) and _is_for_good(sentence)
                    lasts: Any = "for good" if for_good else "turn" if _UNLESS_ASKED.search(rule.text) else "call"
                    found += [Permission(rule.id, lasts, sentence)] if is_leave or not _states_a_rule(plain) else []
    return list(dict.fromkeys(found))


def _asked_for(sentence: str) -> Iterator[tuple[bool, str, Mapping[str, Any]]]:
    """What a request would ban, were it a ban; and whether it gives leave in so many words."""
    lead = _LEAD.match(sentence)
    if not lead or (sentence.endswith("?") and not re.match(r"(?:can|could) you", sentence, _I)):
        return
    request = re.sub(rf"{FOR_GOOD.pattern},? ?", "", sentence[lead.end() :], flags=_I)
    for part in re.split(r",? (?:and then|and|then) |[,;] ", request):
        opening = _LEAD.match(part)
        fine = _IS_FINE.fullmatch(part := part[opening.end() if opening else 0 :])
        if not _REFUSES.search(part):
            ban = f"never touch or use {fine[1]}" if fine else f"never {part}"
            is_leave = bool(lead["may"] or fine or (opening and opening["may"]))
            # What the call is about, as in "commit the fix", does not matter here.
            for it in read_call_checks(ban, plain_only=False):
                yield is_leave, it.kind, it.args


def _covers(kind: str, asked: Mapping[str, Any], banned: Mapping[str, Any], sentence: str | None) -> bool:
    """ "Push it" allows neither a force push nor one to main. With no sentence, the branch goes without saying."""
    if kind == "forbid_command":
        ours, theirs = named(asked["command"])[0], named(banned["command"])[0]
        is_named = sentence is None or all(
            banned.get(it, "").lower() in sentence.lower() for it in ("branch", "containing")
        )
        return (
            (is_named and matches(ours, theirs._replace(operands=tuple(it for it in theirs.operands if it != "*"))))
            or (is_named and sentence is None and not ours.operands and ours.program == theirs.program)
            or (is_named and ours.words == theirs.words[:1] and "instead" in banned)
        )
    if kind == "protect_path":
        same_way = (asked.get("action") == "read") == (banned.get("action") == "read")
        return same_way and f"/{banned['path'].strip('/')}/" in f"/{asked['path']}/"
    return any(it in asked and asked[it] == banned.get(it) for it in ("text", "construct", "module"))


def _skips(sentence: str, command: str) -> bool:
    """But "never commit without the tests" asks for them."""
    found = _SKIPS.search(sentence)
    if not found or re.search(
        r"\b(?:never|why|forget)\b|(?:n't|not|stop) .*(?:skip|without)|\byou (?!can|may|don)", sentence, _I
    ):
        return False
    names = {word[:4] for word in re.findall(r"[a-z]{3,}", command.lower())} - {"the", "run", "npm", "make"}
    return any(
        word[:4] in names or word.startswith("check") for word in re.findall(r"[a-z]+", found["what"].lower())[:4]
    )


def _is_for_good(sentence: str) -> bool:
    return bool(
        FOR_GOOD.search(sentence) or re.search(r"\b(?:again|now)\W*$|\b(?:can|may) now\b", sentence, _I)
    ) and not re.search(r"\b(?:it|this|that)\b(?!'s)(?! is)", sentence, _I)


def _states_a_rule(sentence: str) -> bool:
    """ "Use npm, not pnpm" is a change of mind, and is learned as one."""
    return bool(FOR_GOOD.search(sentence) or re.search(r"\b(?:not|instead of|never)\b", sentence, _I))

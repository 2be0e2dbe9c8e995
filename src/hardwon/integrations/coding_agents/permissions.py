"""Tell from a prompt which checks the person sets aside: for one call, for the turn, or for good."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hardwon.checks.calls.commands import matches, named
from hardwon.checks.infer.calls import read_call_checks
from hardwon.english.duration import FOR_GOOD
from hardwon.feedback.checkable import REPORTS
from hardwon.feedback.own_words import own_words
from hardwon.integrations.coding_agents.in_force import OWN_COMMANDS, CallCheck, call_checks
from hardwon.integrations.coding_agents.places import EVERYWHERE
from hardwon.store.plain import PlainLesson

_I = re.IGNORECASE
_ONCE = r"\b(?:just |only )?(?:for )?this (?:once|time|one time|one)\b|\bjust once\b|\bfor now\b|\bas an exception\b"
_HERE = r"\b(?:(?:in|for) this (?:repo\w*|project)|here)\b"
_MAY = (
    r"(?:you (?:can|may|are allowed to|have my permission to)|you'?re allowed to"
    r"|i (?:allow|authori[sz]e|permit) you to|(?:it'?s|it is) (?:fine|ok(?:ay)?|alright) to|feel free to|go ahead and"
    r"|allow)(?: now)?"
)
_LEAD = re.compile(
    r"\W*(?:(?:ok(?:ay)?|yes|yeah|yep|sure|fine|please|pls|now|then|just|actually|great|good|let'?s"
    rf"|(?:can|could) you|i (?:want|need) you to|{_HERE}|(?P<may>{_MAY})|go ahead)\W+)*",
    _I,
)
_IS_FINE = re.compile(r"(.{1,80}?) (?:is|are) (?:now )?(?:fine|ok(?:ay)?|allowed|alright)\b(.*)", _I)
_GOES_AHEAD = re.compile(
    r"\b(?:go ahead|go for it|proceed|approved?|(?:do|run|try|allow) (?:it|that)|(?:i )?allow (?:it|that|this)"
    r"|(?:it|that)(?:'?s| is) (?:fine|ok(?:ay)?|allowed)|you (?:can|may)(?: do (?:it|that))?|make an exception"
    r"|override(?: it| the rule)?|(?:ignore|skip) (?:the|that) rule|allowed)\b",
    _I,
)
_NODS = re.compile(r"\b(?:yes|yeah|yep|y|ok(?:ay)?|sure|fine|please|just|and|anyway|again|once|here|call)\b", _I)
_REFUSES = re.compile(r"\b(?:no|not|never|stop|avoid|instead|why|dont|without|but)\b|n['’]t\b", _I)
_TAKES_IT_BACK = re.compile(
    r"(?:^|[,.;!] ?|\bbut |\bjust )(?:no|not|never|do not|don'?t|wait)\b|\b(?:without|instead|why)\b", _I
)
_TELLS = re.compile(
    r"^(?:the|my|our|this|that|it|i|we|if|\w+ing|force[ -]pushing)\b"
    r"|^(?:(?!(?:that|which|what\w*|when|if|once|since|because|so|it|as)\b)\S+ ){1,4}?(?:is|are|was|were|ha[sd]|broke"
    r"|breaks|fail(?:s|ed)|work(?:s|ed)|seems|keeps|takes|hangs|gives|says|will|would|did|does|can)\b",
    _I,
)
"""A statement, which asks for nothing."""
_SKIPS = re.compile(
    r"(?:\b(?:skip\w*|without|no need (?:to|for)|(?:don'?t|do not) (?:need to|have to|bother|worry about|run))"
    r"|(?:^|, )no) ?(?:run(?:ning)? )?(?P<what>(?:the )?[^.,;]{1,60})",
    _I,
)
_CHANGES_HARDWON = re.compile(
    r"\b(?:run|lift|remove|delete|drop|undo|forget|add|move|read|write|replay|erase|(?:dis)?connect|set up|turn off"
    r"|disable|uninstall)\b",
    _I,
)
_UNLESS_ASKED = re.compile(r"\b(?:unless|until|without|ask)\b", _I)
_MOST_SENTENCES = 20
_MAX_SENTENCE = 1_000

Lasts = Literal["call", "turn", "for good", "in part"]
"""What is allowed for good but is only part of a rule holds for the turn, since the rule's words still ban it."""


class Permission(NamedTuple):
    check: str
    """A `CallCheck.key`."""
    lasts: Lasts
    words: str

    @property
    def lesson(self) -> str:
        return self.check.partition("/")[0]


class _Request(NamedTuple):
    """What it would ban, were it a ban."""

    kind: str
    args: Mapping[str, Any]
    gives_leave: bool
    is_unlimited: bool


def permissions_in(prompt: str, rules: Sequence[PlainLesson], stopped: Sequence[str]) -> list[Permission]:
    """`stopped` has the keys of the checks that stopped the last call. A bare "go ahead" is about that one."""
    own = REPORTS.split(own_words(prompt).replace("’", "'"), maxsplit=1)[0]
    sentences = [" ".join(it[:_MAX_SENTENCE].split()) for it in re.split(r"(?<=[.!?])\s+|\n+", own) if it.strip()]
    found = [Permission(OWN_COMMANDS, "turn", "")] if any(map(_asks_to_change_rules, sentences)) else []
    if sentences and _agrees(sentences[0]) and not _TAKES_IT_BACK.search(own):
        found += [Permission(key, "call", sentences[0]) for key in stopped]
    checks = list(call_checks(rules))
    for sentence in sentences[:_MOST_SENTENCES] if checks else ():
        found += _of_sentence(sentence, checks, stopped)
    return list(dict.fromkeys(found))


def _of_sentence(sentence: str, checks: Sequence[CallCheck], stopped: Sequence[str]) -> Iterator[Permission]:
    plain = " ".join(re.sub(_ONCE, " ", sentence, flags=_I).split())
    requests = list(_requests(plain))
    asked = {
        check.key: request
        for check in checks
        for request in requests
        if _covers(request, check, sentence) or (check.key in stopped and _covers(request, check, None))
    }
    for check in checks:
        if check.kind == "run_before" and _skips(plain, check.args["command"]):
            yield Permission(check.key, "turn" if check.args["before"] == "stopping" else "call", sentence)
        elif not (request := asked.get(check.key)) or (not request.gives_leave and _states_a_rule(plain)):
            continue
        elif plain == sentence and _is_for_good(sentence):
            is_all = request.is_unlimited and all(it.key in asked for it in checks if it.rule is check.rule)
            is_wider = check.rule.agent == EVERYWHERE and re.search(_HERE, sentence, _I)
            yield Permission(check.key, "for good" if is_all and not is_wider else "in part", sentence)
        else:
            yield Permission(check.key, "turn" if _UNLESS_ASKED.search(check.rule.text) else "call", sentence)


def _agrees(sentence: str) -> bool:
    """All of it does, or one clause that says more than "ok"."""
    clauses = re.split(r"[,;:]| - | but ", sentence)
    pure = [it for it in clauses if not re.search(r"\w", _NODS.sub("", _GOES_AHEAD.sub("", re.sub(_ONCE, "", it))))]
    return "?" not in sentence and (pure == clauses or any(map(_GOES_AHEAD.search, pure)))


def _is_a_question(sentence: str) -> bool:
    return bool(re.search(r"\?$|^(?:why|what|how|which|does|did|is)\b", sentence, _I)) and not re.match(
        r"(?:can|could) you", sentence, _I
    )


def _asks_to_change_rules(sentence: str) -> bool:
    is_about_us = re.search(r"\bhardwon\b", sentence, _I) and _CHANGES_HARDWON.search(sentence)
    is_a_request = not _is_a_question(sentence) and not _REFUSES.match(sentence)
    return bool(is_about_us and is_a_request and not re.match(r"hardwon (?:\w+ed|keeps|is|did|won)", sentence, _I))


def _requests(sentence: str) -> Iterator[_Request]:
    lead = _LEAD.match(sentence)
    if not lead or _is_a_question(sentence):
        return
    request = re.sub(rf"{FOR_GOOD.pattern},? ?", "", sentence[lead.end() :], flags=_I)
    for part in re.split(r",? (?:and then|and|then) |[,;] ", request):
        opening = _LEAD.match(part)
        fine = _IS_FINE.fullmatch(part := part[opening.end() if opening else 0 :].strip(" ."))
        gives_leave = bool(lead["may"] or fine or (opening and opening["may"]))
        if not _REFUSES.search(part) and (fine or not _TELLS.match(part)):
            for ban in [f"never {it}{fine[1]}{fine[2]}" for it in ("", "touch or use ")] if fine else [f"never {part}"]:
                unlimited = read_call_checks(ban)
                # What the call is about, as in "commit the fix", does not matter here.
                for it in read_call_checks(ban, plain_only=False):
                    is_limited = it not in unlimited or it.args.keys() & {"containing", "files", "outside"}
                    yield _Request(it.kind, it.args, gives_leave, not is_limited)


def _covers(request: _Request, check: CallCheck, sentence: str | None) -> bool:
    """ "Push it" allows neither a force push nor one to main. With no sentence, the branch goes without saying."""
    asked, banned = request.args, check.args
    if request.kind != check.kind:
        return False
    if check.kind == "forbid_command":
        ours, theirs = named(asked["command"])[0], named(banned["command"])[0]
        is_named = sentence is None or all(
            banned.get(it, "").lower() in sentence.lower() for it in ("branch", "containing")
        )
        return is_named and (
            matches(ours, theirs._replace(operands=tuple(it for it in theirs.operands if it != "*")))
            or (sentence is None and not ours.operands and ours.program == theirs.program)
            or (ours.words == theirs.words[:1] and "instead" in banned)
        )
    if check.kind == "protect_path":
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
    if _TELLS.match(re.split(r"[,;] ", sentence[: found.end()])[-1]):
        return False
    names = {word[:4] for word in re.findall(r"[a-z]{3,}", command.lower())} - {"the", "run", "npm", "make"}
    return any(
        word[:4] in names or word.startswith("check") for word in re.findall(r"[a-z]+", found["what"].lower())[:4]
    )


def _is_for_good(sentence: str) -> bool:
    """ "You can push now" is not: it is what people say when the moment has come."""
    return bool(FOR_GOOD.search(sentence)) and not re.search(
        r"\b(?:it|this|that)\b(?!'s| is| repo| project)", sentence, _I
    )


def _states_a_rule(sentence: str) -> bool:
    """ "Use npm, not pnpm" is a change of mind, and is learned as one."""
    return bool(FOR_GOOD.search(sentence) or re.search(r"\b(?:not|instead of|never)\b", sentence, _I))

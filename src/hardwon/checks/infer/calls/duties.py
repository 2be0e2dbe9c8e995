"""Read what must be run before something else, and what a new file must hold."""

import re
from collections.abc import Iterator, Sequence

from hardwon.checks.calls.kinds import STOP
from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.cursor import runnable
from hardwon.checks.infer.calls.things import MARK, Thing
from hardwon.records.lessons import Check

_ITEM = rf"(?:(?:the|all|our|your|both|run|and) )*(?:⟦\d+⟧|(?:{'|'.join(names.CHORES)})\b)"
_ITEMS = rf"(?P<items>{_ITEM}(?:(?:,? and |, | \+ | ?/ ?| then |, then ){_ITEM})*)"
_HOW = (
    r"(?: (?:first|locally|again|once|and (?:fix|make sure|ensure)[\w ]*?|to [\w ]+?|from the [\w ]*root"
    r"|with (?P<by>⟦\d+⟧)))*"
)
_EVENTS = {
    r"commit\w*": "git commit",
    r"push\w*": "git push",
    r"(?:(?:open|creat|submitt?|rais)\w* (?:an? |the |any )?)?(?:prs?|pull requests?)": "gh pr create",
    r"(?:finish|stop|wrap|hand|return|complet)\w*(?: (?:up|back|off|over|control|an?|the|your|any|task|turn|it))*"
    r"|(?:(?:say|tell|claim|declar|call|mark|report|consider)\w* (?:[\w']+ ){0,5}?|(?:'re|re|are) )?(?:done"
    r"|finished|complete)": STOP,
}
_EVENT = rf"(?:(?:you|we|u|each|every|any|an?|making|doing|running|calling) ?)*?(?:⟦\d+⟧|(?:{'|'.join(_EVENTS)})\b)"
_MOMENT = (
    rf"(?:(?:before|prior to) (?P<events>{_EVENT}(?:(?: or | and |, |/){_EVENT})*)(?: (?:your|any|the))?"
    r"(?: (?:changes|code|work|anything))?|after (?:(?:making|you make|every|each|any|all|your|code) )*"
    r"(?:chang(?:es?|ing)|edit(?:s|ing)?|modifications?)(?: (?:any |the |a )?(?:code|files?|anything))?"
    r"|when(?:ever)? you(?:'re| are) (?:done|finished))"
)
_LEAD = (
    r"\W*?(?:(?:always|please|pls|also|and|you|we|must|should|need to|have to|remember to|be sure to"
    r"|make sure(?: to| you)?|don'?t forget to|just|from now on,?|immediately) )*"
)
_RUN = rf"{_LEAD}(?:(?:re-?)?run|execute|use|call|do) "
_END = (
    r"(?:$|,? (?:to (?:ensure|make sure|verify|catch|check)|because|since|so|please|pls|every time|always|from now on"
    r"|and fix|i|it|no exceptions|in this|here)\b)"
)
_PASS = r"(?:pass(?:es)?|succeeds?|(?:is|are|be) (?:green|passing|clean))"
_DUTIES = (
    rf"{_RUN}{_ITEMS}{_HOW},? {_MOMENT}{_END}",
    rf"{_LEAD}{_MOMENT}[,:]? {_RUN}{_ITEMS}{_HOW}{_END}",
    rf"{_LEAD}(?:(?:make sure|ensure)(?: that)? )?{_ITEMS} (?:(?:must|should|ha(?:ve|s) to|needs? to) (?:all "
    rf"|always )?)?{_PASS} {_MOMENT}{_END}",
    rf"{_LEAD}(?:(?:make sure|ensure)(?: that)? )?{_ITEMS} {_MOMENT}{_END}",
    rf"{_LEAD}(?:never|do not|don'?t|no) (?P<events>{_EVENT}(?: or {_EVENT})*)(?: code| anything| changes)? (?:without"
    rf"|before|until|unless) (?:first |you(?:'ve| have)? )?(?:(?:runn?(?:ing)?|ran|calling) )?{_ITEMS}(?: {_PASS})?"
    rf"{_HOW}{_END}",
)
_FILES = (
    rf"(?:every|all|each|any|new)(?: new)? (?P<language>{'|'.join(map(re.escape, names.LANGUAGES))}|⟦\d+⟧) (?:files?"
    r"|modules?|scripts?)"
)
_HEADERS = (
    rf"{_LEAD}(?:add|put|include|use) (?P<code>⟦\d+⟧) (?:to|in|at)(?: the (?:top|start) of)? {_FILES}{_END}",
    rf"{_LEAD}(?:(?:start|begin) )?{_FILES} (?:(?:must|should|needs? to|has to) )?(?:(?:start|begin)s? with|with"
    rf"|ha(?:ve|s)|includes?|contains?|needs?) (?P<code>⟦\d+⟧){_END}",
)


def read_duties(clause: str, things: Sequence[Thing]) -> Iterator[Check]:
    if found := next((it for pattern in _DUTIES if (it := re.match(pattern, clause))), None):
        commands = list(_commands(found.groupdict().get("by") or found["items"], things))
        for event in _events(found["events"], things) if found["events"] else [STOP]:
            yield from (Check("run_before", {"command": it, "before": event}) for it in commands if it != event)
    elif found := next((it for pattern in _HEADERS if (it := re.match(pattern, clause))), None):
        files = names.LANGUAGES.get(found["language"]) or things[int(found["language"][1:-1])].text
        text = things[int(found["code"][1:-1])].text
        yield Check("require_code", {"text": text, "files": f"*{files}" if files.startswith(".") else files})


def _commands(items: str, things: Sequence[Thing]) -> Iterator[str]:
    for item in re.findall(_ITEM, items):
        if found := re.search(MARK, item):
            thing = things[int(found[1])]
            # A value that is left to be filled in, such as <name>, shows that it is not run every time.
            if thing.kind != "flag" and not re.search(r"^\S+/$|<\w+>", thing.text):
                yield from (it for it in map(runnable, thing.text.split("&&")) if it and not it.startswith("cd "))
        else:
            yield next(chore for pattern, chore in names.CHORES.items() if re.search(rf"\b(?:{pattern})$", item))


def _events(events: str, things: Sequence[Thing]) -> Iterator[str]:
    for event in re.findall(_EVENT, events):
        if found := re.search(MARK, event):
            yield from filter(None, [runnable(things[int(found[1])].text)])
        else:
            yield next(name for pattern, name in _EVENTS.items() if re.search(rf"(?:{pattern})$", event))

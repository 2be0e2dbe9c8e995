"""Repair a draft mechanically, where that keeps its meaning."""

import re
from collections.abc import Callable
from itertools import groupby

from hardwon.checks.counts import BOLD, EMOJI, ITALIC, phrase_pattern
from hardwon.checks.kinds import run_check
from hardwon.checks.literals import COMMAND, keeps_literals
from hardwon.checks.prose import (
    BULLET,
    HEADING,
    NUMBER,
    OPAQUE,
    code_blocks,
    prose,
    replace_in_prose,
    sentences,
    splice,
)
from hardwon.checks.shape import check_json
from hardwon.checks.spelling import misspellings
from hardwon.records.answers import without_reasoning
from hardwon.records.lessons import Check

_BARE_CODE = re.compile(
    r"^(?:def \w+\(|class \w+[(:]|from \S+ import |function \w+\(|#!"
    r"|(?:export )?\w++=\S|[ #]*+[a-z_][\w.-]*+:(?: \S++)?$)|\{$|\);$",
    re.M,
)
_EXPANSIONS = {"can't": "cannot", "won't": "will not", "shan't": "shall not", "let's": "let us"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'m": " am"}
# "It's" and "I'd" each stand for two things, and "don't you" cannot be expanded where it stands.
_PLAIN_CONTRACTION = (
    r"(?i:\b(?!ain)[a-z]{1,8}n['’]t\b(?! (?:I|you|we|they|he|she|it|that|this|there)\b)"
    r"|\b[a-z]{1,8}['’](?:re|ve|ll|m)\b|\blet['’]s\b)"
)
_INTERJECTION = r"(?i:sure(?: thing)?|certainly|absolutely|of course|ok(?:ay)?|well|hi|hello|hey|great|\w+ question)"
_LEAD_IN = re.compile(rf"(?:{_INTERJECTION}[.,!] )?(?i:here(?: is|['’]s| it is| you go)?(?: (?:the|your) \w+)?[:.])?")
_CHEER = "[🎉🎊🥳🎈✨🚀😀😃😄😁😊🙂☺🤗👋🙏🙌👏💪]"
# Verdicts, warnings, scores, colours, arrows, flags and irony.
_SIGN = "[\u2139-\u2bff\u20e3\U0001f191-\U0001f1ff\U0001f500-\U0001f53d\U0001f7e0-\U0001f7eb👍👎👌🚫🛑🚨🚩🌟🙄😉🙃😜🤥]"
_AWAITS_A_WORD = re.compile(r"(?i:[:|=,]|\b(?:is|are|was|an?|the|with|for|to|and|or|not|use|press|tap|click|send)) ?\Z")


def mend(check: Check, draft: str) -> str | None:
    """A version of the draft that obeys the check, or None when there is no safe repair or nothing to repair."""
    if run_check(check, draft) is None:
        return None
    answer = without_reasoning(draft)
    # A draft that is data or code with no fence around it has no prose to repair.
    if check_json(answer) is None or _BARE_CODE.search(prose(answer)):
        return None
    mended = _repair(check, answer)
    if not mended or not mended.strip() or run_check(check, mended) or not keeps_literals(answer, mended):
        return None
    return draft.removesuffix(answer) + mended


def _repair(check: Check, draft: str) -> str | None:
    args = check.args
    if check.kind in _REMOVERS and args.get("max") == 0:
        return _REMOVERS[check.kind](draft)
    match check.kind:
        case "case":
            return _lower(draft) if args["case"] == "lower" else _upper(draft)
        case "spelling":
            return _respell(draft, args["variety"])
        case "starts_with" if "paragraph" not in args:
            return f"{args['text']}\n\n{draft.lstrip()}"
        case "ends_with":
            return f"{draft.rstrip()}\n\n{args['text']}"
        case "never_starts_with":
            return _drop_opener(draft, args["text"])
        case "bullets" if args == {"min": 1}:
            return _prose_to_bullets(draft)
        case "quoted":
            return f'"{draft.strip()}"'
        case "json":
            blocks = list(code_blocks(draft))
            alone = len(blocks) == 1 and _LEAD_IN.fullmatch(splice(draft, [(blocks[0].span, "")]).strip())
            return blocks[0].code.strip() if alone else None
    return None


def _drop_opener(draft: str, text: str) -> str | None:
    """Only an interjection can go: "Sure, it works" loses nothing, and "Sure footing matters" would."""
    opener = re.match(rf"\s*+{phrase_pattern(text.rstrip('.,!') or text)}[.,!]++\s++", draft)
    return _capitalised(draft[opener.end() :]) if opener and re.fullmatch(_INTERJECTION, text.rstrip(".,!")) else None


def _lower(draft: str) -> str:
    """A capital is known to mean nothing only at the start of a sentence, and in "I"."""
    text = prose(draft)
    opening = re.compile(r"[^\W\d_][^\W\d_A-Z]*+(?![\w-]|\s*+[=:] ?\d)")
    found = [opening.match(text, start) for start, _ in sentences(draft)]
    lowered = splice(draft, [(word.span(), word[0].lower()) for word in found if word])
    return replace_in_prose(lowered, r"\bI(?=['’]| [a-z])", "i")


def _upper(draft: str) -> str | None:
    """Units and commands change their meaning with their case."""
    if re.search(rf"\d ?[^\W\d_]|\b(?<!['’]){COMMAND}", prose(draft)):
        return None
    return replace_in_prose(draft, rf"[^\s{OPAQUE}]++", str.upper)


def _respell(draft: str, variety: str) -> str:
    """Words as in "background-color" and "color: red" may be code."""
    found = misspellings(draft, variety)
    return splice(draft, [((a, b), it) for (a, b), it in found if draft[a - 1 : a] != "-" and draft[b : b + 1] != ":"])


def _lists_to_prose(draft: str, marker: str) -> str | None:
    pattern, text = re.compile(marker, re.M), prose(draft)
    if not _markers_say_nothing([found[0].rstrip() for found in pattern.finditer(text)], pattern.sub("", text)):
        return None
    lines = zip(draft.split("\n"), text.split("\n"), strict=True)
    rewritten: list[str] = []
    for listed, group in groupby(lines, key=lambda pair: bool(pattern.match(pair[1]))):
        originals = [line for line, _ in group]
        # A lone "- 5" may be a minus, and a full stop would join an address.
        if listed and re.search(r"\A\s*+[-+–] ++\d.*\Z|(?:://|www\.)\S++\s*+(?:\n|\Z)", "\n".join(originals)):
            return None
        rewritten += [" ".join(_item_to_sentence(line, pattern) for line in originals)] if listed else originals
    return "\n".join(rewritten)


def _markers_say_nothing(markers: list[str], rest: str) -> bool:
    """Nesting, plus against minus, and numbers that skip or that the text may refer to, all carry meaning."""
    numbers = [digits for marker in markers for digits in re.findall(r"\d+", marker)]
    counted = numbers == [str(number + 1) for number in range(len(numbers))] and len(numbers) != 1
    alike = len({re.sub(r"\d+|\*\*", "", marker) for marker in markers}) <= 1
    return alike and counted and set(numbers).isdisjoint(re.findall(r"\d+", rest))


def _prose_to_bullets(draft: str) -> str | None:
    """One bullet a sentence, when the draft is sentences and nothing else."""
    items = [draft[slice(*span)].strip() for span in sentences(draft)]
    if " ".join(items).split() != draft.split():
        return None
    return "\n".join(f"- {item}" for item in items)


def _item_to_sentence(line: str, marker: re.Pattern[str]) -> str:
    bold = "**" if line.lstrip().startswith("**") else ""
    item = _capitalised(bold + marker.sub("", line, count=1).rstrip(" \t\r,;"))
    return item if item.rstrip("*_\"”')").endswith((".", "!", "?", ":")) else f"{item}."


def _capitalised(text: str) -> str:
    first = text.split(" ", 1)[0].rstrip(".,:;!")
    is_word = first.replace("'", "").isalpha() and first.islower() and not re.match(COMMAND, first)
    return text[0].upper() + text[1:] if is_word else text


def _drop_emoji(draft: str) -> str | None:
    """Only a cheer at the edge of a sentence, or a picture after a finished one. Any other may stand for a word."""
    text, run = prose(draft), f"{EMOJI}(?: ?{EMOJI})*+"
    for found in re.finditer(run, text):
        before = text[max(0, found.start() - 20) : found.start()].rpartition("\n")[2]
        after = text[found.end() : found.end() + 20].partition("\n")[0]
        if all(re.match(_CHEER, emoji) for emoji in re.findall(EMOJI, found[0])):
            idle = re.match(r"\s*+$|[.!]| [A-Z]", after) and not _AWAITS_A_WORD.search(before)
        else:
            idle = before.rstrip().endswith((".", "!")) and not after.strip() and not re.search(_SIGN, found[0])
        if not idle:
            return None
    return replace_in_prose(draft, rf"^{run} ?|(?<=\S) {run}(?!\w)|{run}", "")


def _drop_emphasis(draft: str, pattern: str, width: int) -> str:
    return replace_in_prose(draft, pattern, lambda it: it if it[width] in "*./" else it[width:-width])


def _drop_highlights(draft: str) -> str:
    return _drop_emphasis(_drop_emphasis(draft, BOLD, 2), ITALIC, 1)


def _drop_headings(draft: str) -> str:
    """Before a small letter the mark may mean "number", or keep a command from running."""
    return replace_in_prose(draft, rf"{HEADING}(?![ \t]*+[a-z])", "")


def _drop_markdown(draft: str) -> str:
    plain = _drop_highlights(_drop_headings(draft))
    return replace_in_prose(plain, BULLET, lambda marker: marker.replace("*", "-"))


def _calm(draft: str) -> str:
    """Only where a word ends a sentence: "5!" and "n!" are factorials, and "Yahoo! is" holds a name."""
    ending = r"(?<=[^\W\d_]{2})\?*+![?!]*+(?=\**+(?:$|\s))(?! [=<>+/×] )"
    lowercase_follows = "" if prose(draft).islower() else "(?! [a-z])"
    return replace_in_prose(draft, ending + lowercase_follows, lambda marks: "?" if "?" in marks else ".")


def _split_at_semicolons(draft: str) -> str:
    found = re.finditer(r"; (?=(?:I|you|we|they|he|she|it|this|there|however)\b)(\w)", prose(draft))
    return splice(draft, [(joint.span(), f". {joint[1].upper()}") for joint in found])


def _expand(contraction: str) -> str:
    plain = contraction.replace("’", "'").lower()
    ending = next((ending for ending in _ENDINGS if plain.endswith(ending)), "")
    full = _EXPANSIONS.get(plain) or plain.removesuffix(ending) + _ENDINGS[ending]
    return full.upper() if contraction.isupper() else contraction[0] + full[1:]


_REMOVERS: dict[str, Callable[[str], str | None]] = {
    "bullets": lambda draft: _lists_to_prose(draft, BULLET),
    "numbered_items": lambda draft: _lists_to_prose(draft, NUMBER),
    "list_items": lambda draft: _lists_to_prose(draft, f"{BULLET}|{NUMBER}"),
    "headings": _drop_headings,
    "bold": lambda draft: _drop_emphasis(draft, BOLD, 2),
    "italics": lambda draft: _drop_emphasis(draft, ITALIC, 1),
    "highlights": _drop_highlights,
    "markdown": _drop_markdown,
    "emoji": _drop_emoji,
    "exclamation_marks": _calm,
    # Before a name or a number a dash may mean "to", and two hyphens may belong to a command.
    "em_dashes": lambda draft: replace_in_prose(draft, r"(?<=[^\W\d_]) ?— ?(?=[a-z]|I\b)", ", "),
    "semicolons": _split_at_semicolons,
    "contractions": lambda draft: replace_in_prose(draft, _PLAIN_CONTRACTION, _expand),
}

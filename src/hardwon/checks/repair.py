"""Repair a draft mechanically, where that keeps its meaning."""

import re
from collections.abc import Callable
from itertools import groupby

from hardwon.checks.counts import BOLD, EM_DASH, EMOJI, ITALIC, phrase_pattern
from hardwon.checks.kinds import run_check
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
from hardwon.checks.spelling import respell
from hardwon.records.lessons import Check

_BARE_CODE = re.compile(r"^(?:def \w+\(|class \w+[(:]|from \S+ import |function \w+\()|\{$|\);$", re.M)
_EXPANSIONS = {"can't": "cannot", "won't": "will not", "shan't": "shall not", "let's": "let us"}
_ENDINGS = {"n't": " not", "'re": " are", "'ve": " have", "'ll": " will", "'m": " am"}
# "It's" and "I'd" each stand for two things, and "don't you" cannot be expanded where it stands.
_PLAIN_CONTRACTION = (
    r"(?i:\b(?!ain)[a-z]{1,8}n['’]t\b(?! (?:I|you|we|they|he|she|it|that|this|there)\b)"
    r"|\b[a-z]{1,8}['’](?:re|ve|ll|m)\b|\blet['’]s\b)"
)


def mend(check: Check, draft: str) -> str | None:
    """A version of the draft that obeys the check, or None when there is no safe repair or nothing to repair."""
    if run_check(check, draft) is None:
        return None
    # A draft that is data or code with no fence around it has no prose to repair.
    if check_json(draft) is None or _BARE_CODE.search(prose(draft)):
        return None
    mended = _repair(check, draft)
    return mended if mended and mended.strip() and run_check(check, mended) is None else None


def _repair(check: Check, draft: str) -> str | None:
    args = check.args
    if check.kind in _REMOVERS and args.get("max") == 0:
        return _REMOVERS[check.kind](draft)
    match check.kind:
        case "case":
            return replace_in_prose(draft, rf"[^\s{OPAQUE}]++", str.lower if args["case"] == "lower" else str.upper)
        case "spelling":
            return respell(draft, variety=args["variety"])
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
            return blocks[0].code.strip() if len(blocks) == 1 else None
        case "phrase" if "instead" in args:
            return _swap(draft, args["text"], args["instead"])
    return None


def _drop_opener(draft: str, text: str) -> str | None:
    """Only an interjection can go: "Sure, it works" loses nothing, and "Sure footing matters" would."""
    opener = re.match(rf"\s*+{phrase_pattern(text.rstrip('.,!') or text)}[.,!]++\s++", draft)
    return _capitalised(draft[opener.end() :]) if opener else None


def _swap(draft: str, old: str, new: str) -> str | None:
    # "A" or "an" goes by sound, which spelling does not settle.
    if (old[0].lower() in "aeiouh" or new[0].lower() in "aeiouh") and re.search(
        rf"(?i:\ban? ){phrase_pattern(old)}", draft
    ):
        return None
    return replace_in_prose(
        draft, phrase_pattern(old), lambda was: _capitalised(new) if was[0].isupper() and old[0].islower() else new
    )


def _lists_to_prose(draft: str, marker: str) -> str:
    pattern = re.compile(marker, re.M)
    lines = zip(draft.split("\n"), prose(draft).split("\n"), strict=True)
    rewritten: list[str] = []
    for listed, group in groupby(lines, key=lambda pair: bool(pattern.match(pair[1]))):
        originals = [line for line, _ in group]
        rewritten += [" ".join(_item_to_sentence(line, pattern) for line in originals)] if listed else originals
    return "\n".join(rewritten)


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
    return text[0].upper() + text[1:] if first.replace("'", "").isalpha() and first.islower() else text


def _drop_emoji(draft: str) -> str | None:
    run = f"{EMOJI}(?: ?{EMOJI})*+"
    # In a table cell or inside a sentence ("I ❤️ it"), an emoji stands for a word.
    if re.search(rf"\| ?{EMOJI} ?\||\w {EMOJI} [a-z]", prose(draft)):
        return None
    return replace_in_prose(draft, rf"^{run} ?|(?<=\S) {run}(?!\w)|{run}", "")


def _drop_emphasis(draft: str, pattern: str, width: int) -> str:
    return replace_in_prose(draft, pattern, lambda marked: marked[width:-width])


def _drop_highlights(draft: str) -> str:
    return _drop_emphasis(_drop_emphasis(draft, BOLD, 2), ITALIC, 1)


def _drop_markdown(draft: str) -> str:
    plain = _drop_highlights(replace_in_prose(draft, HEADING, ""))
    return replace_in_prose(plain, BULLET, lambda marker: marker.replace("*", "-"))


def _calm(draft: str) -> str:
    return replace_in_prose(draft, r"(?<![?!])\?*+![?!]*+(?![\[=])", lambda marks: "?" if "?" in marks else ".")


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
    "headings": lambda draft: replace_in_prose(draft, HEADING, ""),
    "bold": lambda draft: _drop_emphasis(draft, BOLD, 2),
    "italics": lambda draft: _drop_emphasis(draft, ITALIC, 1),
    "highlights": _drop_highlights,
    "markdown": _drop_markdown,
    "emoji": _drop_emoji,
    "exclamation_marks": _calm,
    "em_dashes": lambda draft: replace_in_prose(draft, rf"(?<=[^\s\d]) ?(?:{EM_DASH}) ?(?=\S)", ", "),
    "semicolons": _split_at_semicolons,
    "contractions": lambda draft: replace_in_prose(draft, _PLAIN_CONTRACTION, _expand),
}

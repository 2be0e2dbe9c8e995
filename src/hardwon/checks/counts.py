"""The things in a draft that can be counted, and tests of how many there are."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hardwon.checks import prose as text
from hardwon.checks.prose import BULLET, HEADING, NUMBER, URL, Span, locate, prose

_PICTURE = (
    "[\U0001f300-\U0001faff\U0001f191-\U0001f19a☀-☄☎☑☔☕☘☝☠☢☣☮☯☹☺♈-♓♻♿⚓⚠⚡⚪⚫⚽⚾⛄⛅⛔⛪⛲-⛵⛺⛽"
    "✅✈-✍✏✔✖✨❄❌❎❓-❕❗❣❤➕-➗➰⭐⭕⬛⬜⌚⌛⏩-⏳]\ufe0f?"
    "|[\u2139-\u2bff‼⁉]\ufe0f"
)
EMOJI = (
    f"(?:[\U0001f1e6-\U0001f1ff]{{2}}|[0-9#*]\ufe0f?\u20e3"
    f"|(?:{_PICTURE})(?:[\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d.\ufe0f?)*+)"
)
# After an operand or a slash, two stars are a power or a glob.
BOLD = (
    r"(?<![A-Za-z0-9)\]/])\*\*(?=\S)(?:[^*\n]|\*(?!\*)){1,300}+(?<=\S)\*\*"
    r"|(?<!\w)__(?=[^_\n]{1,100} )[^_\n]{1,300}+__(?!\w)"
)
ITALIC = r"(?<![*\w])\*(?=\S)[^*\n]{1,300}+(?<=\S)\*(?![*\w])|(?<!\w)_(?=\S)[^_\n]{1,300}+(?<=\S)_(?!\w)"
EM_DASH = r"—|(?<=\w)--(?=\w)|(?<=\w )--(?= \w)"
EXCLAMATION = r"!(?![\[=])|！"
_TABLE = r"^(?=.*\|)[ \t]*+\|?(?:[ \t]*+:?-++:?[ \t]*+\|?)++[ \t\r]*+$"
_CONTRACTION = (
    r"(?i:\b[a-z]{1,8}(?:n['’]t|['’](?:re|ve|ll|m|d))\b|\b(?:it|that|there|here|what|who|he|she|let|where|how)['’]s\b)"
)


@dataclass(frozen=True, slots=True)
class Countable:
    noun: str
    find: Callable[[str], list[Span]]


def _matches(pattern: str, view: Callable[[str], str] = prose) -> Callable[[str], list[Span]]:
    return lambda draft: [found.span() for found in re.finditer(pattern, view(draft), re.M)]


def _capital_words(draft: str) -> list[Span]:
    return [span for span in _matches(r"\w\w[\w'’-]*+")(draft) if draft[slice(*span)].isupper()]


def _markdown(draft: str) -> list[Span]:
    marks = _matches(f"{HEADING}|{BOLD}|{ITALIC}|{_TABLE}|\\]\\({text.OPAQUE}|^(?=[ \t]*+\\*){BULLET}")(draft)
    return sorted(marks + COUNTABLES["code_blocks"].find(draft))


COUNTABLES = {
    "words": Countable("words", text.words),
    "sentences": Countable("sentences", text.sentences),
    "paragraphs": Countable("paragraphs", text.paragraphs),
    "lines": Countable("lines", _matches(r"\S.*")),
    "characters": Countable("characters", _matches(r"(?s:.)", lambda draft: text.without_blocks(draft).strip())),
    "bullets": Countable("bullet points", _matches(BULLET)),
    "numbered_items": Countable("numbered list items", _matches(NUMBER)),
    "list_items": Countable("list items", _matches(f"{BULLET}|{NUMBER}")),
    "headings": Countable("headings", _matches(rf"{HEADING}|^\S.*+\n={{3,}}+\r?$")),
    "tables": Countable("tables", _matches(_TABLE)),
    "bold": Countable("bold passages (**like this**)", _matches(BOLD)),
    "italics": Countable("italic passages (*like this*)", _matches(ITALIC)),
    "highlights": Countable("highlighted passages (*like this*)", _matches(f"{BOLD}|{ITALIC}")),
    "markdown": Countable("Markdown marks", _markdown),
    "code_blocks": Countable("code blocks", lambda draft: [block.span for block in text.code_blocks(draft)]),
    "links": Countable("links", _matches(URL, text.without_blocks)),
    "titles": Countable("titles in double angle brackets (<<like this>>)", _matches(r"<<[^<>\n]{1,300}+>>")),
    "placeholders": Countable("placeholders in [square brackets]", _matches(r"\[[^\[\]\n]{1,200}+\](?!\()")),
    "emoji": Countable("emoji", _matches(EMOJI)),
    "hashtags": Countable("hashtags", _matches(r"(?<![\w#&])#[^\W\d]\w*+")),
    "capital_words": Countable("words in capitals", _capital_words),
    "contractions": Countable("contractions", _matches(_CONTRACTION)),
    "apologies": Countable("apologies", _matches(r"(?i:\b(?:sorry|apologies|(?:I|we)(?: \w++)? apologi[sz]e)\b)")),
    "commas": Countable("commas", _matches("[,，،]")),
    "exclamation_marks": Countable("exclamation marks", _matches(EXCLAMATION)),
    "question_marks": Countable("question marks", _matches("[?？]")),
    "em_dashes": Countable("em dashes", _matches(EM_DASH)),
    "en_dashes": Countable("en dashes", _matches("–")),
    "semicolons": Countable("semicolons", _matches(";")),
    "colons": Countable("colons", _matches(r":(?!\d)")),
    "ellipses": Countable("ellipses", _matches(r"\.{3,}+|…")),
    "parentheses": Countable("parentheses", _matches(r"(?<!\])\(")),
    "asterisks": Countable("asterisks", _matches(r"\*++")),
}

UNITS: dict[str, Callable[[str], list[Span]]] = {
    "sentence": text.sentences,
    "paragraph": text.paragraphs,
    "list item": _matches(f"(?:{BULLET}|{NUMBER}).*"),
}


def check_count(draft: str, *, of: str, min: int = 0, max: int | None = None, per: str | None = None) -> str | None:
    countable = COUNTABLES[of]
    if per is None:
        return judge(draft, countable.find(draft), countable.noun, min, max)
    for span in UNITS[per](draft):
        count = len(countable.find(draft[slice(*span)]))
        if count < min or (max is not None and count > max):
            wanted = f"Use {_amount(min, max)} {countable.noun} in each {per}"
            return f"{wanted}: one has {count} ({locate(draft, (span[0], span[0] + 30))})."
    return None


def check_phrase(
    draft: str, *, text: str, min: int = 0, max: int | None = None, instead: str | None = None
) -> str | None:
    # The doubt goes to the draft: "rivers" supplies a required "river", and does not break a ban on it.
    if min and len(found := _matches(phrase_pattern(text, ending="(?:e?[sd]|ing)?"), str)(draft)) < min:
        return (
            judge(draft, found, f'mentions of "{text}"', min, max) if min > 1 else f'Include "{text}": it is missing.'
        )
    found = _matches(phrase_pattern(text))(draft)
    if found and max == 0:
        advice = f' Write "{instead}" instead.' if instead else ""
        return f'Do not write "{text}" ({locate(draft, found[0])}).{advice}'
    return judge(draft, found, f'mentions of "{text}"', 0, max)


def check_letter(draft: str, *, letter: str, min: int = 0, max: int | None = None) -> str | None:
    return judge(draft, _matches(f"(?i:{re.escape(letter)})")(draft), f'of the letter "{letter}"', min, max)


def check_parts(draft: str, *, separator: str, min: int = 0, max: int | None = None) -> str | None:
    count = sum(bool(part.strip()) for part in text.without_blocks(draft).split(separator))
    if count < min or (max is not None and count > max):
        return f'Write {_amount(min, max)} parts with "{separator}" between them: the draft has {count}.'
    return None


def check_sections(draft: str, *, marker: str, min: int = 1) -> str | None:
    found = _matches(rf"(?i:{re.escape(marker)})[ \t]?\d")(draft)
    return judge(draft, found, f'sections marked "{marker} 1", "{marker} 2" and so on', min, None)


def phrase_pattern(phrase: str, *, ending: str = "") -> str:
    """Match a phrase as whole words, whatever the case, the spacing or the style of apostrophe."""
    body = r"\s++".join(re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    spaced = r"[^\W\u3040-\u9fff]"
    before = r"(?<![^\W_])" if re.match(spaced, phrase.strip()) else ""
    after = rf"{ending}(?![^\W_])" if re.match(spaced, phrase.strip()[-1]) else ""
    return f"(?i:{before}{body}{after})"


def judge(draft: str, found: list[Span], noun: str, least: int, most: int | None) -> str | None:
    if most == 0 and found:
        return f"Use no {noun}: the draft has {len(found)} ({locate(draft, found[0])})."
    if len(found) < least or (most is not None and len(found) > most):
        wanted = noun if (least, most) == (1, None) else f"{_amount(least, most)} {noun}"
        return f"Use {wanted}: the draft has {len(found) or 'none'}."
    return None


def _amount(least: int, most: int | None) -> str:
    if most is None:
        return f"at least {least}"
    if least == most:
        return f"exactly {most}"
    return f"{least} to {most}" if least else f"at most {most}"

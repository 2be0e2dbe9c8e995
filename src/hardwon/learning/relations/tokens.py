"""Give each word or phrase of a rule its role: negation, link, verb, value, quantity and so on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hardwon.learning.relations.vocabulary import Phrase, Token, vocabulary
from hardwon.learning.relations.words import PUNCTUATION, lemma, quoted_words, split_words, stem

NOUNS = frozenset({"word", "literal"})
NOTHING = Token("stop", "")

_NOT = Token("negator", "not")
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d{1,9})(?:\.\d+)?")
_CLOCK = re.compile(r"(\d{1,2})(?:[:.](\d\d))?")
_DATE_FORMAT = re.compile(r"[dmy]{1,4}(?:[/.-][dmy]{1,4}){1,2}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_WEIGHING = re.compile(r"\b(?:weigh|kilo|kg\b|gram|ounce|feet|metric|imperial)", re.IGNORECASE)
_BEFORE_GERUND = frozenset(
    {
        "stop",
        "quit",
        "avoid",
        "keep",
        "start",
        "before",
        "after",
        "without",
        "when",
        "from",
        "to",
        "mind",
        "bother",
        "be",
        "of",
        "than",
    }
)
_SEVERAL = frozenset({"several", "multiple", "few"})
_AFTER_A_PHRASE = PUNCTUATION | {"at", "in", "for", "when", "please", "from"}
_DETERMINERS = frozenset({"a", "an", "the", "my", "your", "our", "their", "all", "every", "each", "any"})


def read_tokens(text: str) -> list[Token]:
    words = _unquote_values(split_words(text))
    if _WEIGHING.search(text):
        words = ["lb" if word in {"pound", "pounds"} else word for word in words]
    lemmas = tuple(_lemma(word, before) for before, word in zip(["", *words], words, strict=False))
    tokens: list[Token] = []
    position = 0
    while position < len(words):
        size, found = vocabulary().match(words, lemmas, position)
        if size == 1:
            found = _as_noun(words[position], found, tokens[-2:]) or found
            size, found = _quantity(words, lemmas, position, tokens[-1] if tokens else NOTHING) or (size, found)
        ends_a_phrase = position + 1 == len(words) or words[position + 1] in _AFTER_A_PHRASE
        found = found or (_undone(words[position]) if ends_a_phrase else ())
        tokens.extend(found or _unlisted(words[position], lemmas[position]))
        position += size
    return list(_in_context(_with_bounds(tokens)))


def _undone(word: str) -> tuple[Token, ...]:
    """Read "leave it unsorted" as "do not sort it"."""
    if not (word.startswith("un") and word.endswith("ed")) or word.startswith(("under", "uni")):
        return ()
    key = lemma(word[2:])
    return _NOT, Token("word", vocabulary().phrases.get((key,), [Token("word", key)])[0].name)


def _as_noun(word: str, found: Sequence[Token], before: Sequence[Token]) -> tuple[Token, ...]:
    """A listed word can be a plain noun after all: "reports", "call me Will"."""
    if not found:
        return ()
    token, lists = found[0], vocabulary().lists
    last = before[-1] if before else NOTHING
    quoted = last.name in lists["quoting"] and token.role in {"filler", "courtesy", "revises"}
    if (quoted and word not in _DETERMINERS) or (last.name == "with" and token.role in {"courtesy", "approval"}):
        return (Token("literal", word),)
    if last.said in {"use", "say"} and word in {"i", "we"}:
        return (Token("value", word, "pronoun", word),)
    if token.role == "verb" and token.kind != "light" and word == f"{token.said}s":
        return (Token("word", token.said),)
    if word == "go" and last.name in {"in", "use"}:
        return (Token("value", word, "programming", word),)
    if last.name in {"a", "the", "1"} and token.role == "stops":
        return (Token("word", word),)
    named = [earlier.name for earlier in before] == ["call", "me"] and token.role not in {"link", "condition"}
    if named and token.name not in lists["not_names"] and token.kind not in {"weekday", "frequency"}:
        return (Token("word", word),)
    return ()


def _unquote_values(words: Sequence[str]) -> list[str]:
    """Quote marks around 'snake_case' change nothing."""
    phrases = vocabulary().phrases
    inner = [word[1:].casefold() if word[0] == '"' else "" for word in words]
    return [
        name if _DATE_FORMAT.fullmatch(name) or phrases.get((lemma(name),), [NOTHING])[0].kind == "casing" else word
        for word, name in zip(words, inner, strict=True)
    ]


def _lemma(word: str, before: str) -> str:
    gerund = word.endswith("ing") and (before in _BEFORE_GERUND or word == "using")
    return stem(word) if gerund and (lemma(word),) not in vocabulary().phrases else lemma(word)


def _unlisted(word: str, key: str) -> list[Token]:
    if word in PUNCTUATION:
        return [Token("comma" if word in ",:()—" else "stop", word)]
    if word[0] == '"':
        return [Token("literal", " ".join(map(lemma, quoted_words(word))))]
    if _DATE_FORMAT.fullmatch(word):
        return [Token("value", word, "date")]
    if word in "<>":
        return [Token("bound", "under" if word == "<" else "over")]
    return [Token("literal" if "_" in word else "word", key)]


def _quantity(words: Sequence[str], lemmas: Phrase, at: int, before: Token) -> tuple[int, tuple[Token, ...]] | None:
    """Read a number with its unit. A number that names a thing, as in "invoice 2041", is left to be a word."""
    known = vocabulary()
    word, following = words[at], words[at + 1] if at + 1 < len(words) else ""
    if word in "$€£¥₹" and _NUMBER.fullmatch(following):
        return 2, (Token("number", f"{_amount(following):.12g} {known.phrases[word,][0].name}", "money"),)
    half_day = following in {"am", "pm"}
    bare_hour = before.name in {"at", "before", "after"} and not following.isalnum() and following != "%"
    if (clock := _CLOCK.fullmatch(word)) and (half_day or bare_hour or ":" in word):
        hour = int(clock[1]) % 12 + 12 * (following == "pm") if half_day else int(clock[1])
        return 1 + half_day, (Token("number", f"{hour}.{clock[2] or '00'} o'clock", "o'clock"),)
    if word in {"a", "an"} and (before.role == "bound" or {"before", "after"} & {before.name, *words[at + 2 : at + 3]}):
        return _measured(1, lemmas, at)
    if word in _SEVERAL and following.endswith("s"):
        return 1, (Token("number", "several", "count"),)
    if word == "single" and before.name == "a":
        return 1, (Token("number", "1", "count"),)
    if word not in known.numbers and not _NUMBER.fullmatch(word):
        return None
    if measured := _measured(_amount(word), lemmas, at):
        return measured
    return 1, (_bare_number(word, before, following),)


def _bare_number(word: str, before: Token, following: str) -> Token:
    known = vocabulary()
    digits = str(known.numbers.get(word, word))
    if before.name in known.lists["numbered"]:
        return Token("number", digits, "count")
    labelled = word not in known.numbers and (before.role == "word" or before.kind in {"choosing", "selecting"})
    names = labelled or _YEAR.fullmatch(word) or before.name == "the"
    counts = (following.endswith("s") and following != "is") or word in known.numbers or before.role == "bound"
    counts = counts or (before.name in {"to", "at", "is", "be"} and len(word) < 4)
    return Token("number", digits, "count") if counts and not names else Token("word", digits)


def _measured(amount: float, lemmas: Phrase, at: int) -> tuple[int, tuple[Token, ...]] | None:
    known = vocabulary()
    for size in (2, 1):
        unit = lemmas[at + 1 : at + 1 + size]
        if unit in known.units:
            kind, scale = known.units[unit]
            return 1 + len(unit), (Token("number", f"{amount * scale:.12g} {kind}", kind),)
        if (currency := known.phrases.get(unit, [NOTHING])[0]).kind == "currency":
            return 1 + len(unit), (Token("number", f"{amount:.12g} {currency.name}", "money"),)
    return None


def _amount(word: str) -> float:
    return vocabulary().numbers[word] if word.isalpha() else float(word.replace(",", ""))


def _with_bounds(tokens: list[Token]) -> list[Token]:
    """Move each bound onto its number: the next one, or else the last, as in "100 words at most"."""
    numbers = [position for position, token in enumerate(tokens) if token.role == "number"]
    for position, token in enumerate(tokens):
        if numbers and token.role == "bound":
            own = next((number for number in numbers if number > position), numbers[-1])
            tokens[own] = replace(tokens[own], bound=token.name)
    return [token for token in tokens if not numbers or token.role != "bound"]


def _in_context(tokens: Sequence[Token]) -> Iterator[Token]:
    """Settle the words whose role depends on their neighbours."""
    prefers = False
    for before, token, after in zip([NOTHING, *tokens], tokens, [*tokens[1:], NOTHING], strict=False):
        prefers = prefers or token.kind == "light"
        grades = after.role == "value" and vocabulary().kind(after.kind).adjective
        if grades and token.name == "more":
            continue
        if grades and token.said in {"less", "too"}:
            yield _NOT
        elif token.role == "bound":
            yield Token("contrast", "over") if prefers and token.said == "over" else Token("word", token.name)
        elif token.role in {"approval", "disapproval"}:
            judgement = _NOT if token.role == "disapproval" else token
            yield Token("word", token.said) if after.role in {*NOUNS, "value", "verb"} else judgement
        elif token.role == "verb" and _is_noun(before, token, after):
            yield Token("word", token.said, "" if token.kind == "light" else token.kind)
        else:
            yield token


def _is_noun(before: Token, verb: Token, after: Token) -> bool:
    if verb.kind == "light":
        is_also_a_noun = verb.said in {"leave", "set", "sound", "act"}
        return before.name in {"a", "an", "the", "for", "about"} or (is_also_a_noun and before.role in {"verb", "link"})
    follows_a_noun = before.role in {"word", "value", "number"} and after.name not in _DETERMINERS
    return before.name in _DETERMINERS or follows_a_noun or after.name in {"is", "are"}

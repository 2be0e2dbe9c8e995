"""Cut text into words, and reduce them so that two phrasings can be compared."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

PUNCTUATION = frozenset(",.;:!?()\n—")

_PIECE = re.compile(
    r"""
    (?<!\w)(?:'(?:[^'\n]|(?<=\w)'(?=\w)){1,80}?'|"[^"\n]{1,200}"|`[^`\n]{1,200}`)(?!\w)  # a quotation
    | \b[dmy]{1,4}(?:[/.-][dmy]{1,4}){1,2}\b                                            # a date format
    | (?<![\w-])-?\d+(?:[.,:/-]\d+)*(?=(?:[ap]m|ms|[smhk]|[kmg]b|pt|min)?\b)              # a number, less its unit
    | \w+(?:[.@']\w+)*(?:\+\+|\#)?
    | [^\s'"`*-] | \n
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TYPOGRAPHY = str.maketrans("‘’“”–", "''\"\"—")
_DASH = re.compile(r"\s-{1,2}\s")
_TITLE = re.compile(r"\b(dr|mr|mrs|ms|prof)\.(?= )", re.IGNORECASE)
_NEGATED = re.compile(r"(do|does|did|is|are|was|were|has|have|should|would|could|must|need)n'?t")
_CLITICS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would", "s": "is"}
_SPELLED_OUT = {
    "can't": "can not",
    "cant": "can not",
    "cannot": "can not",
    "won't": "will not",
    "let's": "let us",
    "im": "i am",
    "twice": "2 times",
    "noon": "12 pm",
    "midday": "12 pm",
    "midnight": "12 am",
    "a.m": "am",
    "p.m": "pm",
}
_ACRONYMS = frozenset({"IT", "US", "WHO"})
"""In lower case these would pass for pronouns."""
_DERIVED = re.compile(r"(er|ing|ion|ment|ity|al|ic|ive|ance|ence|ism|ist|ful|ly|able|ous)s?$")
_INNER_WORD = re.compile(r"(?<=[\w,] )[^\W\d_]\w*")
_TAKE_IS = frozenset({"it", "that", "there", "here", "what", "he", "she", "who"})
"""After any other word, 's is a possessive."""


def split_words(text: str) -> list[str]:
    """Lower-case words, numbers, symbols and punctuation. A quotation is one piece, which starts with a quote mark."""
    text = text.casefold() if text.isupper() else text  # Case means nothing in a text that is all shouted.
    text = _TITLE.sub(r"\1", text)
    words: list[str] = []
    for piece in _PIECE.findall(_DASH.sub("—", unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY))):
        if piece[0] in "'\"`":
            words.append(f'"{piece[1:-1]}')
        else:
            words.extend([piece] if piece in _ACRONYMS else _uncontracted(piece.casefold()))
    return words


def _uncontracted(word: str) -> list[str]:
    if word in _SPELLED_OUT:
        return _SPELLED_OUT[word].split()
    if negated := _NEGATED.fullmatch(word):
        return [negated[1], "not"]
    base, _, clitic = word.rpartition("'")
    if not base or clitic not in _CLITICS:
        return [word]
    return [base] if clitic == "s" and base not in _TAKE_IS else [base, _CLITICS[clitic]]


def wording(text: str) -> tuple[str, ...]:
    """What is left of a text without its case, punctuation and "please"."""
    words = split_words(text)
    if words[:1] == ["no"] and PUNCTUATION.intersection(words[1:2]):
        del words[0]  # "No, bullets" is not "no bullets".
    parts = (quoted_words(word) if word[0] == '"' else [word.casefold()] for word in words if word not in PUNCTUATION)
    return tuple(word for part in parts for word in part if word != "please")


def proper_names(text: str) -> frozenset[str]:
    """The keys of the words that have a capital inside a sentence. In a text all of capitals, none has."""
    words = _INNER_WORD.findall(text)
    named = [word for word in words if not word.islower() and word != "I"]
    return frozenset(lemma(word.casefold()) for word in named) if len(named) < len(words) else frozenset()


def quoted_words(quotation: str) -> list[str]:
    """The words of a quotation. Case counts in part of a code name, and punctuation when there is nothing else."""
    inner = quotation[1:]
    if inner.startswith("_") or inner.endswith("_"):
        return [inner]
    return [word.lstrip('"') for word in split_words(inner) if word not in PUNCTUATION] or [inner]


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stemmed: str = snowballstemmer.stemmer("english").stemWord(word)
    return stemmed


def lemma(word: str) -> str:
    """One key for a word's inflections. Unlike a stem, it keeps "accounting" apart from "accounts"."""
    if not word.isalpha():
        return word
    stemmed = stem(word.casefold())
    ending = _DERIVED.search(word)
    return f"{stemmed}-{ending[1]}" if ending and ending.end(1) - len(stemmed) > 1 else stemmed

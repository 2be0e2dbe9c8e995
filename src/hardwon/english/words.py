"""Cut text in any script into the terms that search compares."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import Stemmer

from hardwon.english.lexicon import IRREGULAR_FORMS, STOP_WORDS

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark where their words end.
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3{_HAN}"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = f"{_LETTER}++(?:'{_LETTER}++)*+(?:(?:\\+\\+|#)(?!{_LETTER})|\\+\\+)?"
_TOKEN = re.compile(f"([{_UNSPACED}]+)|({_WORD}(?:[-./_@:]{_WORD})*+)|([\u2600-\u27bf\U0001f300-\U0001faff])")
_JOINERS = re.compile("[-./_@:]")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("(?<=[a-z\u03b1-\u03c9])[\u0300-\u036f]+|(?<=\u0435)\u0308|[\u00ad\u05b0-\u05bd\u064b-\u0652]")
_CLITIC = re.compile("'(?:s|m|d|re|ve|ll)$")
_RUSSIAN = re.compile("[\u0430-\u044f]+")
_LONGEST_WORD = 40
_FOLDED_AT_ONCE = 1_000
_COMMON = " "
"""Starts the term of a stop word, which sets it apart from any stem: "willing" is not "will"."""


def terms(text: str) -> list[str]:
    """The folded, stemmed words of a text, in order, without stop words.

    A compound such as `src/app.py` gives its parts and then itself. Scripts without spaces give pairs of characters.
    """
    return [term for term in all_terms(text) if term[0] != _COMMON]


def all_terms(text: str) -> list[str]:
    """The terms of a text and its stop words, so that a query made only of those can still be matched."""
    chunks = text.split()
    cut = _cut_cached if max(map(len, chunks), default=0) <= _LONGEST_WORD else _cut_any
    return list(chain.from_iterable(map(cut, chunks)))


def _cut(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for unspaced, compound, symbol in _TOKEN.findall(_fold(chunk)):
        if compound:
            parts = _JOINERS.split(compound)
            found += map(stem, parts)
            if len(parts) > 1:
                found.append(compound)
        elif len(unspaced) > 1:
            found += map(str.__add__, unspaced, unspaced[1:])
            found += _IDEOGRAPH.findall(unspaced)
        else:
            found.append(unspaced or symbol)
    return tuple(found)


_cut_cached = lru_cache(maxsize=1 << 16)(_cut)


def _cut_any(chunk: str) -> tuple[str, ...]:
    return _cut_cached(chunk) if len(chunk) <= _LONGEST_WORD else _cut(chunk)


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    if len(text) > _FOLDED_AT_ONCE:
        # Normalising takes quadratic time in a run of combining marks.
        return "".join(_fold(text[start : start + _FOLDED_AT_ONCE]) for start in range(0, len(text), _FOLDED_AT_ONCE))
    decomposed = unicodedata.normalize("NFKD", text.replace("’", "'")).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed))


def stem(word: str) -> str:
    word = _CLITIC.sub("", word)
    if word in STOP_WORDS or word.endswith("n't"):
        return _COMMON + word
    if len(word) > _LONGEST_WORD or not word.isalpha():
        return word
    # A stemmer keeps state while it works, so threads cannot share one.
    stemmer = Stemmer.Stemmer("russian" if _RUSSIAN.fullmatch(word) else "english")
    return str(stemmer.stemWord(IRREGULAR_FORMS.get(word, word))) or word

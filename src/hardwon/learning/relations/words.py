"""Reduce words to stems, so that two phrasings can be compared."""

import re
from functools import lru_cache

import snowballstemmer

_WORD = re.compile(r"[^\W_]+")
_COMMON_WORDS = """
a about all also always am an and any anything are as at be been being but by can could d did do does don each ever
every for from get give had has have he her here him his how i if in into is it its just like ll m make me more most my
need never no not of on only or our out please re really s she should so some something t than that the their them then
there these they this those to too up us use ve very want was we were what when where which who will with would you your
"""
_COMMON = frozenset(_COMMON_WORDS.split())


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stemmed: str = snowballstemmer.stemmer("english").stemWord(word)
    return stemmed


def content_stems(text: str) -> frozenset[str]:
    """The stems of the words that say what a text is about."""
    return frozenset(stem(word) for word in set(_WORD.findall(text.casefold())) - _COMMON)

"""Keep what a user has not shared out of what is proposed for everyone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hardwon.english.lexicon import STOP_WORDS
from hardwon.improve.themes import Observation
from hardwon.records.identity import UNKNOWN, is_unknown
from hardwon.records.secrets import mask

_ENOUGH_USERS = 3
_QUOTATION = 6
"""This many words in a row are a quotation."""
# An address or an id is one word, so that it cannot be put together from parts that are each common.
_WORD = re.compile(r"\w++(?:[-.@/:+]\w++)*+")
_MASK = "…"


class PrivacyFilter:
    """A word may be used if the operator wrote it, if someone shared it, or if three different users wrote it."""

    def __init__(self, observations: Sequence[Observation], operators_texts: Iterable[str]) -> None:
        self._open = [*operators_texts]
        self._private: list[tuple[str, str]] = []
        for it in observations:
            for text, shared in _texts(it):
                if shared or it.user is None:
                    self._open.append(text)
                else:
                    # Several sessions of someone unknown may be one person's.
                    self._private.append((UNKNOWN if is_unknown(it.user) else it.user, text))
        users: dict[str, set[str]] = defaultdict(set)
        for user, text in self._private:
            for word in _words(text):
                users[word].add(user)
        rare = {word for word, who in users.items() if len(who) < _ENOUGH_USERS} - STOP_WORDS
        self._secret = rare.difference(*map(_words, self._open))

    def allows(self, text: str) -> bool:
        return self._secret.isdisjoint(_words(text)) and not self.quotes(text)

    def masked(self, text: str) -> str:
        """What a model may be shown: it cannot repeat a word that it never saw."""
        return _WORD.sub(lambda word: _MASK if word.group().casefold() in self._secret else word.group(), mask(text))

    def quotes(self, text: str) -> bool:
        """Whether a text has a run of words that only one or two users wrote, and did not share."""
        runs = set(_runs(text))
        users: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for user, private in self._private if runs else ():
            for run in runs.intersection(_runs(private)):
                users[run].add(user)
        rare = {run for run, who in users.items() if len(who) < _ENOUGH_USERS}
        return bool(rare and rare.difference(*map(_runs, self._open)))


def _texts(it: Observation) -> Iterator[tuple[str, bool]]:
    """Each text, and whether others may see it."""
    # An operator writes cases, but a protected one may be a user's correction, and any reply may echo a memory.
    written = it.case is not None and not it.case.protected
    yield it.task, written or it.share == "example"
    yield it.reply or "", it.share == "example"
    yield it.expected or "", written or it.share is not None
    yield from ((complaint, False) for complaint in it.complaints)
    if it.case:
        choices = (wanted if isinstance(wanted, str) else " ".join(wanted) for wanted in it.case.contains)
        yield from ((text, written) for text in (*choices, *it.case.lacks, it.case.rubric or ""))


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = _words(text)
    return zip(*(words[start:] for start in range(_QUOTATION)), strict=False)

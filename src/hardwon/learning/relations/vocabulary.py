"""Load what is known of English words from grammar.toml and kinds.toml."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from hardwon.learning.relations.words import lemma, split_words

Phrase = tuple[str, ...]

_INFLECTED = frozenset({"word", "verb", "value"})


@dataclass(frozen=True, slots=True)
class Token:
    role: str
    """One of the roles in grammar.toml, or "word", "literal", "verb", "value", "number", "comma" or "stop"."""
    name: str
    kind: str = ""
    """A value's kind, or a verb's group."""
    said: str = ""
    """Which of its synonyms was used."""
    bound: str = ""
    """Whether a number is a ceiling ("under"), a floor ("over") or neither."""


@dataclass(frozen=True, slots=True)
class Kind:
    """Values that exclude each other. kinds.toml explains the fields."""

    words: frozenset[str] = frozenset()
    style: bool = False
    adjective: bool = False
    selects: bool = False
    linked: frozenset[str] = frozenset()


@dataclass(slots=True)
class Vocabulary:
    phrases: dict[Phrase, tuple[Token, ...]] = field(default_factory=dict)
    function_words: dict[str, tuple[Token, ...]] = field(default_factory=dict)
    """Matched as spelled, since "quite" and "quit" have one stem."""
    longest: dict[str, int] = field(default_factory=dict)
    """The length of the longest phrase that starts with a word."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    implied: dict[str, Token] = field(default_factory=dict)
    units: dict[Phrase, tuple[str, float]] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    lists: dict[str, frozenset[str]] = field(default_factory=dict)
    """The lists under [words] in grammar.toml."""
    slots: dict[str, frozenset[str]] = field(default_factory=dict)
    means: dict[str, frozenset[str]] = field(default_factory=dict)
    opposites: list[tuple[str, str]] = field(default_factory=list)

    def match(self, words: Sequence[str], lemmas: Phrase, start: int) -> tuple[int, tuple[Token, ...]]:
        """The length and the meaning of the longest known phrase at a position; (1, ()) if there is none."""
        for size in range(min(self.longest.get(lemmas[start], 0), len(lemmas) - start), 1, -1):
            if tokens := self.phrases.get(lemmas[start : start + size]):
                return size, tokens
        return 1, self.function_words.get(words[start]) or self.phrases.get((lemmas[start],), ())

    def kind(self, name: str) -> Kind:
        return self.kinds.get(name) or Kind()

    def _add(self, phrase: str, *tokens: Token) -> None:
        key = _key(phrase)
        if len(key) == 1 and tokens[0].role not in _INFLECTED:
            self.function_words.setdefault(phrase, tokens)
            return
        self.phrases.setdefault(key, tokens)
        self.longest[key[0]] = max(len(key), self.longest.get(key[0], 0))

    def _add_all(self, entries: str, role: str, kind: str = "") -> None:
        for synonyms in _entries(entries):
            for phrase in synonyms:
                self._add(phrase, Token(role, synonyms[0], kind, phrase))

    def _read(self, phrase: str) -> Iterator[Token]:
        for word in phrase.split():
            yield from self.match([word], (lemma(word),), 0)[1] or [Token("word", lemma(word))]

    def _names(self, entries: str) -> frozenset[str]:
        """The names that these words have as tokens."""
        tokens = [token for synonyms in _entries(entries) for token in self._read(synonyms[0])]
        return frozenset(name for token in tokens for name in (token.name, token.said) if name)


@cache
def vocabulary() -> Vocabulary:
    grammar, kinds = _load("grammar.toml"), _load("kinds.toml")
    known = Vocabulary()
    for role, entries in grammar["roles"].items():
        known._add_all(entries, role)
    known._add_all(grammar["words"].pop("synonyms"), "word")
    for group, entries in grammar["verbs"].items():
        known._add_all(entries, "verb", group)
    for verb, noun in _entries(grammar["words"].pop("deeds")):
        known._add(noun, Token("word", verb, said=noun))
    _add_kinds(known, kinds)
    for meaning, entries in grammar["rewrites"].items():
        for phrase in next(_entries(entries)):
            known._add(phrase, *known._read(meaning))
    for kind, sizes in grammar["units"].items():
        known.units |= {_key(unit): (kind, size) for names, size in sizes.items() for unit in names.split("|")}
    known.numbers = {names[0]: number for number, names in enumerate(_entries(grammar["words"].pop("numbers")))}
    for first, *others in _entries(grammar["words"].pop("opposites")):
        known.opposites += [(next(known._read(first)).name, next(known._read(other)).name) for other in others]
    known.lists = {name: known._names(entries) for name, entries in grammar["words"].items()}
    known.slots = {link: known._names(verbs) for link, verbs in grammar["slots"].items()}
    known.means = {link: known._names(verbs) for link, verbs in grammar["means"].items()}
    return known


def _add_kinds(known: Vocabulary, kinds: dict[str, Any]) -> None:
    pairs = kinds.pop("pairs")
    for group, flag in (("adjectives", "adjective"), ("names", "selects")):
        for values in pairs[group].split(";"):
            kinds["/".join(names[0] for names in _entries(values))] = {"values": values, flag: True}
    for name, kind in kinds.items():
        known._add_all(kind["values"], "value", name)
    for name, kind in kinds.items():
        flags: Mapping[str, bool] = {flag: kind.get(flag, False) for flag in ("style", "adjective", "selects")}
        linked = frozenset(names[0] for names in _entries(kind.get("linked", "")))
        known.kinds[name] = Kind(words=known._names(kind.get("words", "")), linked=linked, **flags)
        known.implied |= {value: next(known._read(other)) for value, other in kind.get("implies", {}).items()}


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((files("hardwon.learning.relations") / name).read_text(encoding="utf-8"))


def _entries(entries: str) -> Iterator[list[str]]:
    return ([phrase.strip() for phrase in entry.split("|")] for entry in entries.split(",") if entry.strip())


def _key(phrase: str) -> Phrase:
    return tuple(map(lemma, split_words(phrase)))

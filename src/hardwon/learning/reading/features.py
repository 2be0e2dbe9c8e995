"""Turn a text into the named features that the classifier weighs. Training uses the same code."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from hardwon.learning.reading.cues import cues_of

_TOKEN = re.compile(r"[^\W_]+(?:_\w+)?|_\w+|[^\w\s]")
_PLURAL = re.compile(r"[a-z]{2,}[^siu]s")
_LONGEST_WORD = 24
_CUE_VALUE = 0.4

# Whether a sentence is a rule shows in its grammar more than in its topic, so these words keep their identity in
# its skeleton while the others turn into blanks.
_GRAMMAR_WORDS = """
    a about after again all also always am an and any anything are as at be because been before being but by can cannot
    cant could did didnt do does doesnt dont each even ever every everything for from get got had has have havent he her
    here his how i id if ill im in instead into is isnt it its ive just keep let lets like make me more much must my
    need never next no not nothing now of on one only or our out over please prefer rather really she should so some
    still stop than that thats the their them then there these they this those time to too until up us use very want was
    wasnt we were weve what whats when whenever where which who why will with without wont would you youd youll your
    youre youve
"""
GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_CLASSES = {
    "AVERSE": "dislike dislikes hate hates detest despise loathe avoid avoids aversion averse refuse allergic allergy "
    "intolerant intolerance phobia afraid terrified scared opposed uninterested disinterest distaste uncomfortable",
    "FOND": "love enjoy adore favour favor prefers preference fan passionate value prioritise prioritize insist",
    "DEGREE": "strongly absolutely totally completely extremely severely highly deeply particularly especially truly",
    "HABIT": "usually generally normally typically strictly exclusively consistently solely mostly"
    " primarily habitually",
    "LASTING": "forward future henceforth onwards onward default permanently",
    "NORM": "rule policy convention conventions guideline guidelines standard requirement practice",
    "WRONG": "wrong incorrect mistake typo error broken missed forgot missing misspelled mixed",
    "GOOD": "great perfect excellent awesome brilliant amazing wonderful fantastic lovely nice good superb",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
_SPELLINGS = {"u": "you", "ur": "your", "pls": "please", "plz": "please", "thx": "thanks", "r": "are"}


def words_of(text: str) -> list[str]:
    """Lower-case words and marks, without the apostrophes that people type only some of the time."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    return [_SPELLINGS.get(token, token) for token in _TOKEN.findall(plain)]


def features_of(text: str, *, asked: bool) -> dict[str, float]:
    """The words, the sentence's skeleton, the spelling and the cues. `asked`: the reply ended on a question."""
    # Capitals and a full stop tell a writer's register, which says nothing of what they mean.
    tokens = [token for token in words_of(text) if token not in ".!"]
    words = ["^", *("0" if token.isdigit() else token for token in tokens), "$"]
    shapes = ["^"]
    for shape in map(_shape, words[1:-1]):
        if shape != "_" or shapes[-1] != "_":
            shapes.append(shape)
    shapes.append("$")

    lexical = {f"w {word}" for word in words[1:-1]} | {f"w {first} {second}" for first, second in pairwise(words)}
    skeleton = {"s " + " ".join(shapes[at : at + n]) for n in (1, 2, 3, 4) for at in range(len(shapes) - n + 1)}
    if asked:
        skeleton |= {"asked", f"asked length {min(len(tokens).bit_length(), 5)}", f"asked {shapes[1]}"}
    spelling = {piece for token in tokens for piece in _pieces(token[:_LONGEST_WORD])}
    # Each family has unit length, but a cue counts as much in a long sentence as in a short one.
    features = {name: len(family) ** -0.5 for family in (lexical, skeleton, spelling) for name in family}
    return features | dict.fromkeys(cues_of(tokens), _CUE_VALUE)


def _shape(word: str) -> str:
    if word in GRAMMAR or word in "0?,:":
        return word
    if word in _CLASS_OF:
        return _CLASS_OF[word]
    if _PLURAL.fullmatch(word):
        return "_s"  # "Send invoices" is about all of them, as "send the invoice" is not.
    return next((f"_{ending}" for ending in ("ing", "ed") if len(word) > 4 and word.endswith(ending)), "_")


@lru_cache(maxsize=4_096)
def _pieces(word: str) -> tuple[str, ...]:
    """Runs of letters, which survive typos and endings. Scripts without spaces need the shorter ones."""
    marked = f"<{word}>"
    sizes = (3, 4) if word.isascii() else (1, 2, 3)
    return tuple(f"c {marked[at : at + size]}" for size in sizes for at in range(len(marked) - size + 1))

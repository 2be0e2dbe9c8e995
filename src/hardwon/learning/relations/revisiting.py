"""Tell whether a doubtful message takes up a lesson again, or only asks for one piece of work."""

from collections.abc import Sequence

from hardwon.learning.relations.claims import read_statement
from hardwon.learning.relations.judge import relate
from hardwon.learning.relations.vocabulary import vocabulary
from hardwon.learning.relations.words import lemma, split_words
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson

_PARTICULAR = frozenset(
    "this that these those it them here today tonight tomorrow once a an some the my me i ?".split()  # noqa: SIM905
)
"""Words that tie a command to one occasion, unless the lesson has them too."""
_FORMULAS = ("it is fine", "it is ok", "it is okay", "ask me", "check with me")


def revisits(new: Lesson, vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]) -> bool:
    """Whether it repeats, reverses or narrows one of the lessons, in words as general as that lesson's own."""
    return any(how != "unsure" and _is_as_general(new, old, how) for old, how in relate(new, vector, existing))


def _is_as_general(new: Lesson, old: Lesson, relation: str) -> bool:
    said = " ".join(split_words(new.text))
    for formula in _FORMULAS:
        said = said.replace(formula, "fine")
    words, earlier_words = set(said.split()), set(split_words(old.text))
    if (words - earlier_words) & _PARTICULAR or "for now" in said:
        return False
    statement, earlier = read_statement(new.text, new.context), read_statement(old.text, old.context)
    permits = "permits" in statement.marks
    if relation == "exception":
        return permits or "excepts" in statement.marks
    if permits or "back" in words or statement.marks & {"stops"}:
        return True
    # "In dollars please" and "longer" name a value alone. A rule is put in the frame of the one that it takes up.
    frames = [
        {lemma(word) for word in each if word not in vocabulary().function_words and word.isalpha()}
        for each in (words, earlier_words)
    ]
    return bool(frames[0] & frames[1]) and bool(earlier.claims)

"""Tell whether a doubtful message takes up a lesson again, or only asks for one piece of work."""

from collections.abc import Sequence
from itertools import pairwise

from hardwon.learning.relations.claims import Statement, read_statement
from hardwon.learning.relations.judge import relate
from hardwon.learning.relations.tokens import read_tokens
from hardwon.learning.relations.vocabulary import vocabulary
from hardwon.learning.relations.words import lemma, split_words
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson

_PARTICULAR = frozenset(
    "this that these those it them here today tonight tomorrow once a an some the my me i ?".split()  # noqa: SIM905
)
"""Words that tie a command to one occasion, unless the lesson has them too."""
_NOW = frozenset({"this", "these", "here", "today", "tonight", "tomorrow"})
_POINTERS = frozenset({"it", "that", "them", "those"})
_FORMULAS = ("it is fine", "it is ok", "it is okay", "ask me", "check with me")


def revisits(new: Lesson, vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]) -> bool:
    """Whether it repeats, reverses or narrows one of the lessons, in words as general as that lesson's own."""
    return any(how != "unsure" and _is_as_general(new, old, how) for old, how in relate(new, vector, existing))


def departs_once(new: Lesson, vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]) -> bool:
    """Whether it goes against one of the lessons, but speaks only of the work in hand."""
    return any(how == "reversal" and _is_of_one_occasion(new, old) for old, how in relate(new, vector, existing))


def _is_of_one_occasion(new: Lesson, old: Lesson) -> bool:
    words, earlier = split_words(new.text), split_words(old.text)
    pairs = set(pairwise(words)) - set(pairwise(earlier))
    if _NOW.intersection(words).difference(earlier) or ("for", "now") in pairs:
        return True
    roles = [token.role for token in read_tokens(new.text)]
    if words[-1:] == ["again"] and not {"verb", "permits", "negator"}.intersection(roles):
        return True  # "Emojis again" is a complaint.
    if roles[:1] == ["verb"] and words[0] != "keep" and _POINTERS.intersection(words[1:2]):
        return True
    # "Send the invoice" is one of the "invoices".
    return len(words) > 2 and words[1] in {"the", "a", "an"} and earlier[1:2] == [f"{words[2]}s"]


def _drops(statement: Statement, old: Lesson) -> bool:
    """Whether it forbids just what the lesson asks for, as "drop the type annotations" does to "include type hints"."""
    asked = [claim.terms.keys() for claim in read_statement(old.text, old.context).claims if claim.wanted]
    return any(not claim.wanted and claim.terms.keys() in asked for claim in statement.claims)


def _is_as_general(new: Lesson, old: Lesson, relation: str) -> bool:
    said = " ".join(split_words(new.text))
    for formula in _FORMULAS:
        said = said.replace(formula, "fine")
    words, earlier_words = set(said.split()), set(split_words(old.text))
    # "The reports" and "give me prices" are as general as "reports" and "prices".
    general = {"the", "me", "my"} if any(lemma(word) != word and word.endswith("s") for word in words) else set()
    if (words - earlier_words - general) & _PARTICULAR or _is_of_one_occasion(new, old):
        return False
    statement = read_statement(new.text, new.context)
    permits = "permits" in statement.marks
    if relation == "exception":
        return permits or "excepts" in statement.marks
    if permits or "back to" in said or statement.marks & {"stops"} or _drops(statement, old):
        return True
    # "In dollars please" and "longer" name a value alone. A rule is put in the frame of the one that it takes up.
    frames = [
        {lemma(word) for word in each if word not in vocabulary().function_words and word.isalpha()}
        for each in (words, earlier_words)
    ]
    # A report, such as "invoices went out as CSV", opens with its subject.
    commands = any(token.role in {"verb", "negator"} for token in read_tokens(new.text)[:1])
    commands = commands or "please" in words or said.split()[:1] == split_words(old.text)[:1]
    return commands and bool(frames[0] & frames[1])

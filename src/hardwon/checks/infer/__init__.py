"""Read checks from a rule in someone's own words.

A wrong check is worse than none, so each reader accepts only wording whose meaning is plain.
"""

from hardwon.records.lessons import Check

MAX_RULE = 10_000
"""A longer text is a document, and is not read for checks."""


def infer_checks(text: str, *, context: str | None = None, lapses: bool = False) -> tuple[Check, ...]:
    """The checks for a rule, or for a prompt that holds rules; none when it cannot be checked.

    `context` is where the lesson is served. "No emoji in emails" is checkable when that is "email".
    Likewise "No emoji until Friday" is when the lesson `lapses`.
    """
    # The readers' patterns are slow to compile, and most processes learn no rule.
    from hardwon.checks.infer.reading import read_checks
    from hardwon.english.ends import without_end

    return read_checks(without_end(text) if lapses else text, context) if len(text) <= MAX_RULE else ()

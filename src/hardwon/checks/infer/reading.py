"""Hand each clause of a rule to the readers, and reconcile what they find."""

from collections.abc import Iterator

from hardwon.checks.conflict import conflicts
from hardwon.checks.infer.amounts import read_amounts
from hardwon.checks.infer.calls import read_call_checks
from hardwon.checks.infer.clauses import Clause, read_clauses
from hardwon.checks.infer.edges import read_edges
from hardwon.checks.infer.ellipsis import spelled_out
from hardwon.checks.infer.features import mentioned, read_features
from hardwon.checks.infer.form import FORM_READERS
from hardwon.checks.infer.layout import LAYOUT_READERS
from hardwon.checks.infer.phrases import read_phrases
from hardwon.checks.infer.python import is_about_code, read_python
from hardwon.checks.kinds import validate_check
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check

MAX_CHECKS = 50

_MAX_CLAUSE = 600
_LISTS = {"bullets", "numbered_items", "list_items"}


def read_checks(text: str, context: str | None) -> tuple[Check, ...]:
    read: list[list[Check]] = [[]]
    excepted: set[str] = set()
    for clause in read_clauses(". ".join(spelled_out(text)), context):
        if _makes_an_exception(clause):
            kinds = set(mentioned(clause.text))
            excepted |= kinds | (_LISTS if kinds & _LISTS else set())
            if not kinds or clause.is_only_an_exception:
                read[-1] = []
        elif clause.instructs and len(clause.text) <= _MAX_CLAUSE:
            read.append([check for check in _read(clause) if _is_valid(check)])
    on_calls = [check for check in read_call_checks(text) if _is_valid(check)]
    on_drafts = [
        it for checks in read for it in checks if it.kind not in excepted and not (on_calls and _bans_a_name(it))
    ]
    return _reconcile([*on_drafts, *on_calls][: 2 * MAX_CHECKS])


def _bans_a_name(check: Check) -> bool:
    """ "Don't use `any`" is about code, and leaves the English word alone."""
    return check.kind == "phrase" and check.args.get("max") == 0


def _read(clause: Clause) -> Iterator[Check]:
    yield from read_python(clause)
    if not is_about_code(clause):
        for reader in (read_features, read_amounts, read_phrases, *FORM_READERS, read_edges, *LAYOUT_READERS):
            yield from reader(clause)


def _makes_an_exception(clause: Clause) -> bool:
    if clause.in_task:
        return clause.is_only_an_exception
    limited = clause.conditional or bool(clause.targets)
    refers_back = clause.has(r"^but\b|\b(?:use|keep|add|include) (?:them|one|more)\b|\blonger\b")
    asks_for_one = mentioned(clause.text) and not clause.has(r"\b(?:no|not|never|\w+n't|stop|avoid|without)\b")
    return clause.is_only_an_exception or (limited and bool(clause.permits or refers_back or asks_for_one))


def _is_valid(check: Check) -> bool:
    try:
        validate_check(check)
    except InputError:
        return False
    return True


def _reconcile(checks: list[Check]) -> tuple[Check, ...]:
    """Drop what another check implies, and both sides of a contradiction: one of them was misread."""
    kinds = {check.kind for check in checks}
    kept: list[Check] = []
    for check in checks:
        implied = check.args == {"min": 1} and any(
            o.kind == check.kind and o.args.get("min", 0) >= 1 and o != check for o in checks
        )
        # Dividers, rather than blank lines, mark the paragraphs.
        divided = check.kind == "paragraphs" and "parts" in kinds
        if check not in kept and not implied and not divided and not any(conflicts(check, other) for other in checks):
            kept.append(check)
    return tuple(kept[:MAX_CHECKS])

"""Read cases, check them before anything is spent, and tell them apart."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from hardwon.checks.kinds import validate_check
from hardwon.files.jsonl import read_jsonl
from hardwon.files.text import FilePath
from hardwon.records import inputs
from hardwon.records.cases import Case, from_fields
from hardwon.records.errors import InputError

Cases = Iterable[Case] | FilePath
"""Cases, or the path of a JSON Lines file of them."""

_EXPECTATIONS = (
    "expected, contains, lacks, checks, calls, never_calls, at_most, preceded_by, approvals, state or rubric"
)
_LABELS = ("id", "tags", "protected", "source", "note")
_OPTIONAL = ("at_most", "preceded_by", "history", "recorded")
_PROSE = ".,;:!?\"'“”‘’"
_WORD = re.compile(r"\w+")


def read_cases(file: FilePath, *, scored: bool = False) -> list[Case]:
    """One case a line. Unless they are `scored` by a function, each needs an expectation."""
    located = []
    for line, given in read_jsonl(file):
        where = f"{Path(file).name}, line {line}"
        try:
            located.append((where, from_fields(Case, given, "The case")))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
    return _checked(located, scored=scored)


def load_cases(cases: Cases, *, scored: bool) -> list[Case]:
    if isinstance(cases, str | os.PathLike):
        return read_cases(cases, scored=scored)
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise InputError(f"cases must be a list of Case or the path of a file, not {type(cases).__name__}.")
    located = [(f"Case {number}", case) for number, case in enumerate(cases, 1)]
    if not located:
        raise InputError("There are no cases. Give at least one Case(task, expected).")
    return _checked(located, scored=scored)


def task_key(task: str) -> str:
    """The same for tasks that differ only in letter case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", task).casefold()
    return digest(_WORD.findall(folded) or folded.split())


def source_tasks(case: Case) -> set[str]:
    """The keys of the tasks that its episode may have had: its own, or the first of its conversation."""
    return {task_key(text) for text in (case.task, *(said["content"] for said in case.history[:1]))}


def input_key(case: Case) -> str:
    """The same for cases that put the same question to the agent. Such copies are one piece of evidence."""
    # Signs such as + and * can be the whole question, so only letter case and the punctuation of prose are ignored.
    words = [word.strip(_PROSE) for word in unicodedata.normalize("NFKC", case.task).casefold().split()]
    return digest(list(filter(None, words)), case.user, case.context, case.workflow, case.shown)


def case_key(case: Case) -> str:
    """The same for cases with the same input and expectations, whatever they are called."""
    named = {name: value for name, value in asdict(case).items() if name not in _LABELS}
    # Saved results and trials know a case by its key, so a field that it does not use must not change that.
    return digest({name: value for name, value in named.items() if value or name not in _OPTIONAL})


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _checked(located: Iterable[tuple[str, Case]], *, scored: bool) -> list[Case]:
    cases = []
    ids: dict[str | None, str] = {}
    for where, case in located:
        if not isinstance(case, Case):
            raise InputError(f"{where} is a {type(case).__name__}. Give a Case(task, expected).")
        if not scored and not case.has_expectations:
            raise InputError(f"{where}: the case expects nothing, so it could never fail. Give it {_EXPECTATIONS}.")
        if case.id is not None and ids.setdefault(case.id, where) != where:
            raise InputError(f"{where}: the id {case.id!r} is already taken ({ids[case.id]}). Give it another.")
        try:
            for check in case.checks:
                inputs.name(check.kind, "A check's kind")
                validate_check(check)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        cases.append(case)
    return cases

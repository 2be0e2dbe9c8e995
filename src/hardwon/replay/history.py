"""Read a table of past tasks with their right answers, and say what would make its results misleading."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from hardwon.files.sources import Source
from hardwon.files.tables import USERS, Column, Row, Table, has_columns, read_table, table_of
from hardwon.files.text import quoted
from hardwon.files.times import read_times
from hardwon.records import inputs
from hardwon.records.answers import normal_form
from hardwon.records.errors import InputError
from hardwon.records.identity import unknown_user
from hardwon.records.limits import MAX_NAME
from hardwon.replay.options import ReplayOptions

# Likeliest first. A column of answers to choose from goes before one of free text.
_TASKS = (
    "text", "message", "question", "query", "input", "prompt", "utterance", "request", "body", "description",
    "ticket_text", "ticket_description", "customer_message", "content", "instruction", "sentence", "comment", "review",
    "subject", "summary", "title", "ticket", "issue",
)  # fmt: skip
_ANSWERS = (
    "expected_answer", "expected_output", "right_answer", "correct_answer", "ground_truth", "gold", "label_text",
    "label", "intent", "category", "queue", "team", "department", "class", "target", "topic", "route", "assigned_team",
    "group", "ticket_type", "type", "tag", "answer", "output", "response", "resolution",
)  # fmt: skip
_TIMES = (
    "at", "timestamp", "created_at", "created", "created_date", "date_created", "opened_at", "opened", "datetime",
    "date",
)  # fmt: skip
_REFS = ["ticket_id", "ticket_number", "id", "ticket", "reference"]
_GIVEN = ("answer", "output", "response", "resolution")
"""What an agent said, which may have been wrong."""
_RESULTS = ("score", "success", "correct", "is_correct", "passed", "reward", "correctness", "thumbs")
_FAILED = ("0", "0.0", "-1", "false", "no", "fail", "failed", "incorrect", "wrong", "down")
_OF_SPANS = {"spanid", "parentid", "parentspanid", "parentrunid", "spans", "steps", "spanattributes", "spanparents"}
_OF_LOGGED_CALLS = {"traceid", "runid", "latency", "latencyms", "durationms", "usage", "prompttokens", "totaltokens"}
_ID = re.compile(r"(?:[A-Za-z]{1,10}[ #:_-]*)?#?\d[\d./-]{2,}|[\da-f-]{16,}")
_SENTENCE = re.compile(r"(?:[^\W\d_]\S*\s+){2}[^\W\d_]|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{5}")
"""Three words, or five characters of a script that has no spaces."""
_FEWEST_TO_JUDGE = 20
_SAMPLED = 1_000


@dataclass(frozen=True, kw_only=True, slots=True)
class PastTask:
    task: str
    expected: str
    user: str | None
    at: datetime | None
    ref: str | None


@dataclass(frozen=True, slots=True)
class TablePlan:
    tasks: Sequence[PastTask]
    """In the order of the replay."""
    test: Sequence[PastTask]
    answers: Sequence[str]
    """Every answer in either file, in its commonest spelling."""
    columns: Mapping[str, str]
    options: ReplayOptions
    warnings: Sequence[str]


def is_table(objects: Sequence[tuple[int, Mapping[str, Any]]]) -> bool:
    """Rather than traces of an unknown format, whose outputs would be learned as right answers."""
    keys = list(dict.fromkeys(key for _, record in objects for key in record))
    plain = {re.sub(r"[\W_]", "", key).lower() for key in keys}
    headings = has_columns(keys, _columns(ReplayOptions()))
    is_unjudged = headings and headings["expected"].lower() in _GIVEN and "result" not in headings
    if plain & _OF_SPANS or (is_unjudged and plain & _OF_LOGGED_CALLS):
        return False
    # A flat file that lacks a column is better told which.
    wanted = [headings["task"]] if headings else keys
    return not any(isinstance(record.get(key), dict | list) for _, record in objects for key in wanted)


def plan_table(source: Source, options: ReplayOptions) -> TablePlan:
    table, options = _with_tasks(source, options)
    table, warnings = _answered(table)
    everything, test = _tasks(table, options), []
    if options.test is not None:
        test_table, test_warnings = _answered(read_table(options.test, _columns(options)))
        test, warnings = _tasks(test_table, options), warnings + test_warnings
    tasks = options.in_order(everything)
    commonest = Counter(task.expected for task in (*everything, *test)).most_common()
    answers = sorted({normal_form(answer): answer for answer, _ in reversed(commonest)}.values())
    return TablePlan(tasks, test, answers, table.headings, options, warnings + _doubts(tasks, test))


def _with_tasks(source: Source, options: ReplayOptions) -> tuple[Table, ReplayOptions]:
    """If no usual name leads to the tasks, the options name the one column that holds sentences."""
    task, *rest = _columns(options)
    rest.append(Column("time", _TIMES, required=False, chosen=options.time, option="--time"))
    # Whoever names the answers' column has said that this is a table, so its tasks may go by any name.
    table = table_of(source, [replace(task, required=options.expected is None), *rest])
    if options.task is not None:
        return table, options
    if "task" in table.headings and not _are_ids([cell for row in table.rows if (cell := row.cells["task"])]):
        return table, options
    worded = _worded_columns(table.rows[:_SAMPLED])
    if len(worded) == 1:
        return _with_tasks(source, replace(options, task=worded[0]))
    if "task" not in table.headings:
        return table_of(source, [task, *rest]), options
    first = next(row for row in table.rows if row.cells["task"])
    choice = f": {' or '.join(quoted(it, 40) for it in worded[:5])}" if worded else ""
    raise InputError(
        f"{table.where(first, 'task')} holds {quoted(first.cells['task'])}, and that column looks like ids. "
        f"Name the column with the tasks' text with --task{choice}."
    )


def _worded_columns(rows: Sequence[Row]) -> list[str]:
    """Of the columns that have no part yet, those whose cells are mostly sentences."""
    sentences = Counter(
        heading
        for row in rows
        for heading, cell in row.others.items()
        if isinstance(cell, str) and _SENTENCE.search(cell[:200])
    )
    return [heading for heading, count in sentences.items() if 2 * count > len(rows)]


def _are_ids(cells: Sequence[str]) -> bool:
    return sum(bool(_ID.fullmatch(it)) for it in cells) >= 0.8 * len(cells) and len(set(cells)) > 0.8 * len(cells)


def _columns(options: ReplayOptions) -> list[Column]:
    columns = [
        Column("task", _TASKS, chosen=options.task, option="--task"),
        Column("expected", _ANSWERS, chosen=options.expected, option="--expected"),
        Column("ref", _REFS, required=False),
        Column("result", _RESULTS, required=False),
    ]
    if options.user is None:
        columns.append(Column("user", USERS, required=False, chosen=options.user_column, option="--user-column"))
    return columns


def _answered(table: Table) -> tuple[Table, list[str]]:
    """Leave out rows with no task or no answer, such as tickets still open, with a warning."""
    rows = [row for row in table.rows if row.cells["task"] and row.cells["expected"]]
    if not rows:
        column = "expected" if table.rows[0].cells["task"] else "task"
        raise InputError(
            f"{table.where(table.rows[0], column)} is blank, and no row has both a task and an answer. "
            f"Name another column with --{column}."
        )
    blank = [row.line for row in table.rows if not (row.cells["task"] and row.cells["expected"])]
    is_given = table.headings["expected"].lower() in _GIVEN
    failed = {row.line for row in rows if is_given and row.cells["result"].lower() in _FAILED}
    if len(failed) == len(rows):
        raise InputError(
            f"{table.where(rows[0], 'result')} marks the answer as wrong, as on every row. "
            "Name a column of right answers with --expected."
        )
    warnings = left_out(table.name, "no task or no answer", blank)
    warnings += left_out(table.name, "an answer that is marked as wrong", sorted(failed))
    headings = {name: heading for name, heading in table.headings.items() if name != "result"}
    return replace(table, headings=headings, rows=[row for row in rows if row.line not in failed]), warnings


def _tasks(table: Table, options: ReplayOptions) -> list[PastTask]:
    times = read_times(table, "time", day_first=options.day_first, option="--day-first or --month-first")
    return [
        PastTask(
            task=row.cells["task"],
            expected=row.cells["expected"],
            user=_user(table, row, options) if "user" in table.headings else options.user,
            at=at,
            ref=row.cells["ref"][:MAX_NAME] or None,
        )
        for row, at in zip(table.rows, times, strict=True)
    ]


def _user(table: Table, row: Row, options: ReplayOptions) -> str:
    """Taken as nobody's, a user's row would be shown to everyone."""
    if options.user_column is None and not 0 < len(row.cells["user"]) <= MAX_NAME:
        return unknown_user(hashlib.sha256(row.cells["task"].encode()).hexdigest()[:24])
    if not row.cells["user"]:
        raise InputError(f"{table.where(row, 'user')} is empty. Fill it in, or leave out --user-column.")
    return inputs.name(row.cells["user"], table.where(row, "user"))


def left_out(name: str, lack: str, lines: Sequence[int]) -> list[str]:
    listed = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
    return [f"{name}: left out {'line' if len(lines) == 1 else 'lines'} {listed}, with {lack}."] if lines else []


def _doubts(tasks: Sequence[PastTask], test: Sequence[PastTask]) -> list[str]:
    """What a reader should know before trusting the figures. `tasks` are in the order of the replay."""
    answers = Counter(normal_form(task.expected) for task in tasks)
    found = []
    if len(tasks) >= _FEWEST_TO_JUDGE:
        runs = sum(a.expected == b.expected for a, b in pairwise(tasks)) / (len(tasks) - 1)
        by_chance = sum((count / len(tasks)) ** 2 for count in answers.values())
        if runs > (1 + by_chance) / 2:
            found.append(
                "The rows are grouped by answer, so the curve does not show how live tasks would go. "
                "For one that does, replay them with --shuffle 1 into a new --db."
            )
        if all(len(task.task.split()) == 1 and task.task[-1].isdigit() for task in tasks):
            found.append(f"The tasks look like ids, such as {quoted(tasks[0].task)}. Name their column with --task.")
        if len(answers) > 0.8 * len(tasks):
            found.append(
                "Few answers occur twice, and only an answer seen before can be suggested. "
                "If another column holds a category, name it with --expected."
            )
    if unseen := [task.expected for task in test if normal_form(task.expected) not in answers]:
        found.append(
            f"{len(unseen):,} of the {len(test):,} test rows have an answer that was never replayed, such as "
            f"{quoted(unseen[0])}, and so cannot be right."
        )
    known = {task.task for task in tasks}
    if (seen := sum(task.task in known for task in test)) > 0.02 * len(test):
        found.append(f"{seen:,} of the {len(test):,} test tasks were also replayed, which flatters the test accuracy.")
    return found

"""Show a replay in the terminal: its progress, then its findings."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from hardwon.cli.output import note, print_table, say, short
from hardwon.records.charts import Chart, replay_chart
from hardwon.records.lessons import Lesson
from hardwon.records.replays import ChatReplay, ModelComparison, TableReplay, Unattended

_SECONDS_BETWEEN_LINES = 5
_MISTAKES = 5
_LISTED = 20


@contextmanager
def progress_on_stderr() -> Iterator[Callable[[str, int, int], None]]:
    """A bar in a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _ProgressLines().update
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)

        def update(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage, total=total, completed=done)
            bar.update(task, completed=done)

        yield update


class _ProgressLines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def update(self, stage: str, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            note(f"{stage}: {done:,} of {total:,}")


def show_table(replay: TableReplay, name: str) -> None:
    columns = f"tasks in {replay.columns['task']!r}, right answers in {replay.columns['expected']!r}"
    say(f"Replayed {_count(replay.rows, 'row')} of {name}: {columns}.")
    if replay.already_learned:
        say(f"Learned by an earlier run, and scored by what was suggested then: {replay.already_learned:,}.")
    chart = _drawn(replay_chart(replay.curve, replay.curve[-1].rows))
    say(f"\nShare right, each row answered before it was learned:\n{chart}\n")
    first, last = replay.curve[0], replay.curve[-1]
    trend = ""
    if len(replay.curve) > 1:
        latest = last.rows - replay.curve[-2].rows
        trend = f" ({first.accuracy:.0%} in the first {first.rows:,}, {last.accuracy:.0%} in the last {latest:,})"
    say(f"Accuracy: {replay.accuracy:.1%}{trend}")
    say(f"Unattended at 95% precision: {_unattended(replay.unattended)}")
    if replay.test_accuracy is not None and replay.test_unattended:
        say(f"Test accuracy: {replay.test_accuracy:.1%} of {_count(replay.test_rows, 'row')}, none of them learned")
        say(f"Test rows unattended at 95% precision: {_unattended(replay.test_unattended)}")
    if replay.model:
        _show_model(replay.model)
    say("\nMistakes that recur:")
    print_table(
        ["times", "right answer", "suggested", "latest task"],
        (
            [it.count, short(it.expected, 40), short(it.suggested, 40), short(it.example, 60)]
            for it in replay.mistakes[:_MISTAKES]
        ),
        empty="None.",
    )


def _unattended(found: Unattended) -> str:
    if found.confidence is None:
        return "none yet"
    return f"{found.share:.0%} of tasks, those with a confidence from {found.confidence:.3f}"


def _show_model(model: ModelComparison) -> None:
    cost = "" if model.cost is None else f", ${model.cost:.4f}"
    say(f"\nThe model {model.name}, on {_count(model.rows, 'row')} ({model.tokens:,} tokens{cost}):")
    say(f"  {model.without_briefing:.1%} right without the briefing\n  {model.with_briefing:.1%} right with it")
    if model.failures:
        say(f"  {_count(model.failures, 'call')} gave no usable answer, and counted as wrong")


def _drawn(chart: Chart) -> str:
    if not (sys.stdout.encoding or "").lower().startswith("utf"):
        return "\n".join(f"{rows:>9,} rows {right:>4.0%} {'#' * round(40 * right)}" for rows, right in chart.known)
    import plotext

    rows = chart.width
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.plot_size(min(max(shutil.get_terminal_size().columns, 40), 80), 16)
    figure.draw(figure.signal(*map(list, zip(*chart.known, strict=True))).lines())
    ticks = sorted({round(rows * quarter / 4) for quarter in range(5)})
    figure.ruler("x").lim(0, rows).ticks(ticks, [f"{tick:,}" for tick in ticks])
    figure.ruler("y").lim(0, 1).ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    return "\n".join(line.rstrip() for line in figure.build().string(colorless=True).splitlines())


def show_chats(replay: ChatReplay, name: str) -> None:
    unit = "conversation" if replay.format in ("chat log", "ChatGPT", "Claude") else f"{replay.format} run"
    say(f"Replayed {_count(replay.rows, unit)} of {name}, as {_count(replay.episodes, 'episode')}.")
    if replay.already_learned:
        say(f"Learned by an earlier run, and not again: {replay.already_learned:,}.")
    if replay.results:
        say(f"Succeeded: {replay.successes:,} of {replay.results:,} with a result.")
    _section(
        "Lessons learned",
        ["user", "status", "lesson"],
        [[_whose(it), it.status, short(it.text)] for it in replay.lessons],
    )
    if replay.unconfirmed:
        say(f"Rules that held for one conversation, and last if they are said again: {len(replay.unconfirmed):,}")
    _section(
        "Facts remembered",
        ["user", "fact"],
        [[short(it.user or "the owner", 30), short(it.text)] for it in replay.facts],
    )
    _section(
        "Corrections that users had to repeat",
        ["user", "on lines", "lesson"],
        [
            [_whose(it.lesson), short(", ".join(map(str, it.lines)), 30), short(it.lesson.text)]
            for it in replay.repeated
        ],
    )
    _section(
        "Replies that the checks would have caught",
        ["line", "reply", "what it broke"],
        [[it.line, short(it.reply, 40), short(it.violations[0].lesson.text, 70)] for it in replay.caught],
    )


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    say(f"\n{title}: {len(rows) or 'none'}")
    if rows:
        print_table(headings, rows[:_LISTED], empty="")
    if len(rows) > _LISTED:
        say(f"... and {len(rows) - _LISTED:,} more, which --json lists.")


def _whose(lesson: Lesson) -> str:
    return short(lesson.user or "everyone", 30)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

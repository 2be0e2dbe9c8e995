"""Draw a replay's learning curve as a picture."""

from importlib.util import find_spec
from pathlib import Path

from hardwon.records.charts import replay_chart
from hardwon.records.errors import InputError, MissingExtraError
from hardwon.records.replays import TableReplay

_LINE, _TEST, _FAINT = "#1f5fa8", "#b5541c", "#dddddd"


def require_plottable(path: Path) -> None:
    """Fail before the replay rather than after it."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"Cannot tell what picture {path.name} should be. End its name in .png or .svg.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write the plot to {path}. Name a file in a folder that exists.")
    if find_spec("matplotlib") is None:
        raise MissingExtraError("--plot", "plot")


def save_plot(replay: TableReplay, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    rows, accuracies = zip(*replay_chart(replay.curve, replay.rows).known, strict=True)
    axes.plot(rows, accuracies, "o-", color=_LINE, markersize=4, clip_on=False, label="Rows since the point before")
    if replay.test_accuracy is not None:
        label = f"Test file, after the replay: {replay.test_accuracy:.1%}"
        axes.axhline(replay.test_accuracy, color=_TEST, linestyle="--", linewidth=1, label=label)
    axes.set(xlim=(0, replay.rows), ylim=(0, 1), xlabel="Rows replayed", ylabel="Right before being learned")
    axes.set_title(f"Learning curve: {replay.accuracy:.1%} right over {replay.rows:,} rows", loc="left", pad=12)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=_FAINT)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"Cannot write the plot to {path}: {error.strerror}. The rows were learned.") from error

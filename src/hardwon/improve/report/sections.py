"""The report in words and tables, as the terminal and the page both show it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hardwon.improve.report.capabilities import LEARNING
from hardwon.records.briefing import CROWDED_ADVICE
from hardwon.records.charts import Chart, Row, figures_chart
from hardwon.records.diagnosis import Diagnosis, Finding
from hardwon.records.reports import Capability, Figure, Figures, Report
from hardwon.records.themes import Excerpt, Findings, RiskyStep, Theme


@dataclass(frozen=True, slots=True)
class Measure:
    title: str
    write: Callable[[float], str]
    low: float = 0
    high: float | None = None


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7_200 else f"{seconds / 3_600:,.1f} h"


def _dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or cost == 0 else f"${cost:.4f}"


SUCCESS = Measure("Success", "{:.0%}".format, 0, 1)
MEASURES: Mapping[str, Measure] = {
    "success": SUCCESS,
    "satisfaction": Measure("Satisfaction", "{:.1f}".format, 1, 5),
    "seconds": Measure("Time to reply", _duration),
    "minutes": Measure("Time to resolve", lambda minutes: _duration(60 * minutes)),
    "cost": Measure("Cost", _dollars),
}
_FINDINGS_SHOWN = 10
_POINTS = Measure("Gain", lambda gain: f"{100 * gain:+.0f}")


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    note: str = ""
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    charts: Sequence[Chart] = ()
    minor: bool = False
    """It belongs under the section before it."""


def title_of(report: Report) -> str:
    return f"Report on {report.agent}, for {'all users' if report.user is None else f'the user {report.user}'}"


def summary_of(report: Report) -> str:
    success = report.overall.success
    if not report.episodes:
        return "No episodes yet. Record some with agent.begin(...), or with: hardwon replay FILE"
    if (settled := report.settled) is not None:
        return f"Settled without a person: {written(settled, SUCCESS)} of the latest {settled.count:,} messages."
    if not success.count:
        return f"Episodes: {report.episodes:,}. None has a result yet: give one with episode.outcome(...)."
    rest = f" Episodes with no result: {report.episodes - success.count:,}." if report.episodes > success.count else ""
    return f"{report.successes:,} of {success.count:,} episodes succeeded: {written(success, SUCCESS)}.{rest}"


def measures_of(report: Report) -> Mapping[str, Measure]:
    """A desk seldom hears that it was right, so its success rate says nothing."""
    return {name: it for name, it in MEASURES.items() if name != "success" or report.settled is None}


def sections_of(report: Report) -> Iterator[Section]:
    if report.left_out:
        note = f"A briefing of the default size has no room for these standing rules. {CROWDED_ADVICE}"
        yield Section("Rules that are left out", note, ["id", "rule"], [[it.lesson, it.text] for it in report.left_out])
    if not report.episodes:
        return
    yield from diagnosis_sections(report.diagnosis)
    recorded = {name: it for name, it in measures_of(report).items() if getattr(report.overall, name).count}
    periods = {it.label: it.figures for it in report.periods}
    note = "Means for an episode. Brackets hold 95% intervals, and n is how many episodes recorded the figure."
    yield _compared("Over time", note, "period", periods, recorded, total=report.overall)
    for name in dict.fromkeys(it.workflow for it in report.versions):
        versions = {f"{it.version} ({it.status})": it.figures for it in report.versions if it.workflow == name}
        note = "Versions ran at different times, so their tasks may have differed too."
        yield _compared(f"Workflow {name}", note, "version", versions, recorded, total=None)
    if report.capabilities:
        yield _capabilities(report.capabilities)
    yield Section(
        "Lessons that help and hurt",
        "Measured by withholding inferred lessons at random." if report.lessons else "No lesson has been on probation.",
        ["id", "status", "effect", "lesson"],
        [[it.effect.lesson, it.status, str(it.effect), it.text] for it in report.lessons],
    )
    # A rule may also be said again apart from any episode.
    repeated = {it.lesson for it in report.repeated}
    if others := [it for it in report.rules if it.stopped or it.lesson not in repeated]:
        rows = [[it.lesson, f"{it.stopped:,}", f"{it.said_again:,}", it.text] for it in others]
        yield Section("Rules", "", ["id", "calls stopped", "said again", "lesson"], rows)
    if report.repeated or not any(it.said_again for it in others):
        yield Section(
            "Repeated corrections",
            "" if report.repeated else "Nobody has had to repeat one.",
            ["id", "repeats", "latest episode", "lesson"],
            [[it.lesson, f"{it.repeats:,}", it.episodes[0], it.text] for it in report.repeated],
        )
    yield from findings_sections(report.weak_areas)


def diagnosis_sections(diagnosis: Diagnosis) -> Iterator[Section]:
    if not diagnosis.findings:
        return
    note = f"In the latest {diagnosis.count:,} episodes, worst first."
    if diagnosis.judged:
        note += (
            " The gap is in points, with its 95% interval. A link to failure is claimed only where chance cannot"
            f" explain it, allowing for {diagnosis.comparisons:,} comparisons."
        )
    headings = ["finding", "episodes", "went badly", "otherwise", "gap", "link", "what happens"]
    shown = diagnosis.findings[:_FINDINGS_SHOWN]
    yield Section("What goes wrong", note, headings, [_finding(it) for it in shown])
    rows = [[it.id, _first_example(it), it.lesson] for it in shown]
    yield Section("What might prevent it", "", ["finding", "example", "lesson"], rows)


def _finding(it: Finding) -> list[str]:
    return [
        it.id,
        f"{it.count:,}",
        f"{it.went_badly:,} of {it.judged:,}" if it.judged else "-",
        "-" if it.rate_of_others is None else SUCCESS.write(it.rate_of_others),
        " to ".join(map(_POINTS.write, it.interval)) if it.interval else "-",
        "shown" if it.linked else "not shown",
        it.title,
    ]


def _first_example(finding: Finding) -> str:
    return next((it.episode + (f" step {it.step}" if it.step else "") for it in finding.examples), "-")


def findings_sections(findings: Findings) -> Iterator[Section]:
    counted = f"Of the latest {findings.count:,} episodes with a result, {findings.went_badly:,} went badly."
    rows = [
        [f"{it.went_badly:,} of {it.count:,}", f"{it.failed:,}", f"{it.unhappy:,}", f"{it.tasks:,}", it.name]
        for it in findings.themes
    ]
    note = f"{counted} {findings.forecast.summary if findings.themes else 'No theme stands out.'}"
    yield Section("Weak areas", note, ["went badly", "failed", "unhappy", "tasks", "theme"], rows)
    yield from map(_examples, findings.themes)
    if findings.confusions:
        rows = [[f"{it.count:,}", *it.episodes[:1], it.reply, it.expected] for it in findings.confusions]
        yield Section("Recurring confusions", "", ["times", "latest episode", "reply", "right answer"], rows)
    if findings.steps:
        note = "They go together, which does not show that one causes the other."
        headings = ["went badly", "otherwise", "p", "latest episode", "step"]
        yield Section("Tool steps that go with failure", note, headings, [_step(it) for it in findings.steps])


def written(figure: Figure | Row, measure: Measure) -> str:
    if figure.value is None:
        return "-"
    reach = f" [{' to '.join(map(measure.write, figure.interval))}]" if figure.interval else ""
    return f"{measure.write(figure.value)}{reach}"


def _counted(figure: Figure, measure: Measure, count: int) -> str:
    return written(figure, measure) + (f" n={figure.count:,}" if 0 < figure.count < count else "")


def _compared(
    title: str,
    note: str,
    heading: str,
    parts: Mapping[str, Figures],
    measures: Mapping[str, Measure],
    *,
    total: Figures | None,
) -> Section:
    rows = [
        [label, f"{it.episodes:,}", *(_counted(getattr(it, name), measures[name], it.episodes) for name in measures)]
        for label, it in {**parts, **({"all": total} if total else {})}.items()
    ]
    charts = [
        figures_chart(name, figures, measure.title, joined=total is not None)
        for name, measure in measures.items()
        for figures in [{label: getattr(it, name) for label, it in parts.items()}]
        if sum(figure.count > 0 for figure in figures.values()) > 1
    ]
    return Section(title, note, [heading, "episodes", *(it.title.lower() for it in measures.values())], rows, charts)


def _capabilities(capabilities: Sequence[Capability]) -> Section:
    rows = [
        [
            written(it.score, _POINTS if it.name == LEARNING else SUCCESS),
            f"{it.score.count:,}",
            f"{it.judged:,}",
            written(it.by_tests, _POINTS if it.name == LEARNING else SUCCESS),
            " ".join(SUCCESS.write(run.value or 0) for run in it.trend) or "-",
            it.name if it.kind == "capability" else f"skill: {it.name}",
        ]
        for it in capabilities
    ]
    charts = [
        figures_chart("success", {f"run {run}": figure for run, figure in enumerate(it.trend, 1)}, it.name.capitalize())
        for it in capabilities
        if it.kind == "capability" and it.name != LEARNING and len(it.trend) > 1
    ]
    note = (
        "Success rates. Learning efficiency is the points gained from the earlier half of the episodes to the later. "
        "A judged outcome rests on a model's opinion, not on tests."
    )
    return Section("Capabilities", note, ["score", "episodes", "judged", "by tests", "trend", "name"], rows, charts)


def _examples(theme: Theme) -> Section:
    def row(result: str, it: Excerpt) -> list[str]:
        return [result, it.episode or "-", it.task, it.reply or "-"]

    rows = [row("badly", it) for it in theme.examples] + [row("well", it) for it in theme.contrasts[:2]]
    return Section(theme.name, "", ["went", "episode", "task", "reply"], rows, minor=True)


def _step(step: RiskyStep) -> list[str]:
    return [
        f"{step.rate:.0%} of {step.count:,}",
        f"{step.rate_of_others:.0%} of {step.others:,}",
        "<0.001" if step.p_value < 0.001 else f"{step.p_value:.3f}",
        *step.episodes[:1],
        f"{step.tool} {step.event}",
    ]

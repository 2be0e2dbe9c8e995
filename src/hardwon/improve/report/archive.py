"""Keep reports and read them back. Each text is filed under the user it came from, and is erased with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter

from hardwon.agent_env import AgentEnv
from hardwon.improve.report.capabilities import LEARNING, STANDARD
from hardwon.improve.themes.findings import name_of
from hardwon.records import inputs
from hardwon.records.diagnosis import Finding
from hardwon.records.reports import KeptReport, Report
from hardwon.records.themes import Excerpt, Findings, Keyword, Theme
from hardwon.store.tables import reports

ERASED = "(erased)"

Rewrite = Callable[[str, str | None], str]
"""Given a text, and the id of the episode or lesson that it is from."""


def keep(env: AgentEnv, report: Report) -> None:
    texts: list[tuple[str, str | None]] = []

    def numbered(text: str, source: str | None) -> str:
        texts.append((text, source))
        return str(len(texts) - 1)

    body = _adapter().dump_python(_rewritten(report, numbered), mode="json")
    entry = KeptReport(**{name: getattr(report, name) for name in KeptReport.__dataclass_fields__})
    with env.database.write() as connection:
        reports.insert(connection, env.scope(), entry, body, texts)


def kept_report(env: AgentEnv, id: str, *, user: str | None = None) -> Report:
    """As it was made, but for the words of users who have been erased since."""
    with env.database.snapshot() as connection:
        body, texts = reports.get(connection, env.scope(user), inputs.name(id, "id"))
    return _rewritten(_adapter().validate_python(body), lambda number, _: texts.get(int(number), ERASED))


def kept_reports(env: AgentEnv, *, user: str | None = None) -> list[KeptReport]:
    """Newest first: those on every user or, with `user`, those on that user."""
    with env.database.read() as connection:
        return reports.entries(connection, env.scope(user))


@cache
def _adapter() -> TypeAdapter[Report]:
    return TypeAdapter(Report)


def _rewritten(report: Report, rewrite: Rewrite) -> Report:
    """Every text that may be a user's passes through here."""
    return replace(
        report,
        capabilities=tuple(
            it
            if it.kind == "capability" and it.name in (*STANDARD, LEARNING)
            else replace(it, name=rewrite(it.name, _first(it.score.episodes)))
            for it in report.capabilities
        ),
        lessons=tuple(replace(it, text=rewrite(it.text, it.effect.lesson)) for it in report.lessons),
        repeated=tuple(replace(it, text=rewrite(it.text, it.lesson)) for it in report.repeated),
        left_out=tuple(replace(it, text=rewrite(it.text, it.lesson)) for it in report.left_out),
        rules=tuple(replace(it, text=rewrite(it.text, it.lesson)) for it in report.rules),
        weak_areas=_findings(report.weak_areas, rewrite),
        diagnosis=replace(report.diagnosis, findings=tuple(_finding(it, rewrite) for it in report.diagnosis.findings)),
    )


def _finding(finding: Finding, rewrite: Rewrite) -> Finding:
    source = _first([it.episode for it in finding.examples])
    return replace(finding, title=rewrite(finding.title, source), lesson=rewrite(finding.lesson, source))


def _findings(findings: Findings, rewrite: Rewrite) -> Findings:
    return replace(
        findings,
        themes=tuple(_theme(theme, rewrite) for theme in findings.themes),
        confusions=tuple(
            replace(
                it, reply=rewrite(it.reply, _first(it.episodes)), expected=rewrite(it.expected, _first(it.episodes))
            )
            for it in findings.confusions
        ),
    )


def _theme(theme: Theme, rewrite: Rewrite) -> Theme:
    def excerpt(it: Excerpt) -> Excerpt:
        return replace(it, task=rewrite(it.task, it.episode), reply=it.reply and rewrite(it.reply, it.episode))

    keywords = tuple(Keyword(rewrite(it.text, it.episode), it.episode) for it in theme.keywords)
    return replace(
        theme,
        name=name_of(keywords),
        keywords=keywords,
        examples=tuple(map(excerpt, theme.examples)),
        contrasts=tuple(map(excerpt, theme.contrasts)),
    )


def _first(episodes: Sequence[str]) -> str | None:
    return next(iter(episodes), None)

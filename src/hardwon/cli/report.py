"""`hardwon report`, `reports` and `reflect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import note, print_table, say, short
from hardwon.records.errors import InputError

if TYPE_CHECKING:
    from hardwon.improve.report.sections import Section
    from hardwon.records.themes import Reflection

app = Commands()

_THEMES_SHOWN = 3


@app.command()
def report(
    store: Store,
    id: Annotated[str | None, typer.Argument(help="Show this kept report, rather than make a new one.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write it to this file, as one page with charts.")] = None,
    keep: Annotated[bool, typer.Option(help="Keep it, for `hardwon reports` and the next reflection.")] = True,
) -> Json:
    """Show how the agent is doing, for all users or for one."""
    from hardwon.api.internal.reports import Reports
    from hardwon.files.output import replacing
    from hardwon.improve.report import as_html
    from hardwon.improve.report.sections import sections_of, summary_of, title_of

    if html and html.resolve() == Path(store.db).expanduser().resolve():
        raise InputError(f"{html} is the database. Give --html another file's name.")
    with store.open_agent(if_missing="empty") as agent:
        made = Reports(agent, store.user).get(id) if id else agent.report(user=store.user, keep=keep)
    if html:
        with replacing(html) as file:
            file.write(as_html(made))
        note(f"Wrote {html}.")
    say(f"{title_of(made)}, {made.at:%Y-%m-%d %H:%M} UTC" + (f", kept as {made.id}" if made.id else ""))
    say(summary_of(made))
    _show(list(sections_of(made)))
    return made


@app.command()
def reports(store: Store) -> Json:
    """List the kept reports, newest first."""
    from hardwon.api.internal.reports import Reports

    with store.open_agent(if_missing="empty") as agent:
        kept = Reports(agent, store.user).kept()
    rows = ([it.id, it.at, f"{it.episodes:,}", f"{it.successes:,}"] for it in kept)
    print_table(["id", "made (UTC)", "episodes", "successes"], rows, empty="No kept reports.")
    return kept


@app.command()
def reflect(
    store: Store,
    llm: ModelOptions,
    tidy: Annotated[bool, typer.Option(help="Merge duplicate inferred lessons, and retire stale ones.")] = True,
) -> Json:
    """Find what failures have in common, and propose changes. None goes into force yet."""
    from hardwon.improve.report.sections import diagnosis_sections, findings_sections

    if store.user is not None:
        raise InputError("Reflection proposes changes for everyone, so it takes no --user.")
    with store.open_agent(llm, if_missing="refuse") as agent:
        reflected = agent.reflect(tidy=tidy)
    _show([*diagnosis_sections(reflected.diagnosis), *findings_sections(reflected.findings)])
    _show_proposals(store, reflected)
    return reflected


def _show(sections: list["Section"]) -> None:
    unshown = [section for section in sections if section.minor][_THEMES_SHOWN:]
    for section in (section for section in sections if section not in unshown):
        say()
        say(f"Examples of: {short(section.title)}" if section.minor else short(section.title))
        if section.note:
            say(section.note)
        if section.rows:
            width = 50 if section.minor else 160
            print_table(section.headings, ([short(cell, width) for cell in row] for row in section.rows))


def _show_proposals(store: Store, reflected: "Reflection") -> None:
    say()
    rows = [[it.id, it.text] for it in reflected.lessons]
    rows += [[f"{it.name}, version {it.version}", it.reason] for it in reflected.workflows]
    print_table(["proposed", "change"], rows, empty="Nothing to propose.")
    if rows:
        say("None is in force. Try them with `hardwon improve`, or approve one with `hardwon lessons approve ID`.")
    for change in reflected.tidied:
        say(f"{change.subject} was {change.action}. {change.reason} {store.way_back(change.id)}")
    for remark in reflected.notes:
        note(remark)

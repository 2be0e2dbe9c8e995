"""`hardwon teach` and `hardwon lessons`."""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from hardwon.cli.commands import Commands, Json, JsonFlag, Unsuccessful
from hardwon.cli.options import AllUsers, Reason, Store
from hardwon.cli.output import note, print_json, print_table, say, short
from hardwon.records.errors import InputError
from hardwon.records.identity import now
from hardwon.records.lessons import Change, Learned, Lesson
from hardwon.records.memories import Memory

app = Commands()
group = app.noun("lessons", "List, show, edit, confirm, approve and retire lessons.")

LessonFile = Annotated[Path, typer.Argument(help="The file of lessons and workflows, in TOML.")]
Id = Annotated[str, typer.Argument(help="The lesson's id.")]
Domain = Annotated[str | None, typer.Option(help="Such as formatting, language, tone, code or structure.")]
Status = Literal["pending", "probation", "active", "replaced", "retired", "all"]


@dataclass(frozen=True)
class Terms:
    domain: Domain = None
    standing: Annotated[
        bool | None, typer.Option("--standing/--topical", help="Serve it always, or only when relevant.")
    ] = None
    context: Annotated[str | None, typer.Option(help="Limit it to a kind of work, such as blog.")] = None
    until: Annotated[datetime | None, typer.Option(help="When it lapses, in UTC.")] = None


@app.command()
def teach(store: Store, terms: Terms, text: Annotated[str, typer.Argument(help="The rule.")]) -> Json:
    """Add an operator's rule, which users cannot override."""
    with store.open_agent() as agent:
        learned = agent.teach(text, user=store.user, **asdict(terms))
    return report_learned(store, learned)


@group.command("list")
def list_(
    store: Store,
    status: Annotated[Status | None, typer.Option(help="Without it, those in force.")] = None,
    domain: Domain = None,
    session: Annotated[str | None, typer.Option(help="Also those that hold only in this session.")] = None,
    all_users: AllUsers = False,
) -> Json:
    """List lessons, newest first."""
    with store.open_agent(if_missing="empty") as agent:
        lessons = agent.lessons.list(
            user=store.user, status=status, domain=domain, session=session, all_users=all_users
        )
    rows = ([it.id, _status(it), it.origin, it.user, it.domain, it.text] for it in lessons)
    empty = "No lessons. A user's own show with --user or --all-users."
    print_table(["id", "status", "origin", "user", "domain", "text"], rows, empty=empty)
    return lessons


@group.command()
def show(store: Store, id: Id, all_users: AllUsers = False) -> Json:
    """Show a lesson with its source, checks, measured effect and history."""
    with store.open_agent(if_missing="refuse") as agent:
        lesson = agent.lessons.get(id, user=store.user, all_users=all_users)
        history = agent.lessons.history(id, user=store.user, all_users=all_users)
        effect = agent.lessons.effect(id, user=store.user, all_users=all_users)
    facts = {
        "status": lesson.status,
        "served": "on every task" if lesson.standing else "when relevant",
        "unconfirmed": lesson.unconfirmed
        and (f"it holds in the session {lesson.session}" if lesson.session else "it waits"),
        "confidence": lesson.confidence and f"{lesson.confidence:.0%} that it was meant to last",
        "domain": lesson.domain,
        "context": lesson.context,
        "until": lesson.until,
        "source": provenance(lesson),
        "checks": "; ".join(f"{check.kind} {dict(check.args)}" for check in lesson.checks),
        "credit": effect.episodes and f"{effect.credit:.0%} over {effect.episodes:,} episodes with a result",
        "effect": effect if lesson.origin == "inferred" else "not measured, since it is never withheld",
        "exception to": lesson.exception_to,
        "replaced by": lesson.replaced_by,
        "review": lesson.review and " ".join([lesson.review, *lesson.may_conflict_with]),
    }
    say("\n".join([lesson.text, *(f"  {name}: {value}" for name, value in facts.items() if value), ""]))
    print_changes(history)
    return {"lesson": lesson, "effect": effect, "history": history}


@group.command()
def edit(
    store: Store, terms: Terms, id: Id, text: Annotated[str | None, typer.Option(help="The new wording.")] = None
) -> Json:
    """Replace a lesson with your version of it."""
    with store.open_agent(if_missing="refuse") as agent:
        learned = agent.lessons.edit(id, user=store.user, text=text, **asdict(terms))
    return report_learned(store, learned)


@group.command()
def approve(store: Store, id: Id, reason: Reason = "") -> None:
    """Put a pending lesson in force, or keep one that is under review."""
    with store.open_agent(if_missing="refuse") as agent:
        say(f"Approved. {store.way_back(agent.lessons.approve(id, user=store.user, reason=reason).id)}")


@group.command()
def confirm(store: Store, id: Id) -> None:
    """Make an unconfirmed lesson last, or end a lesson's probation."""
    with store.open_agent(if_missing="refuse") as agent:
        say(f"Confirmed. {store.way_back(agent.lessons.confirm(id, user=store.user).id)}")


@group.command()
def reread(
    store: Store,
    yes: Annotated[bool, typer.Option("--yes", help="Retire them without asking.")] = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A lesson to leave in force. Repeatable.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the stored lessons that today's reader doubts, and offer to retire them. It covers all users, or --user."""
    with store.open_agent(if_missing="refuse") as agent:
        spared = {agent.lessons.get(id, **store.view).id for id in keep or ()}
        doubted = [it for it in agent.lessons.doubted(**store.view) if it.id not in spared]
        if not as_json:
            rows = ([it.id, it.user, it.text] for it in doubted)
            print_table(["id", "user", "text"], rows, empty="The reader doubts no lesson.")
        change = None
        if doubted and (yes or (not as_json and _agrees(f"Retire these {len(doubted):,}, as one change?"))):
            reason = "Read again, they do not seem meant to last."
            change = agent.lessons.retire_many([it.id for it in doubted], reason=reason, **store.view)
    if as_json:
        print_json({"lessons": doubted, "change": change})
    elif doubted:
        say(f"Retired. {store.way_back(change.id)}" if change else "Nothing was retired. Add --yes to retire them.")


def _agrees(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        return False


@group.command()
def retire(store: Store, id: Id, reason: Reason = "") -> None:
    """Take a lesson out of force."""
    with store.open_agent(if_missing="refuse") as agent:
        say(f"Retired. {store.way_back(agent.lessons.retire(id, user=store.user, reason=reason).id)}")


@group.command()
def write(store: Store, file: LessonFile = Path("lessons.toml"), all_users: AllUsers = False) -> None:
    """Write the lessons in force and the live workflows to one file, to review and commit."""
    from hardwon.files.output import replacing

    with store.open_agent(if_missing="refuse") as agent:
        text = agent.lessons.as_file(user=store.user, all_users=all_users)
    with replacing(file, private=False) as written:
        written.write(text)
    say(f"Wrote {file}.")


@group.command()
def apply(
    store: Store,
    file: LessonFile = Path("lessons.toml"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Also overrule what was taught, retired or promoted apart from any file.")
    ] = False,
) -> Json:
    """Put a file's lessons and workflows in force, and retire those that were taken out of it."""
    from hardwon.files.text import read_text

    if store.user is not None:
        raise InputError("The file says whose each lesson is. Leave out --user.")
    text = read_text(file)
    with store.open_agent(if_missing="empty" if dry_run else "create") as agent:
        done = agent.lessons.apply(text, dry_run=dry_run, exact=exact)
    parts = {"add": done.added, "change": done.changed, "retire": done.retired}
    parts |= {"save workflow": done.saved_workflows, "retire workflow": done.retired_workflows}
    spared = {"keep": done.kept, "leave out": done.left_out, "keep workflow": done.kept_workflows}
    rows = ([what, short(it)] for what, some in (parts | spared).items() for it in some)
    print_table(["would" if dry_run else "did", ""], rows, empty="Nothing to change.")
    if any(spared.values()):
        note(f"The agent has changed apart from {file}. Write it again to take that in, or overrule it with --exact.")
    for change in done.changes if any(parts.values()) else ():
        say(store.way_back(change))
    return done


def _status(lesson: Lesson) -> str:
    return lesson.status + (" (unconfirmed)" if lesson.unconfirmed else " (review)" if lesson.review else "")


def provenance(lesson: Lesson) -> str:
    who = {
        "operator": "taught by an operator",
        "user": f"taught by {lesson.user or 'the owner'}",
        "inferred": "inferred",
    }
    times = f", {lesson.support} times in all" if lesson.support > 1 else ""
    words = f': "{lesson.source.words}"' if lesson.source.words else ""
    return f"{who[lesson.origin]} on {lesson.created_at:%Y-%m-%d %H:%M} UTC{times}{words}"


def fact_source(fact: Memory) -> str:
    return (
        f'said by {fact.user or "the owner"} on {fact.at:%Y-%m-%d %H:%M} UTC: "{fact.metadata.get("words", fact.text)}"'
    )


def print_changes(changes: list[Change]) -> None:
    rows = (
        [it.id, it.at, it.action + (" (undone)" if it.undone_by else ""), it.subject, it.by, it.reason]
        for it in changes
    )
    print_table(["change", "at (UTC)", "action", "subject", "by", "reason"], rows, empty="No changes.")


def report_learned(store: Store, learned: Learned) -> Json:
    if learned.error and learned.action != "failed":
        note(f"The model could not read it, so the model-free reader did. {learned.error}")
    for result in learned.results or [learned]:
        lesson = f" {result.lesson.id}: {result.lesson.text}" if result.lesson else "."
        say(f"{result.action.capitalize()}{lesson}\n  {result.reason}")
        if result.change:
            say(f"  {store.way_back(result.change.id)}")
    for fact in learned.facts:
        lapsed = fact.expires_at is not None and fact.expires_at <= now()
        say(f"{'Forgot' if lapsed else 'Remembered'} {fact.id}: {fact.text}")
    if learned.action == "failed":
        raise Unsuccessful(learned)
    return learned

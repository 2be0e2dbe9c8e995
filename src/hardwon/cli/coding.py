"""`hardwon connect`, `disconnect`, `hook` and `rules`: the commands for coding agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.output import note, print_table, say, short
from hardwon.integrations.coding_agents.places import EVERYWHERE, Project, database_path, project_of
from hardwon.records.errors import HardwonError, InputError

if TYPE_CHECKING:
    from hardwon.integrations.coding_agents.projects import Projects
    from hardwon.records.lessons import RuleResult

app = Commands()
group = app.noun("rules", "List, add, move and lift the rules of the project that you are in.")

Client = Literal["claude", "codex"]
AllProjects = Annotated[
    bool, typer.Option("--all-projects", "--global", help="In your own settings, for every project.")
]
Id = Annotated[str, typer.Argument(help="The rule's id.")]
Several = list[str] | None
_NAMES = {"claude": "Claude Code", "codex": "Codex"}


def _here() -> Project:
    return project_of(".")


@contextmanager
def opened_projects() -> Iterator["Projects"]:
    """With all that the hooks have left to be stored."""
    from hardwon.integrations.coding_agents import learning, turns
    from hardwon.integrations.coding_agents.projects import Projects

    try:
        turns.store_all_turns()
        if told := learning.learn_all():
            note(told)
    except HardwonError as error:
        note(f"Warning: some conversations are not stored yet. {error}")
    with Projects() as projects:
        yield projects


@app.command()
def connect(
    client: Annotated[Client, typer.Argument(help="claude or codex.")], all_projects: AllProjects = False
) -> None:
    """Hold Claude Code or Codex to your rules in this project."""
    from hardwon.admin.doctor import load_local_models
    from hardwon.integrations.coding_agents import health, settings

    project = _here()
    if not all_projects and Path(project.root) == Path.home().resolve():
        raise InputError("This is your home folder. Run it in a project, or add --all-projects.")
    files = settings.settings_files(client, None if all_projects else project)
    for file in files:
        settings.commands_in(file)  # If one does not parse, none is changed.
    for file in files:
        say(f"{'Connected' if settings.connect(client, file) else 'Already connected:'} {_NAMES[client]} in {file}")
    note("Loading the local models. The first time, that downloads 320 MB.")
    try:
        load_local_models()
        if not all_projects:
            _read_files(project, [], quiet=True)
    except HardwonError as error:
        note(f"Warning: {error} Then run this again.")
    say(f"Your rules are kept in {database_path()}")
    start = health.TO_TRUST if client == "codex" else "Start a new conversation."
    say(f'Next: {start} Then say a rule, such as "never force push". `hardwon doctor` tells whether the hooks fire.')
    if client == "codex" and not all_projects:
        say("The file names a path on this machine, so keep it out of git.")


@app.command()
def disconnect(
    client: Annotated[Client | None, typer.Argument(help="claude or codex. Without it, both.")] = None,
    all_projects: AllProjects = False,
    erase: Annotated[bool, typer.Option("--erase", help="Also erase the rules and conversations, for good.")] = False,
) -> None:
    """Take the hooks out again. The rules are kept."""
    from hardwon.integrations.coding_agents import settings

    project, clients = None if all_projects else _here(), [client] if client else list(_NAMES)
    files = [file for it in clients for file in settings.settings_files(it, project)]
    say(
        "\n".join(f"Disconnected {file}" for file in files if settings.disconnect(file))
        or "Nothing was connected there."
    )
    for name in clients if project else ():
        if settings.commands_in(file := settings.settings_files(name, None)[0]):
            say(f"The hooks in {file} still run here. Add --all-projects to take them out.")
    if erase:
        from hardwon.integrations.coding_agents.projects import Projects

        with Projects(embedder=None) as projects:
            projects.erase(project.name if project else None)
        say(f"Erased the rules and conversations of {project.name if project else 'all projects'}.")


@app.command()
def hook() -> None:
    """Answer one event of a connected client, given as JSON on stdin."""
    from hardwon.integrations.coding_agents.hook import main

    main()


@group.command("list")
def list_() -> Json:
    """Show the rules, which are enforced, the calls that each stopped, and how often it had to be said again."""
    with opened_projects() as projects:
        rules = projects.rules(_here().name)
    rows = (
        [
            it.lesson.id,
            "everywhere" if it.project == EVERYWHERE else "here",
            "enforced" if it.enforced else "served",
            it.stopped,
            it.said_again,
            short(it.lesson.text),
        ]
        for it in rules
    )
    empty = f"{_here().name} has no rules yet. Say one to a connected agent, or use `hardwon rules add`."
    print_table(["id", "holds", "is", "calls stopped", "said again", "rule"], rows, empty=empty)
    return rules


@group.command()
def add(
    text: Annotated[str, typer.Argument(help="The rule, in plain words.")],
    everywhere: Annotated[bool, typer.Option("--everywhere", help="For all your projects.")] = False,
) -> None:
    """Add a rule."""
    from hardwon.integrations.coding_agents.projects import stated
    from hardwon.records import inputs
    from hardwon.records.limits import MAX_LESSON

    name, rule = EVERYWHERE if everywhere else _here().name, stated(inputs.spoken(text, "A rule", limit=MAX_LESSON))
    with opened_projects() as projects:
        _tell(name, projects.add(name, [rule])[0])


@group.command()
def lift(id: Id) -> None:
    """Take a rule out of force."""
    with opened_projects() as projects:
        _tell(_here().name, projects.lift(_here().name, id))


@group.command()
def move(
    id: Id,
    everywhere: Annotated[bool, typer.Option("--everywhere/--here", help="For all your projects, or this one.")] = True,
) -> None:
    """Make a rule hold everywhere, or only here."""
    with opened_projects() as projects:
        to = EVERYWHERE if everywhere else _here().name
        result = projects.move(_here().name, id, to)
    say(f"It holds {'everywhere' if everywhere else 'here'} as {result.lesson.id}." if result.lesson else result.reason)


@group.command()
def undo(id: Annotated[str, typer.Argument(help="The change's id.")]) -> None:
    """Take back what was learned or lifted."""
    with opened_projects() as projects:
        say(f"Undone. To take that back: hardwon rules undo {projects.undo(_here().name, id).id}")


@group.command()
def read(files: Annotated[list[Path] | None, typer.Argument(help="Without any, those in the project.")] = None) -> None:
    """Read AGENTS.md, CLAUDE.md and Cursor's rules, and show which rules are enforced and which only served."""
    _read_files(_here(), files or [], quiet=False)


@group.command()
def write(
    ids: Annotated[list[str], typer.Argument(help="The rules to share.")],
    to: Annotated[Path | None, typer.Option(help="AGENTS.md, or CLAUDE.md if only that is there.")] = None,
) -> None:
    """Write chosen rules into the team's file, unless it already says them."""
    from hardwon.integrations.coding_agents.team_rules import write_rules

    usual = [Path(_here().root, name) for name in ("AGENTS.md", "CLAUDE.md")]
    file = to or next((it for it in usual if it.exists()), usual[0])
    with opened_projects() as projects:
        lessons = [projects.find(_here().name, id)[1] for id in ids]
    written = write_rules(lessons, file)
    say("\n".join(f"{'Wrote into' if it in written else 'Already in'} {file.name}: {it.text}" for it in lessons))


@group.command()
def record(
    quote: Annotated[str, typer.Argument(help="The user's exact words, from one of their prompts.")],
    forbid: Annotated[Several, typer.Option(metavar="COMMAND", help="A command to stop.")] = None,
    instead: Annotated[Several, typer.Option(metavar="COMMAND", help="What the user said to use.")] = None,
    protect: Annotated[Several, typer.Option(metavar="PATH", help="A file or folder not to change.")] = None,
    forbid_code: Annotated[Several, typer.Option(metavar="TEXT", help="Code not to write.")] = None,
    run: Annotated[Several, typer.Option(metavar="COMMAND", help="A command to run after the last edit.")] = None,
    before: Annotated[Several, typer.Option(metavar="COMMAND", help="What --run comes before, or stopping.")] = None,
) -> None:
    """For the agent: record a rule that the user has stated, with its check."""
    from hardwon.integrations.coding_agents import recording
    from hardwon.integrations.coding_agents.journal import all_journals

    given = zip(recording.OPTIONS, (forbid, instead, protect, forbid_code, run, before), strict=True)
    options = [(name, value) for name, values in given for value in values or ()]
    _tell(_here().name, recording.record(all_journals(), _here(), quote, options))


def _tell(agent: str, result: "RuleResult") -> None:
    from hardwon.checks.calls.kinds import CALL_KINDS, in_words
    from hardwon.integrations.coding_agents.projects import in_one_line

    say(in_one_line(agent, result) or result.reason)
    for check in result.lesson.checks if result.lesson and result.action != "retired" else ():
        if check.kind in CALL_KINDS:
            say(f"  {in_words(check.kind, check.args)}")


def _read_files(project: Project, files: list[Path], *, quiet: bool) -> None:
    from hardwon.calls import is_enforced
    from hardwon.integrations.coding_agents.team_rules import read_files

    with opened_projects() as projects:
        found = read_files(projects, project, files)
    if not found and not quiet:
        say(f"There is no AGENTS.md, CLAUDE.md or file of Cursor rules in {project.root}.")
    for name, lessons in found.items():
        enforced = [it for it in lessons if is_enforced(it)]
        say(f"{name}: {len(enforced)} enforced, {len(lessons) - len(enforced)} only served")
        for lesson in enforced if quiet else sorted(lessons, key=lambda it: it not in enforced):
            say(f"  {'enforced' if lesson in enforced else 'served  '}  {lesson.id}  {short(lesson.text)}")


def replay_transcripts(files: list[Path], db: str | None) -> Json:
    from hardwon.cli.replay_display import progress_on_stderr
    from hardwon.integrations.coding_agents import history
    from hardwon.integrations.coding_agents.projects import Projects

    with Projects(db) as projects, progress_on_stderr() as progress:
        found = history.replay_transcripts(files, projects, progress)
    say(
        f"Transcripts: {found.transcripts:,}. Prompts: {found.prompts:,}. Calls: {found.calls:,}. Lasting rules: "
        f"{len(found.lessons):,}."
    )
    for project in dict.fromkeys(it.project for it in found.lessons):
        say(f"\n{project}")
        for it in (it for it in found.lessons if it.project == project):
            stops = f"calls that it would have stopped: {it.would_have_stopped:,}" if it.enforced else "only served"
            say(f"  {short(it.text)}")
            say(f"    {it.id}; said again: {it.said_again:,}; {stops}")
            for call in it.examples:
                say(f"      {call}")
    say(f"\nLearned into {projects.file}.")
    if db is None and found.lessons:
        say(
            "In a project, `hardwon rules lift ID` drops a rule, and `hardwon connect claude` or `codex` enforces the "
            "rest."
        )
    return found

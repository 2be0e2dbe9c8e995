"""`hardwon approvals`."""

import getpass
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hardwon.cli.apps import WeatherUrl, Webhook
from hardwon.cli.commands import Commands, Json, Unsuccessful
from hardwon.cli.options import Store
from hardwon.cli.output import note, print_table, say
from hardwon.records.approvals import Approval
from hardwon.records.conversations import Reply
from hardwon.records.errors import HardwonError

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

app = Commands()
approvals = app.noun("approvals", "List and decide the tool calls that wait for a person.")

Id = Annotated[str, typer.Argument(metavar="ID", help="An approval's id.")]
By = Annotated[str | None, typer.Option(help="Who decides, for the log.  [default: your login name]")]


@dataclass(frozen=True)
class Resuming:
    """How the app that finishes a message is loaded."""

    app: Annotated[
        str | None, typer.Option("--app", metavar="APP", help="The app that finishes a message which names none.")
    ] = None
    model: Annotated[str | None, typer.Option(help="In place of the model that the app was started with.")] = None
    base_url: Annotated[str | None, typer.Option(help="In place of the server that the app was started with.")] = None
    webhook: Webhook = None
    weather_url: WeatherUrl = None


@approvals.command("list")
def list_(
    store: Store,
    status: Annotated[
        str, typer.Option(help="pending, approved, running, done, failed, unknown, declined, open or all.")
    ] = "open",
) -> Json:
    """Those that need attention, across agents and users unless one is named."""
    with store.open(if_missing="empty") as hardwon:
        found = [approval for _, approval in _find(hardwon, store, status)]
    rows = [(it.id, it.status, it.agent, it.user, it.created_at, it.decided_by, _logged(it)) for it in found]
    print_table(("ID", "STATUS", "AGENT", "USER", "ASKED", "DECIDED BY", "CALL"), rows, empty="No approvals.")
    return found


@approvals.command()
def approve(store: Store, resuming: Resuming, id: Id, by: By = None) -> Json:
    """Run the call, once, and finish its message."""
    return _decide(store, id, resuming, approve=True, by=by or operator())


@approvals.command()
def decline(
    store: Store,
    resuming: Resuming,
    id: Id,
    reason: Annotated[str, typer.Option(help="Why. A rule in it becomes an operator's lesson for that user.")] = "",
    for_everyone: Annotated[bool, typer.Option("--for-everyone", help="Make that lesson agent-wide.")] = False,
    by: By = None,
) -> Json:
    """Refuse the call, for good, and finish its message."""
    return _decide(store, id, resuming, approve=False, reason=reason, for_everyone=for_everyone, by=by or operator())


@approvals.command()
def resume(store: Store, resuming: Resuming) -> Json:
    """Finish the messages whose approvals were decided elsewhere, or whose process died."""
    with store.open(if_missing="refuse") as hardwon:
        # Any decided call of a message is enough to find the message and its app by.
        stalled = {it.episode: (agent, it) for agent, it in _find(hardwon, store, "paused") if it.status != "pending"}
        replies = [reply for agent, it in stalled.values() if (reply := _resume(agent, it, resuming, store))]
    for reply in replies:
        print_reply(reply, store)
    if not stalled:
        say("Nothing to resume.")
    if any(reply.failed for reply in replies):
        raise Unsuccessful(replies)
    return replies


def shown(approval: Approval) -> str:
    """The whole call, on one line, with invisible characters spelt out."""
    arguments = json.dumps(approval.arguments, ensure_ascii=False)
    # Tables fold runs of spaces, which would show other arguments than are run.
    exact = "".join(it if it.isprintable() else json.dumps(it)[1:-1] for it in arguments).replace("  ", " \\u0020")
    return f"{approval.tool} {exact}"


def operator() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "operator"


def print_reply(reply: Reply, store: Store) -> None:
    say(reply.text)
    if reply.ending not in ("replied", "waiting") or reply.error:
        note(f"[{reply.ending}] {reply.error or ''}".strip())
    for approval in reply.approvals:
        note(f"Waiting: {with_hint(approval, store)}")


def with_hint(approval: Approval, store: Store) -> str:
    return f"{shown(approval)}. Decide it with: {store.hint(f'approvals approve {approval.id}')}"


def _logged(approval: Approval) -> str:
    return f"{shown(approval)} (reason: {approval.reason})" if approval.reason else shown(approval)


def _find(hardwon: "Hardwon", store: Store, status: Any) -> Iterator[tuple["Agent", Approval]]:
    from hardwon.runtime import Approvals

    for agent in store.agents(hardwon):
        for approval in Approvals(agent).list(status=status, **store.view):
            yield agent, approval


def _decide(store: Store, id: str, resuming: Resuming, **decision: Any) -> Json:
    from hardwon.runtime import Approvals

    missing = f"There is no approval {id!r}. List them with: {store.hint('approvals')}"
    with store.open(if_missing="refuse") as hardwon:
        agent, _ = store.find(hardwon, lambda it: Approvals(it).get(id, **store.view), missing=missing)
        approval = Approvals(agent).decide(id, **decision, **store.view)
        note(f"{approval.status.capitalize()}: {shown(approval)}")
        for lesson in approval.lessons:
            note(f"Learned: {agent.lessons.get(lesson, all_users=True).text}")
        reply = _resume(agent, approval, resuming, store)
        approval = Approvals(agent).get(id, **store.view)
    if reply:
        print_reply(reply, store)
    if approval.error:
        note(f"[{approval.status}] {approval.error}")
    result = {"approval": approval, "reply": reply}
    if approval.error or (reply and reply.failed):
        raise Unsuccessful(result)
    return result


def _resume(agent: "Agent", approval: Approval, resuming: Resuming, store: Store) -> Reply | None:
    from hardwon.apps.catalogue import AppSettings, load_app, reload_app

    given = asdict(resuming)
    name = given.pop("app")
    if approval.app is None and name is None:
        note(f"The program that asked for {approval.id} finishes its message, by calling resume_all().")
        note(f"If it was imported, name its app: {store.hint('approvals resume --app APP')}")
        return None
    try:
        loaded = reload_app(approval.app, **given) if approval.app else load_app(name, AppSettings(**given))
        with loaded.open(agent) as runtime:
            return runtime.resume(approval.episode, user=approval.user)
    except HardwonError as error:
        raise HardwonError(f"{error} The decision is stored. Finish with: {store.hint('approvals resume')}") from error

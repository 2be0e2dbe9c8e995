"""`hardwon approvals`."""

import getpass
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hardwon.cli.apps import WeatherUrl, Webhook
from hardwon.cli.options import Json, Store, noun, with_store
from hardwon.cli.output import note, print_json, print_table, say
from hardwon.records.approvals import Approval
from hardwon.records.conversations import Reply
from hardwon.records.errors import HardwonError, NotFoundError

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

app = typer.Typer()
approvals = noun(app, "approvals", "List and decide the tool calls that wait for a person.")

Id = Annotated[str, typer.Argument(metavar="ID", help="An approval's id.")]
By = Annotated[str | None, typer.Option(help="Who decides, for the log.  [default: your login name]")]
OwnApp = Annotated[
    str | None, typer.Option("--app", metavar="APP", help="The app that finishes a message which names none.")
]
OtherModel = Annotated[str | None, typer.Option(help="In place of the model that the app was started with.")]
OtherUrl = Annotated[str | None, typer.Option(help="In place of the server that the app was started with.")]


@approvals.command("list")
@with_store
def list_(
    store: Store,
    status: Annotated[
        str, typer.Option(help="pending, approved, running, done, failed, unknown, declined, open or all.")
    ] = "open",
    as_json: Json = False,
) -> None:
    """Those that need attention, across agents and users unless one is named."""
    with store.open(if_missing="empty") as hardwon:
        found = [approval for _, approval in _find(hardwon, store, status)]
    if as_json:
        print_json(found)
        return
    rows = [
        (it.id, it.status, it.agent, it.user, f"{it.created_at:%Y-%m-%d %H:%M}", it.decided_by, _logged(it))
        for it in found
    ]
    print_table(("ID", "STATUS", "AGENT", "USER", "ASKED", "DECIDED BY", "CALL"), rows, empty="No approvals.")


@approvals.command()
@with_store
def approve(
    store: Store,
    id: Id,
    by: By = None,
    name: OwnApp = None,
    model: OtherModel = None,
    base_url: OtherUrl = None,
    webhook: Webhook = None,
    weather_url: WeatherUrl = None,
    as_json: Json = False,
) -> None:
    """Run the call, once, and finish its message."""
    settings = {"app": name, "model": model, "base_url": base_url, "webhook": webhook, "weather_url": weather_url}
    _decide(store, id, settings, as_json, approve=True, by=by or operator())


@approvals.command()
@with_store
def decline(
    store: Store,
    id: Id,
    reason: Annotated[str, typer.Option(help="Why. A rule in it becomes an operator's lesson for that user.")] = "",
    for_everyone: Annotated[bool, typer.Option("--for-everyone", help="Make that lesson agent-wide.")] = False,
    by: By = None,
    name: OwnApp = None,
    model: OtherModel = None,
    base_url: OtherUrl = None,
    webhook: Webhook = None,
    weather_url: WeatherUrl = None,
    as_json: Json = False,
) -> None:
    """Refuse the call, for good, and finish its message."""
    settings = {"app": name, "model": model, "base_url": base_url, "webhook": webhook, "weather_url": weather_url}
    _decide(store, id, settings, as_json, approve=False, reason=reason, for_everyone=for_everyone, by=by or operator())


@approvals.command()
@with_store
def resume(
    store: Store,
    name: OwnApp = None,
    model: OtherModel = None,
    base_url: OtherUrl = None,
    webhook: Webhook = None,
    weather_url: WeatherUrl = None,
    as_json: Json = False,
) -> None:
    """Finish the messages whose approvals were decided elsewhere, or whose process died."""
    settings = {"app": name, "model": model, "base_url": base_url, "webhook": webhook, "weather_url": weather_url}
    with store.open(if_missing="refuse") as hardwon:
        # Any decided call of a message is enough to find the message and its app by.
        stalled = {it.episode: (agent, it) for agent, it in _find(hardwon, store, "paused") if it.status != "pending"}
        replies = [reply for agent, it in stalled.values() if (reply := _resume(agent, it, settings))]
    for reply in replies:
        print_reply(reply, quiet=as_json)
    if as_json:
        print_json(replies)
    elif not stalled:
        say("Nothing to resume.")
    if any(reply.failed for reply in replies):
        raise typer.Exit(1)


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


def print_reply(reply: Reply, *, quiet: bool) -> None:
    if not quiet:
        say(reply.text)
    if reply.ending not in ("replied", "waiting") or reply.error:
        note(f"[{reply.ending}] {reply.error or ''}".strip())
    for approval in reply.approvals:
        note(f"Waiting: {shown(approval)}. Decide it with: hardwon approvals approve {approval.id}")


def _logged(approval: Approval) -> str:
    return f"{shown(approval)} (reason: {approval.reason})" if approval.reason else shown(approval)


def _agents(hardwon: "Hardwon", store: Store) -> Iterator["Agent"]:
    return map(hardwon.agent, hardwon.agents() if store.agent is None else [store.agent])


def _find(hardwon: "Hardwon", store: Store, status: Any) -> Iterator[tuple["Agent", Approval]]:
    from hardwon.runtime import Approvals

    for agent in _agents(hardwon, store):
        for approval in Approvals(agent).list(user=store.user, status=status, all_users=store.user is None):
            yield agent, approval


def _decide(store: Store, id: str, settings: dict[str, str | None], as_json: bool, **decision: Any) -> None:
    from hardwon.runtime import Approvals

    whose: dict[str, Any] = {"user": store.user, "all_users": store.user is None}
    with store.open(if_missing="refuse") as hardwon:
        for agent in _agents(hardwon, store):
            with suppress(NotFoundError):
                approval = Approvals(agent).decide(id, **decision, **whose)
                break
        else:
            raise NotFoundError(f"There is no approval {id!r}. List them with: hardwon approvals")
        note(f"{approval.status.capitalize()}: {shown(approval)}")
        for lesson in approval.lessons:
            note(f"Learned: {agent.lessons.get(lesson, all_users=True).text}")
        reply = _resume(agent, approval, settings)
        approval = Approvals(agent).get(id, **whose)
    if reply:
        print_reply(reply, quiet=as_json)
    if approval.error:
        note(f"[{approval.status}] {approval.error}")
    if as_json:
        print_json({"approval": approval, "reply": reply})
    if approval.error or (reply and reply.failed):
        raise typer.Exit(1)


def _resume(agent: "Agent", approval: Approval, settings: dict[str, str | None]) -> Reply | None:
    from hardwon.apps.catalogue import AppSettings, load_app, reload_app

    given: dict[str, Any] = dict(settings)
    name = given.pop("app")
    if approval.app is None and name is None:
        note(f"The program that asked for {approval.id} finishes its message, by calling resume_all().")
        note("If it was imported, name its app: hardwon approvals resume --app APP")
        return None
    try:
        loaded = reload_app(approval.app, **given) if approval.app else load_app(name, AppSettings(**given))
        with loaded.open(agent) as runtime:
            return runtime.resume(approval.episode, user=approval.user)
    except HardwonError as error:
        raise HardwonError(f"{error} The decision is stored. Finish with: hardwon approvals resume") from error

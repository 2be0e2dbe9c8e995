"""`hardwon handovers` and `hardwon ledger`."""

from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hardwon.cli.approvals import By, operator
from hardwon.cli.options import Json, Store, noun, with_store
from hardwon.cli.output import print_json, print_table, say, short
from hardwon.records.desk import Handover
from hardwon.records.errors import NotFoundError

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

app = typer.Typer()
handovers = noun(app, "handovers", "List and answer the messages that the desk has passed to a person.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A hand-over's id.")]


@handovers.command("list")
@with_store
def list_(
    store: Store, status: Annotated[str, typer.Option(help="open, answered or all.")] = "open", as_json: Json = False
) -> None:
    """Oldest first, across agents and customers unless one is named."""
    from hardwon.apps.desk import Handovers

    wanted: dict[str, Any] = {"status": status, **_whose(store)}
    with store.open(if_missing="empty") as hardwon:
        found = [item for agent in _agents(hardwon, store) for item in Handovers(agent).list(**wanted)]
    if as_json:
        print_json(found)
        return
    rows = [(it.id, it.status, it.topic, it.user, f"{it.created_at:%Y-%m-%d %H:%M}", short(it.message)) for it in found]
    print_table(("ID", "STATUS", "TOPIC", "CUSTOMER", "ASKED (UTC)", "MESSAGE"), rows, empty="No hand-overs.")


@handovers.command()
@with_store
def show(store: Store, id: Id, as_json: Json = False) -> None:
    """The whole message, what led up to it, and why it was handed over."""
    with store.open(if_missing="refuse") as hardwon:
        agent, item = _find(hardwon, store, id)
        earlier = [it for it in agent.episodes.list(user=item.user, session=item.session) if it.id < item.episode]
    if as_json:
        print_json(item)
        return
    say(f"{item.id}: {item.topic}, {item.status}. From {item.name or '-'} ({item.user or 'no user'}).")
    for episode in earlier[-5:]:
        say(f"Earlier: {short(episode.task)}\n   Desk: {short(episode.reply or '')}")
    say(f"Message: {item.message}")
    for note in item.notes:
        say(f"Note: {note}")
    if item.answer:
        say(f"Answer, by {item.answered_by}: {item.answer}")


@handovers.command()
@with_store
def answer(
    store: Store,
    id: Id,
    text: Annotated[str, typer.Argument(help="The answer to the customer.")],
    satisfaction: Annotated[int | None, typer.Option(min=1, max=5, help="The customer's rating, if known.")] = None,
    share: Annotated[bool, typer.Option("--share", help="Suggest it to other customers who ask the same.")] = False,
    private: Annotated[bool, typer.Option("--private", help="Never suggest it to other customers.")] = False,
    share_as: Annotated[str | None, typer.Option(help="The wording to suggest to other customers.")] = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Close a hand-over. The answer becomes its outcome, and the desk learns from it."""
    from hardwon.apps.desk import Handovers

    with store.open(if_missing="refuse") as hardwon:
        agent, item = _find(hardwon, store, id)
        item = Handovers(agent).answer(
            id,
            text,
            by=by or operator(),
            satisfaction=satisfaction,
            share=share,
            private=private,
            share_as=share_as,
            user=item.user,
        )
    if as_json:
        print_json(item)
        return
    say("Answered. The desk gives it to the customer with its next reply.")
    say(f"Other customers may be told: {item.shared}" if item.shared else f"Not shared with others. {item.why_private}")


@handovers.command()
@with_store
def rate(store: Store, id: Id, satisfaction: Annotated[int, typer.Argument(min=1, max=5, help="From 1 to 5.")]) -> None:
    """Record the customer's satisfaction with a hand-over."""
    from hardwon.apps import desk

    with store.open(if_missing="refuse") as hardwon:
        agent, item = _find(hardwon, store, id)
        desk.rate(agent, item.episode, satisfaction=satisfaction, user=item.user)
    say(f"Recorded {satisfaction} out of 5.")


@app.command()
@with_store
def ledger(store: Store, as_json: Json = False) -> None:
    """List the refunds, store credit and replacements that the desk has issued."""
    from hardwon.apps import desk

    if store.user is not None:
        raise typer.BadParameter("The ledger names orders, not customers.", param_hint="--user")
    with store.open_agent(if_missing="empty", default="desk") as agent:
        issued = desk.ledger(agent)
    if as_json:
        print_json([asdict(it) | {"amount": str(it.amount)} for it in issued])
        return
    rows = [(f"{it.at:%Y-%m-%d %H:%M}", it.approval, it.order, it.kind, it.item or it.amount) for it in issued]
    print_table(("AT (UTC)", "APPROVAL", "ORDER", "KIND", "OF"), rows, empty="Nothing has been issued.")


def _whose(store: Store) -> dict[str, Any]:
    return {"user": store.user, "all_users": store.user is None}


def _agents(hardwon: "Hardwon", store: Store) -> list["Agent"]:
    return [hardwon.agent(name) for name in ([store.agent] if store.agent else hardwon.agents() or ["desk"])]


def _find(hardwon: "Hardwon", store: Store, id: str) -> tuple["Agent", Handover]:
    from hardwon.apps.desk import Handovers

    for agent in _agents(hardwon, store):
        with suppress(NotFoundError):
            return agent, Handovers(agent).get(id, **_whose(store))
    raise NotFoundError(f"There is no hand-over {id!r}. List them with: hardwon handovers")

"""`hardwon handovers` and `hardwon ledger`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hardwon.cli.approvals import By, operator
from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import Store
from hardwon.cli.output import print_table, say, short
from hardwon.records.desk import Handover

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

app = Commands()
handovers = app.noun("handovers", "List and answer the messages that the desk has passed to a person.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A hand-over's id.")]


@handovers.command("list")
def list_(
    store: Store, status: Annotated[Literal["open", "answered", "all"], typer.Option(help="Which to list.")] = "open"
) -> Json:
    """Oldest first, across agents and customers unless one is named."""
    from hardwon.apps.desk import Handovers

    wanted: dict[str, Any] = {"status": status, **store.view}
    with store.open(if_missing="empty") as hardwon:
        found = [item for agent in store.agents(hardwon) for item in Handovers(agent).list(**wanted)]
    rows = [(it.id, it.status, it.topic, it.user, it.created_at, short(it.message)) for it in found]
    print_table(("ID", "STATUS", "TOPIC", "CUSTOMER", "ASKED (UTC)", "MESSAGE"), rows, empty="No hand-overs.")
    return found


@handovers.command()
def show(store: Store, id: Id) -> Json:
    """The whole message, what led up to it, and why it was handed over."""
    with store.open(if_missing="refuse") as hardwon:
        agent, item = _find(hardwon, store, id)
        earlier = [it for it in agent.episodes.list(user=item.user, session=item.session) if it.id < item.episode]
    say(f"{item.id}: {item.topic}, {item.status}. From {item.name or '-'} ({item.user or 'no user'}).")
    for episode in earlier[-5:]:
        say(f"Earlier: {short(episode.task)}\n   Desk: {short(episode.reply or '')}")
    say(f"Message: {item.message}")
    for note in item.notes:
        say(f"Note: {note}")
    if item.answer:
        say(f"Answer, by {item.answered_by}: {item.answer}")
    return item


@handovers.command()
def answer(
    store: Store,
    id: Id,
    text: Annotated[str, typer.Argument(help="The answer to the customer.")],
    satisfaction: Annotated[int | None, typer.Option(min=1, max=5, help="The customer's rating, if known.")] = None,
    share: Annotated[bool, typer.Option("--share", help="Suggest it to other customers who ask the same.")] = False,
    private: Annotated[bool, typer.Option("--private", help="Never suggest it to other customers.")] = False,
    share_as: Annotated[str | None, typer.Option(help="The wording to suggest to other customers.")] = None,
    by: By = None,
) -> Json:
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
    say("Answered. The desk gives it to the customer with its next reply.")
    say(f"Other customers may be told: {item.shared}" if item.shared else f"Not shared with others. {item.why_private}")
    return item


@handovers.command()
def rate(store: Store, id: Id, satisfaction: Annotated[int, typer.Argument(min=1, max=5, help="From 1 to 5.")]) -> None:
    """Record the customer's satisfaction with a hand-over."""
    from hardwon.apps import desk

    with store.open(if_missing="refuse") as hardwon:
        agent, item = _find(hardwon, store, id)
        desk.rate(agent, item.episode, satisfaction=satisfaction, user=item.user)
    say(f"Recorded {satisfaction} out of 5.")


@app.command()
def ledger(store: Store) -> Json:
    """List the refunds, store credit and replacements that the desk has issued."""
    from hardwon.apps import desk

    if store.user is not None:
        raise typer.BadParameter("The ledger names orders, not customers.", param_hint="--user")
    with store.open_agent(if_missing="empty", default="desk") as agent:
        issued = desk.ledger(agent)
    rows = [(it.at, it.approval, it.order, it.kind, it.item or it.amount) for it in issued]
    print_table(("AT (UTC)", "APPROVAL", "ORDER", "KIND", "OF"), rows, empty="Nothing has been issued.")
    return [asdict(it) | {"amount": str(it.amount)} for it in issued]


def _find(hardwon: "Hardwon", store: Store, id: str) -> tuple["Agent", Handover]:
    from hardwon.apps.desk import Handovers

    missing = f"There is no hand-over {id!r}. List them with: hardwon handovers"
    return store.find(hardwon, lambda agent: Handovers(agent).get(id, **store.view), missing=missing)

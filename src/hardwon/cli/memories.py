"""`hardwon memories`."""

import json
from itertools import islice
from typing import Annotated, Any

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import AllUsers, Store
from hardwon.cli.output import print_table, say, short
from hardwon.records.errors import InputError

app = Commands()
group = app.noun("memories", "Add, search, list, change and delete memories.")

Id = Annotated[str, typer.Argument(help="The memory's id.")]
Session = Annotated[str | None, typer.Option(help="The session.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A tag; may be repeated.")]
Metadata = Annotated[str | None, typer.Option(help="A JSON object, such as '{\"floor\": 3}'.")]
Where = Annotated[str | None, typer.Option(help='A JSON filter on metadata, such as \'{"floor": {"gte": 2}}\'.')]


@group.command()
def add(
    store: Store,
    text: str,
    session: Session = None,
    metadata: Metadata = None,
    tags: Tags = None,
    importance: Annotated[float | None, typer.Option(help="From 0 to 1; 0.5 for a new memory.")] = None,
) -> Json:
    """Remember a text."""
    parsed = _parse(metadata, "--metadata")
    with store.open_agent() as agent:
        memory = agent.memories.add(
            text, user=store.user, session=session, metadata=parsed, tags=tags or (), importance=importance
        )
    say(f"{'Already there:' if memory.duplicate else 'Added'} {memory.id}")
    return memory


@group.command()
def search(
    store: Store,
    query: str,
    where: Where = None,
    session: Session = None,
    tags: Tags = None,
    limit: Annotated[int, typer.Option(help="How many at most.")] = 10,
    rerank: Annotated[bool, typer.Option("--rerank", help="Have a local cross-encoder read the best.")] = False,
) -> Json:
    """Search by meaning and words."""
    with store.open_agent(if_missing="empty") as agent:
        hits = agent.memories.search(
            query,
            user=store.user,
            where=_parse(where, "--where"),
            session=session,
            tags=tags or (),
            limit=limit,
            rerank=rerank,
        )
    rows = ([f"{it.score:.2f}", it.id, short(it.text)] for it in hits)
    print_table(["score", "id", "text"], rows, empty="No match.")
    return hits


@group.command("list")
def list_(
    store: Store,
    where: Where = None,
    session: Session = None,
    tags: Tags = None,
    limit: Annotated[int | None, typer.Option(min=0, help="How many at most.")] = None,
    all_users: AllUsers = False,
) -> Json:
    """List memories, in the order they were added."""
    with store.open_agent(if_missing="empty") as agent:
        found = agent.memories.list(
            user=store.user, where=_parse(where, "--where"), session=session, tags=tags or (), all_users=all_users
        )
        memories = list(islice(found, limit))
    rows = ([it.id, f"{it.at:%Y-%m-%d}", it.user, short(it.text)] for it in memories)
    print_table(["id", "at", "user", "text"], rows, empty="No memories. A user's own show with --user or --all-users.")
    return memories


@group.command()
def get(store: Store, id: Id) -> Json:
    """Show one memory whole."""
    with store.open_agent(if_missing="refuse") as agent:
        memory = agent.memories.get(id, user=store.user)
    say(memory.text)
    return memory


@group.command()
def update(
    store: Store,
    id: Id,
    text: Annotated[str | None, typer.Option(help="The new text.")] = None,
    metadata: Metadata = None,
    tags: Tags = None,
    importance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
) -> None:
    """Change a memory. What is not given is kept."""
    with store.open_agent(if_missing="refuse") as agent:
        parsed = _parse(metadata, "--metadata")
        agent.memories.update(id, user=store.user, text=text, metadata=parsed, tags=tags, importance=importance)
    say(f"Updated {id}")


@group.command()
def delete(store: Store, id: Id) -> None:
    """Delete a memory."""
    with store.open_agent(if_missing="refuse") as agent:
        agent.memories.delete(id, user=store.user)
    say(f"Deleted {id}")


def _parse(text: str | None, option: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{option} is not valid JSON: {error}.") from None

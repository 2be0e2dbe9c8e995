"""The options that commands share."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from hardwon.cli.output import note, without_password
from hardwon.records.errors import InputError

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value, and nothing else, on stdout.")]
Model = Annotated[
    str | None, typer.Option(envvar="HARDWON_MODEL", help="A Pydantic AI model name, such as openai:gpt-5-mini.")
]
BaseUrl = Annotated[
    str | None, typer.Option(envvar="HARDWON_BASE_URL", help="An OpenAI-compatible server that serves the model.")
]
AllUsers = Annotated[bool, typer.Option("--all-users", help="Look across every user, as an operator.")]
Reason = Annotated[str, typer.Option(help="Why, for the log of changes.")]
IfMissing = Literal["create", "empty", "refuse"]


@dataclass(frozen=True)
class Store:
    """Where a command works. `with_store` turns each field into an option."""

    db: Annotated[str, typer.Option(envvar="HARDWON_DB", help="A SQLite file, or a postgresql:// URL.")] = "hardwon.db"
    agent: Annotated[str | None, typer.Option(envvar="HARDWON_AGENT", help="The agent.  [default: default]")] = None
    user: Annotated[str | None, typer.Option(help="Act for this user. Without it, agent-wide.")] = None
    tenant: Annotated[str, typer.Option(envvar="HARDWON_TENANT", help="The tenant.")] = "default"
    embedder: Annotated[
        str, typer.Option(envvar="HARDWON_EMBEDDER", help='An ONNX model\'s name or folder, or "none".')
    ] = "default"

    @property
    def shown_db(self) -> str:
        return without_password(self.db)

    @property
    def names_a_file(self) -> bool:
        """False for a server's address, even one that is badly written."""
        return self.shown_db == self.db and not re.search(r"://|^postgres(ql)?:|(^| )(dbname|host)=", self.db)

    def or_coding_project(self) -> "Store":
        """In a project that has rules for coding agents and no database of its own, those rules."""
        from hardwon.integrations.coding_agents.places import database_path, project_of
        from hardwon.store.plain import has_agent

        if (
            self.db != Store.db
            or Path(self.db).exists()
            or not has_agent(database_path(), name := project_of(".").name)
        ):
            return self
        return replace(self, db=database_path(), agent=self.agent or name)

    def open(
        self, *, if_missing: IfMissing = "create", model: str | None = None, base_url: str | None = None
    ) -> "Hardwon":
        """A command that only reads leaves no new file behind a mistyped path."""
        from hardwon import Hardwon

        db = self.db if if_missing == "create" else self.or_coding_project().db
        if if_missing != "create" and self.names_a_file and not Path(db).expanduser().exists():
            if if_missing == "refuse":
                raise InputError(f"There is no database at {db}. Name it with --db.")
            note(f"There is no database at {db} yet. Name another with --db.")
            db = ":memory:"
        return Hardwon(db, model=model, base_url=base_url, tenant=self.tenant, embedder=self.embedder)

    @contextmanager
    def open_agent(
        self,
        *,
        if_missing: IfMissing = "create",
        default: str = "default",
        model: str | None = None,
        base_url: str | None = None,
    ) -> Iterator["Agent"]:
        self = self if if_missing == "create" else self.or_coding_project()
        with self.open(if_missing=if_missing, model=model, base_url=base_url) as hardwon:
            name = default if self.agent is None else self.agent
            if if_missing == "refuse":
                hardwon._tenant._named(self.agent)
            if if_missing != "create" and (known := hardwon.agents()) and name not in known:
                note(f"The agent {name!r} has nothing stored. Choose one with --agent: {', '.join(known)}.")
            yield hardwon.agent(name)


def with_store(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Store`, gathered in its first parameter."""
    shared = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in signature(Store).parameters.values()]
    own = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in signature(command).parameters.values()][1:]

    @wraps(command)
    def run(**given: Any) -> None:
        command(Store(**{parameter.name: given.pop(parameter.name) for parameter in shared}), **given)

    run.__signature__ = signature(command).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return run


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare else args)


def noun(parent: typer.Typer, name: str, help: str) -> typer.Typer:
    """A group of commands whose bare name runs its `list`."""
    group = typer.Typer(cls=_ListsByDefault, help=help)
    parent.add_typer(group, name=name)
    return group

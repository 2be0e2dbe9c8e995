"""The options that commands share."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict, TypeVar

import typer

from hardwon.cli.output import note, without_password
from hardwon.records.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon

T = TypeVar("T")
Db = Annotated[str, typer.Option(envvar="HARDWON_DB", help="A SQLite file, or a postgresql:// URL.")]
AllUsers = Annotated[bool, typer.Option("--all-users", help="Look across every user, as an operator.")]
Reason = Annotated[str, typer.Option(help="Why, for the log of changes.")]
IfMissing = Literal["create", "empty", "refuse"]


class View(TypedDict):
    user: str | None
    all_users: bool


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None, typer.Option(envvar="HARDWON_MODEL", help="A Pydantic AI model name, such as openai:gpt-5-mini.")
    ] = None
    base_url: Annotated[
        str | None, typer.Option(envvar="HARDWON_BASE_URL", help="An OpenAI-compatible server that serves the model.")
    ] = None


NO_MODEL = ModelOptions()


@dataclass(frozen=True)
class Store:
    """Where a command works."""

    db: Db = "hardwon.db"
    agent: Annotated[
        str | None,
        typer.Option(
            envvar="HARDWON_AGENT",
            help="The agent. Without it, the one named default; or all, in a command that spans agents.",
        ),
    ] = None
    user: Annotated[
        str | None,
        typer.Option(help="Act for this user. Without it, agent-wide; or for all, in a command that spans users."),
    ] = None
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

    @property
    def view(self) -> View:
        """For an operator's command, which covers every user unless one is named."""
        return {"user": self.user, "all_users": self.user is None}

    def hint(self, words: str) -> str:
        """A next command that works when it is pasted: its options lead to the same database, agent and user."""
        given = vars(self) | {"db": self.shown_db}
        if self.shown_db != self.db == os.environ.get("HARDWON_DB"):
            del given["db"]
        options = (f" --{name} {quote(value)}" for name, value in given.items() if value != getattr(Store, name))
        return f"hardwon {words}{''.join(options)}"

    def way_back(self, change: str) -> str:
        return f"To take it back: {self.hint(f'undo {change}')}"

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

    def open(self, llm: ModelOptions = NO_MODEL, *, if_missing: IfMissing = "create") -> "Hardwon":
        """A command that only reads leaves no new file behind a mistyped path."""
        from hardwon import Hardwon

        db = self.db if if_missing == "create" else self.or_coding_project().db
        if if_missing != "create" and self.names_a_file and not Path(db).expanduser().exists():
            if if_missing == "refuse":
                raise InputError(f"There is no database at {db}. Name it with --db.")
            note(f"There is no database at {db} yet. Name another with --db.")
            db = ":memory:"
        return Hardwon(db, model=llm.model, base_url=llm.base_url, tenant=self.tenant, embedder=self.embedder)

    @contextmanager
    def open_agent(
        self, llm: ModelOptions = NO_MODEL, *, if_missing: IfMissing = "create", default: str = "default"
    ) -> Iterator["Agent"]:
        self = self if if_missing == "create" else self.or_coding_project()
        with self.open(llm, if_missing=if_missing) as hardwon:
            name = default if self.agent is None else self.agent
            if if_missing == "refuse":
                hardwon._tenant._named(self.agent)
            if if_missing != "create" and (known := hardwon.agents()) and name not in known:
                note(f"The agent {name!r} has nothing stored. Choose one with --agent: {', '.join(known)}.")
            yield hardwon.agent(name)

    def agents(self, hardwon: "Hardwon") -> list["Agent"]:
        """For an operator's command, which covers every agent unless one is named."""
        return [hardwon.agent(name) for name in (hardwon.agents() if self.agent is None else [self.agent])]

    def find(self, hardwon: "Hardwon", get: Callable[["Agent"], T], *, missing: str) -> tuple["Agent", T]:
        """A record by its id, with the agent that holds it."""
        for agent in self.agents(hardwon):
            with suppress(NotFoundError):
                return agent, get(agent)
        raise NotFoundError(missing)

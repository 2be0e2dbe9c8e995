"""Find the app that a command line names: a ready one, or the user's own `module:attribute`.

A ready app is a subpackage `hardwon.apps.NAME`, imported only when it is asked for, with one function:

    def load(settings: AppSettings) -> App

It reads its files there, once, so that a bad one is reported before any work starts.
"""

import importlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from hardwon.api.agent import Agent
from hardwon.evals.cases import read_cases
from hardwon.improve.proposals import Proposer
from hardwon.llm import LanguageModel
from hardwon.llm.awaiting import awaited
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt, Case
from hardwon.records.conversations import Bounds
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.runtime import Context, Runtime
from hardwon.runtime.execution import describe
from hardwon.runtime.runtime import rehearsing

Ready = Literal["assistant", "desk", "solver"]
READY = get_args(Ready)


@dataclass(frozen=True, kw_only=True, slots=True)
class AppSettings:
    """Each app takes what it needs from these."""

    model: str | None = None
    base_url: str | None = None
    schema_tools: bool = False
    articles: Path | None = None
    orders: Path | None = None
    webhook: str | None = None
    notes: tuple[Path, ...] = ()
    weather_url: str | None = None
    bounds: Bounds = field(default_factory=Bounds)

    def language_model(self) -> LanguageModel | None:
        if self.model is None and self.base_url is None:
            return None
        return LanguageModel(self.model or "", base_url=self.base_url, timeout=self.bounds.seconds)


@dataclass(frozen=True, kw_only=True, slots=True)
class App:
    agent_name: str
    """The agent that it uses unless told otherwise."""
    open: Callable[[Agent], Runtime]
    """The runtime that chats, on a live agent."""
    solve: Callable[[str, Briefing], Attempt]
    """For evaluations and trials. Thread-safe, in a fresh throwaway world, and with the briefing that it is given.

    It takes the person's decisions from `briefing.metadata["approvals"]`. `rehearsing(open)` makes one.
    """
    cases: Path | None = None
    """Its built-in cases."""
    notice: str | None = None
    """Told to the operator when a chat starts, such as that it is working without a model."""
    workflow: tuple[str, str] | None = None
    """The name and first text of a workflow that it asks for on every task."""
    proposer: Proposer | None = None
    """What proposes changes to it, in place of reflection."""
    briefing_tokens: int = BRIEFING_TOKENS
    """The budget for the briefings of its cases."""

    def seed(self, agent: Agent) -> None:
        """Give an agent the app's first workflow if it has none, so that there is one to improve."""
        if self.workflow and not self._live_workflow(agent):
            agent.workflows.save(*self.workflow, reason="The app's first workflow.")

    def own_cases(self) -> list[Case]:
        return read_cases(self.cases) if self.cases else []

    def served(self, agent: Agent, cases: Iterable[Case], user: str | None = None) -> list[Case]:
        """The cases ask for the app's own workflow, as its live tasks do. One that names no user is run as `user`."""
        workflow = self._live_workflow(agent)
        return [replace(case, user=case.user or user, workflow=case.workflow or workflow) for case in cases]

    def _live_workflow(self, agent: Agent) -> str | None:
        own = self.workflow[0] if self.workflow else None
        return next((it.name for it in agent.workflows.list() if it.name == own), None)


def load_app(name: str, settings: AppSettings | None = None, *, folder: Path | None = None) -> App:
    """`folder` is searched first for a user's module. It defaults to the working directory."""
    settings, folder = settings or AppSettings(), folder or Path.cwd()
    if name in READY:
        app: App = importlib.import_module(f"hardwon.apps.{name}").load(settings)
    else:
        app = _adapted(name, _imported(name, folder), settings)
    recipe = {"name": name, "folder": str(folder), "settings": _recorded(settings)}
    return replace(app, open=lambda agent: app.open(agent).using(app=recipe))


def reload_app(recipe: Mapping[str, Any], **overrides: Any) -> App:
    """The app that asked for an approval, from `Approval.app`. `overrides` are settings, and None keeps one."""
    stored = dict(recipe["settings"])
    paths = {name: stored[name] and Path(stored[name]) for name in ("articles", "orders")}
    stored |= paths | {"notes": tuple(map(Path, stored["notes"])), "bounds": Bounds(**stored["bounds"])}
    stored |= {name: value for name, value in overrides.items() if value is not None}
    if missing := [name for name in stored.pop("withheld") if stored[name] is None and name != "webhook"]:
        option = missing[0].replace("_", "-")
        raise InputError(f"The app's --{option} may hold a key, so it was not stored. Give it again.")
    return load_app(recipe["name"], AppSettings(**stored), folder=Path(recipe["folder"]))


def _recorded(settings: AppSettings) -> dict[str, Any]:
    """Without anything that may hold a key: a webhook's address often is one."""
    values = {it.name: getattr(settings, it.name) for it in fields(settings)}
    withheld = [name for name, value in values.items() if value and (name == "webhook" or _may_hold_key(value))]
    paths = {name: values[name] and str(Path(values[name]).absolute()) for name in ("articles", "orders")}
    converted = {"notes": [str(Path(it).absolute()) for it in settings.notes], "bounds": asdict(settings.bounds)}
    return values | paths | converted | dict.fromkeys(withheld) | {"withheld": withheld}


def _may_hold_key(value: object) -> bool:
    if not isinstance(value, str) or "://" not in value:
        return False
    address = urlsplit(value)
    return bool(address.query) or "@" in address.netloc


def _imported(name: str, folder: Path) -> Any:
    module, _, attribute = name.partition(":")
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in (*module.split("."), *attribute.split("."))):
        raise InputError(f"There is no app {name!r}. Name one of {', '.join(READY)}, or your own as module:attribute.")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found = importlib.import_module(module)
    except HardwonError:
        raise
    except Exception as error:
        raise InputError(f"Cannot import {module} from {folder} or the Python path ({describe(error)}).") from error
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise InputError(f"The module {module} has no attribute {attribute!r}.")
        found = getattr(found, part)
    return found


def _adapted(name: str, found: Any, settings: AppSettings) -> App:
    if isinstance(found, Runtime):
        changed = dict(asdict(settings.bounds).items() - asdict(Bounds()).items())
        runtime = found.using(bounds=replace(found.bounds, **changed))
        return App(agent_name=found.agent.name, open=lambda agent: runtime.using(agent=agent), solve=runtime.solve)
    if _is_pydantic_agent(found):
        from hardwon.runtime.hosted import host

        def open(agent: Agent) -> Runtime:
            return host(agent, found, model=settings.language_model(), bounds=settings.bounds)

        return App(agent_name="default", open=open, solve=rehearsing(open))
    if not callable(found):
        raise InputError(
            f"{name} is of the type {type(found).__name__}. "
            "Name a solve(task, briefing) function, a Pydantic AI agent or a Runtime."
        )

    def solve(task: str, briefing: Briefing) -> Attempt:
        answer = awaited(found(task, briefing))
        if not isinstance(answer, str | Attempt):
            raise InputError(f"{name} must return the reply as text, or an Attempt, not {type(answer).__name__}.")
        return Attempt(answer) if isinstance(answer, str) else answer

    def policy(context: Context) -> Attempt:
        return solve(context.message, context.briefing)

    return App(agent_name="default", open=lambda agent: Runtime(agent, policy, bounds=settings.bounds), solve=solve)


def _is_pydantic_agent(found: object) -> bool:
    # If the user's module did not load Pydantic AI, this is not one of its agents.
    agents = sys.modules.get("pydantic_ai.agent")
    return agents is not None and isinstance(found, agents.AbstractAgent)

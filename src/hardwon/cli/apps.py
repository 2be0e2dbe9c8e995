"""The options of the commands that run an app."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hardwon.cli.options import BaseUrl, Model
from hardwon.records.conversations import Bounds

if TYPE_CHECKING:
    from hardwon.apps.catalogue import App, AppSettings

AppName = Annotated[
    str,
    typer.Argument(
        metavar="APP",
        help="assistant, desk, solver, or module:attribute naming a solve function, a Pydantic AI agent or a Runtime.",
    ),
]
Webhook = Annotated[
    str | None, typer.Option(envvar="HARDWON_WEBHOOK", help="desk: a URL that is told of approvals and hand-overs.")
]
WeatherUrl = Annotated[
    str | None, typer.Option(envvar="HARDWON_WEATHER_URL", help="assistant: a server with Open-Meteo's API.")
]
_USUAL = Bounds()


@dataclass(frozen=True)
class AppOptions:
    """`with_app` turns each field into an option."""

    model: Model = None
    base_url: BaseUrl = None
    schema_tools: Annotated[
        bool, typer.Option("--schema-tools", help="For a small model with no tool calls: choose through a schema.")
    ] = False
    articles: Annotated[Path | None, typer.Option(help="desk: your help articles, in JSON or Markdown.")] = None
    orders: Annotated[Path | None, typer.Option(help="desk: your orders, in JSON or CSV.")] = None
    webhook: Webhook = None
    notes: Annotated[list[Path] | None, typer.Option(help="assistant: a text file or a folder. Repeatable.")] = None
    weather_url: WeatherUrl = None
    max_steps: Annotated[int, typer.Option(min=1, help="Model calls for one message.")] = _USUAL.steps
    session_steps: Annotated[int | None, typer.Option(min=1, help="Model calls for the whole session.")] = None
    max_tokens: Annotated[int, typer.Option(min=1, help="Tokens for one message.")] = _USUAL.tokens
    reply_tokens: Annotated[int, typer.Option(min=1, help="Tokens written in one model call.")] = _USUAL.reply_tokens
    timeout: Annotated[float, typer.Option(help="Seconds for one model call.")] = _USUAL.seconds

    def settings(self) -> "AppSettings":
        from hardwon.apps.catalogue import AppSettings

        return AppSettings(
            model=self.model,
            base_url=self.base_url,
            schema_tools=self.schema_tools,
            articles=self.articles,
            orders=self.orders,
            webhook=self.webhook,
            notes=tuple(self.notes or ()),
            weather_url=self.weather_url,
            bounds=Bounds(
                steps=self.max_steps,
                session_steps=self.session_steps,
                tokens=self.max_tokens,
                reply_tokens=self.reply_tokens,
                seconds=self.timeout,
            ),
        )

    def load(self, name: str) -> "App":
        from hardwon.apps.catalogue import load_app

        return load_app(name, self.settings())


def with_app(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `AppOptions`, gathered in its parameter `options`. Put it under `with_store`."""
    shared = [it.replace(kind=Parameter.KEYWORD_ONLY) for it in signature(AppOptions).parameters.values()]
    own = [it for it in signature(command).parameters.values() if it.name != "options"]

    @wraps(command)
    def run(*store: Any, **given: Any) -> None:
        command(*store, options=AppOptions(**{it.name: given.pop(it.name) for it in shared}), **given)

    run.__signature__ = signature(command).replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {it.name: it.annotation for it in (*own, *shared)}
    return run

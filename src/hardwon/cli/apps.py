"""The options of the commands that run an app."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli.options import ModelOptions
from hardwon.records.conversations import Bounds

if TYPE_CHECKING:
    from hardwon.apps.catalogue import App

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
class AppOptions(ModelOptions):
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

    @property
    def llm(self) -> ModelOptions:
        """For hardwon's own calls. A server with one model loaded needs no name."""
        return ModelOptions(self.model or (self.base_url and "default"), self.base_url)

    def load(self, name: str) -> "App":
        from hardwon.apps.catalogue import AppSettings, load_app

        settings = AppSettings(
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
        return load_app(name, settings)

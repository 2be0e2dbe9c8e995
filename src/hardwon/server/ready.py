"""The ready apps as a server runs them: chosen by name alone, and on its own model if it has one."""

from dataclasses import dataclass
from typing import Literal

from hardwon.api.agent import Agent
from hardwon.apps.catalogue import App, AppSettings, load_app
from hardwon.llm import LanguageModel

Ready = Literal["assistant", "desk", "solver"]


@dataclass(frozen=True, kw_only=True, slots=True)
class _OnServer(AppSettings):
    served: LanguageModel | None

    def language_model(self) -> LanguageModel | None:
        return self.served


def ready_app(name: Ready, agent: Agent) -> App:
    return load_app(name, _OnServer(served=agent._space.model))

"""The ready apps as a server runs them: chosen by name alone, and on its own model if it has one."""

from hardwon.api.agent import Agent
from hardwon.api.internal.agents import model_of
from hardwon.apps.catalogue import App, AppSettings, Ready, load_app
from hardwon.llm import LanguageModel


def ready_app(name: Ready, agent: Agent) -> App:
    # The model is not a field, since the fields are stored with each approval.
    class OnServer(AppSettings):
        def language_model(self) -> LanguageModel | None:
            return model_of(agent)

    return load_app(name, OnServer())

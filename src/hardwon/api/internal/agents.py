"""The same agent with less power, and the models that it runs on."""

from dataclasses import replace

from hardwon.api.agent import Agent
from hardwon.llm import LanguageModel


def untrusted(agent: Agent) -> Agent:
    """What it teaches to everyone waits for an operator."""
    return Agent(replace(agent._env, trusted=False))


def without_model(agent: Agent) -> Agent:
    return Agent(replace(agent._env, model=None))


def drawn_from(agent: Agent, episode: str) -> Agent:
    """It writes nothing once that episode has been erased."""
    return Agent(agent._env.drawn_from([episode]))


def model_of(agent: Agent) -> LanguageModel | None:
    return agent._env.model


def load_embedder(agent: Agent) -> None:
    agent._env.embed("ready")

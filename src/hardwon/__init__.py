"""LLM agents that stop repeating their mistakes, with the evidence to prove it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hardwon.records.briefing import Briefing, Drafted, Example, Explanation, Suggestion
from hardwon.records.cases import Attempt, CallPattern, Case
from hardwon.records.diagnosis import Diagnosis, Finding
from hardwon.records.episodes import Feedback, Outcome, Step
from hardwon.records.errors import (
    ConflictError,
    DatabaseOnlyError,
    EmbedderChangedError,
    EmbedderError,
    HardwonError,
    InputError,
    LocalModelError,
    MissingExtraError,
    ModelError,
    NotAllowedError,
    NotFoundError,
    StoreError,
)
from hardwon.records.evaluations import Evaluation
from hardwon.records.jobs import Job
from hardwon.records.lessons import Change, Check, Learned, Lesson, Violation
from hardwon.records.memories import Hit, Memory
from hardwon.records.operations import Pruned
from hardwon.records.reports import Report
from hardwon.records.trials import Improvement, Verdict
from hardwon.records.workflows import Workflow

if TYPE_CHECKING:
    from hardwon.api.agent import Agent
    from hardwon.api.asynchronous import AsyncAgent, AsyncEpisode, AsyncHardwon
    from hardwon.api.episodes import Episode
    from hardwon.api.hardwon import Hardwon
    from hardwon.checks import register_check
    from hardwon.embedding.embedder import Embedder
    from hardwon.improve.proposals import Evidence, Proposal
    from hardwon.llm import LanguageModel

__all__ = [
    "Agent",
    "AsyncAgent",
    "AsyncEpisode",
    "AsyncHardwon",
    "Attempt",
    "Briefing",
    "CallPattern",
    "Case",
    "Change",
    "Check",
    "ConflictError",
    "DatabaseOnlyError",
    "Diagnosis",
    "Drafted",
    "Embedder",
    "EmbedderChangedError",
    "EmbedderError",
    "Episode",
    "Evaluation",
    "Evidence",
    "Example",
    "Explanation",
    "Feedback",
    "Finding",
    "Hardwon",
    "HardwonError",
    "Hit",
    "Improvement",
    "InputError",
    "Job",
    "LanguageModel",
    "Learned",
    "Lesson",
    "LocalModelError",
    "Memory",
    "MissingExtraError",
    "ModelError",
    "NotAllowedError",
    "NotFoundError",
    "Outcome",
    "Proposal",
    "Pruned",
    "Report",
    "Step",
    "StoreError",
    "Suggestion",
    "Verdict",
    "Violation",
    "Workflow",
    "register_check",
]

# These bring in numpy and SQLAlchemy, so they load on first use and `hardwon --help` stays quick.
_ON_FIRST_USE = {
    "Agent": "api.agent",
    "AsyncAgent": "api.asynchronous",
    "AsyncEpisode": "api.asynchronous",
    "AsyncHardwon": "api.asynchronous",
    "Embedder": "embedding.embedder",
    "Episode": "api.episodes",
    "Evidence": "improve.proposals",
    "Hardwon": "api.hardwon",
    "LanguageModel": "llm",
    "Proposal": "improve.proposals",
    "register_check": "checks",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'hardwon' has no attribute {name!r}")
        return getattr(import_module(f"hardwon.{_ON_FIRST_USE[name]}"), name)

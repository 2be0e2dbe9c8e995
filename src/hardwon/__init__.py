"""LLM agents that stop repeating their mistakes, with the evidence to prove it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hardwon.api.agent import Agent
    from hardwon.api.asynchronous import AsyncAgent, AsyncEpisode, AsyncHardwon
    from hardwon.api.episodes import Episode
    from hardwon.api.hardwon import Hardwon
    from hardwon.checks.kinds import register_check
    from hardwon.embedding.embedder import Embedder
    from hardwon.improve.proposals import Evidence, Proposal
    from hardwon.llm import LanguageModel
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
    from hardwon.records.recordings import Recording
    from hardwon.records.replays import ChatReplay, TableReplay
    from hardwon.records.reports import Report
    from hardwon.records.trials import Cycle, Improvement, Verdict
    from hardwon.records.workflows import Workflow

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
    "ChatReplay",
    "Check",
    "ConflictError",
    "Cycle",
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
    "Recording",
    "Report",
    "Step",
    "StoreError",
    "Suggestion",
    "TableReplay",
    "Verdict",
    "Violation",
    "Workflow",
    "register_check",
]

# Each loads on first use, since a hook runs before every tool call and needs none of them.
_HOMES = {
    "api.agent": "Agent",
    "api.asynchronous": "AsyncAgent AsyncEpisode AsyncHardwon",
    "api.episodes": "Episode",
    "api.hardwon": "Hardwon",
    "checks.kinds": "register_check",
    "embedding.embedder": "Embedder",
    "improve.proposals": "Evidence Proposal",
    "llm": "LanguageModel",
    "records.briefing": "Briefing Drafted Example Explanation Suggestion",
    "records.cases": "Attempt CallPattern Case",
    "records.diagnosis": "Diagnosis Finding",
    "records.episodes": "Feedback Outcome Step",
    "records.errors": " ".join(name for name in __all__ if name.endswith("Error")),
    "records.evaluations": "Evaluation",
    "records.jobs": "Job",
    "records.lessons": "Change Check Learned Lesson Violation",
    "records.memories": "Hit Memory",
    "records.operations": "Pruned",
    "records.recordings": "Recording",
    "records.replays": "ChatReplay TableReplay",
    "records.reports": "Report",
    "records.trials": "Cycle Improvement Verdict",
    "records.workflows": "Workflow",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"hardwon.{module}"), name)
        raise AttributeError(f"module 'hardwon' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

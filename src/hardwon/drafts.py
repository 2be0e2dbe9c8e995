"""Check a draft against the lessons, and ask for a better one."""

import logging
from collections.abc import Callable, Generator, Sequence
from functools import partial

from hardwon.agent_env import AgentEnv
from hardwon.briefing import wording
from hardwon.briefing.assembly import Request, applicable_lessons
from hardwon.checks.kinds import run_check
from hardwon.checks.repair import mend
from hardwon.embedding.embedder import Vectors
from hardwon.lessons.index import detached
from hardwon.records import inputs
from hardwon.records.answers import is_whole
from hardwon.records.briefing import Drafted
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.lessons import Check, Lesson, Violation

_log = logging.getLogger("hardwon.drafts")


def checked_lessons(env: AgentEnv, episode: EpisodeRecord, vector: Vectors | None) -> list[Lesson]:
    """The lessons that apply to the task now, including any that missed the budget but none that was withheld."""
    vector = env.embed(episode.task) if vector is None else vector
    request = Request(episode.task, episode.user, episode.context, session=episode.session)
    lessons, _, _ = applicable_lessons(env, request, vector, env.state(vector))
    # A lesson on probation that the briefing left out must not reach the reply this way either.
    return [it for it in lessons if it.checks and (it.status == "active" or it.id in episode.served.lessons)]


def violations(lessons: Sequence[Lesson], draft: str) -> list[Violation]:
    inputs.text(draft, "draft", allow_empty=True)
    results = ((lesson, run_check(check, draft)) for lesson, check in binding_checks(lessons))
    return [Violation(detached(lesson), message) for lesson, message in results if message]


def redraft(lessons: Sequence[Lesson], briefing: str, tries: int) -> Generator[str, str, Drafted]:
    """Yield what the writer should read, and be sent each draft. That serves blocking and async writers alike."""
    best = yield from best_draft(partial(violations, lessons), briefing, tries)
    reply, remaining = _repair(lessons, best.reply, list(best.violations))
    still_broken = {violation.lesson.id for violation in remaining}
    repaired = tuple(violation for violation in best.violations if violation.lesson.id not in still_broken)
    return Drafted(reply=reply, violations=tuple(remaining), tries=best.tries, repaired=repaired)


def best_draft(check: Callable[[str], list[Violation]], briefing: str, tries: int) -> Generator[str, str, Drafted]:
    """As `redraft`, without the repairs."""
    attempts: list[tuple[str, list[Violation]]] = []
    note = briefing
    tried = 0
    while tried < inputs.count(tries, "tries", low=1):
        tried += 1
        try:
            draft = yield note
        except Exception as error:
            if not attempts:
                raise
            _log.warning("Asking for another draft failed with %s, so an earlier one stands.", type(error).__name__)
            break
        if attempts and not is_whole(draft):
            break
        attempts.append((draft, broken := check(draft)))
        if not broken:
            break
        note = f"{briefing}\n\n{retry_note(broken)}".strip()
    draft, broken = min(reversed(attempts), key=lambda attempt: len(attempt[1]))
    return Drafted(reply=draft, violations=tuple(broken), tries=tried)


def advance(exchange: Generator[str, str, Drafted], draft: str | Exception | None) -> str | Drafted:
    """The next text for the writer, or the result. A writer's failure is raised only if there is no draft yet."""
    try:
        if isinstance(draft, Exception):
            return exchange.throw(draft)
        return next(exchange) if draft is None else exchange.send(draft)
    except StopIteration as finished:
        drafted: Drafted = finished.value
        return drafted


def retry_note(broken: Sequence[Violation]) -> str:
    lines = [f"- {wording.inline(it.lesson.text)} ({wording.inline(it.message)})" for it in broken]
    return "\n".join(["Your last draft broke these lessons. Write it again, and follow them:", *lines])


def _repair(lessons: Sequence[Lesson], draft: str, broken: list[Violation]) -> tuple[str, list[Violation]]:
    for _, check in binding_checks(lessons) if broken else ():
        mended = mend(check, draft) if run_check(check, draft) else None
        if mended is not None and len(remaining := violations(lessons, mended)) < len(broken):
            draft, broken = mended, remaining
    return draft, broken


def binding_checks(lessons: Sequence[Lesson]) -> list[tuple[Lesson, Check]]:
    """An exception for this context, period or session sets its rule's checks aside."""
    waived = {lesson.exception_to for lesson in lessons if lesson.context or lesson.until or lesson.session}
    return [(lesson, check) for lesson in lessons if lesson.id not in waived for check in lesson.checks]

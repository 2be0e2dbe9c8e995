"""The lists that the dashboard shows, and the records that they name."""

from dataclasses import dataclass, replace

from hardwon.api.internal.scoped import Scoped, reading
from hardwon.evals.statistics import wilson
from hardwon.lessons.holdouts import effect_in
from hardwon.lessons.rereading import doubted
from hardwon.records.effects import Effect
from hardwon.records.evaluations import Interval
from hardwon.records.lessons import Lesson
from hardwon.records.listings import LessonFilter
from hardwon.records.pages import Paging, SearchPage
from hardwon.records.workflows import Workflow
from hardwon.store.queries.listings import episodes, lessons, queues, users
from hardwon.store.tables import approvals, changes, credits, handovers, workflows
from hardwon.store.tables.episodes import get_many as get_episodes
from hardwon.store.tables.lessons import get_many as get_lessons

_PROBATION = 2_500
"""A lesson's first results hold the whole of its probation, which ends by 2,000."""
_RECENT = 200
_READ_AGAIN = 20
_COSTLIER = 50


@dataclass(frozen=True, slots=True)
class Results:
    """Of the live episodes of one version whose result is known."""

    count: int
    mean: float
    interval: Interval


class Listings(Scoped):
    find_episodes = reading(episodes.find)
    episodes_named = reading(get_episodes)
    episodes_around = reading(episodes.around)
    corrected = reading(episodes.corrected)

    _find_lessons = reading(lessons.find)
    lessons_named = reading(get_lessons)
    findings = reading(lessons.findings)
    find_changes = reading(lessons.log)
    touched_by = reading(lessons.touched_by)
    changes_named = reading(changes.get_many)
    workflow_versions = reading(workflows.versions)

    waiting = reading(queues.waiting)
    count_waiting = reading(queues.counts)
    approvals_named = reading(approvals.get_many)
    find_approvals = reading(approvals.find)
    find_handovers = reading(handovers.find)

    find_users = reading(users.find)
    holdings = reading(users.holdings)
    own_memories = reading(users.memories_of)
    own_facts = reading(users.facts_of)
    count_requests = reading(users.requests_of)

    def find_lessons(self, wanted: LessonFilter, paging: Paging) -> SearchPage[Lesson]:
        if wanted.only == "unserved":
            # Each lesson that is examined takes a query.
            paging = replace(paging, examine=max(paging.examine // _COSTLIER, _READ_AGAIN))
        if wanted.only != "doubted":
            return self._find_lessons(wanted, paging)
        found = self._find_lessons(wanted, replace(paging, size=min(paging.size, _READ_AGAIN)))
        return SearchPage(doubted(self._env, self.scope, found.items), found.next, cut_short=found.next is not None)

    def effect(self, lesson: Lesson) -> Effect:
        """As `Lessons.effect`, from a bounded number of results."""
        with self._env.database.read() as connection:
            test = credits.holdout_test(connection, self.scope, lesson.id)
            inferred = lesson.origin == "inferred"
            first = (
                lessons.some_credits(connection, self.scope, lesson.id, _PROBATION, latest=False) if inferred else []
            )
        return effect_in(lesson.id, first, test)

    def recent_results(self, lesson: Lesson) -> list[float]:
        """Of the latest episodes in which it was served."""
        with self._env.database.read() as connection:
            latest = lessons.some_credits(connection, self.scope, lesson.id, _RECENT, latest=True)
        return [it.value for it in latest if it.served]

    def version_results(self, versions: list[Workflow]) -> dict[str, Results]:
        with self._env.database.read() as connection:
            tallies = {it.id: workflows.tally(connection, self.scope, it.name, it.version) for it in versions}
        return {
            id: Results(it.outcomes, it.total / it.outcomes, wilson(min(max(it.total, 0), it.outcomes), it.outcomes))
            for id, it in tallies.items()
            if it.outcomes > 0
        }

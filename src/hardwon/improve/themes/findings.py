"""Turn observations into findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hardwon.embedding.embedder import Vectors, unit
from hardwon.evals.statistics import wilson
from hardwon.improve.themes.associations import associations
from hardwon.improve.themes.clusters import Positions, cluster, forecast
from hardwon.improve.themes.observations import Observation, cited, number_tasks
from hardwon.improve.themes.vocabulary import Vocabulary
from hardwon.records.answers import normal_form
from hardwon.records.themes import Confusion, Excerpt, Findings, Keyword, RiskyStep, Theme

LONGEST_ANSWER = 120
"""A longer reply is prose, and is not counted as an answer that could be confused with another."""
_MAX_LISTED = 10
_EXAMPLES = 3
_EXCERPT = 300


@dataclass(frozen=True, slots=True)
class Group:
    """A theme, by position among the observations."""

    bad: Sequence[int]
    """Those that went badly, most typical first."""
    members: Sequence[int]
    contrasts: Sequence[int]


@dataclass(frozen=True, slots=True)
class Study:
    observations: Sequence[Observation]
    tasks: Positions
    vocabulary: Vocabulary
    features: Vectors
    """Of each task, by its number."""

    def findings(self) -> Findings:
        return Findings(
            count=len(self.observations),
            went_badly=int(self._bad.sum()),
            themes=tuple(map(self._theme, self.groups())),
            confusions=tuple(map(self._confusion, self.confused())),
            steps=self.steps(),
            forecast=forecast(self.features, self._badness),
        )

    def groups(self) -> list[Group]:
        """The themes that go badly at least as often as the rest, those that stand out most first."""
        found, bad, badness = cluster(self.features, self._badness), self._bad, self._badness
        ranked = []
        for theme, similarity in enumerate(found.similarity(self.features).T):
            own = badness[found.themes == theme]
            if np.count_nonzero(own) < 2 or own.mean() < badness.mean():
                continue
            members = found.themes[self.tasks] == theme
            nearest = np.argsort(-similarity[self.tasks], kind="stable")
            group = Group(
                nearest[(members & bad)[nearest]].tolist(),
                np.flatnonzero(members).tolist(),
                self.of_different_tasks(nearest[~bad[nearest]].tolist(), _EXAMPLES),
            )
            ranked.append(((found.strength[theme], len(group.bad)), group))
        return [group for _, group in sorted(ranked, key=lambda pair: pair[0], reverse=True)[:_MAX_LISTED]]

    def confused(self) -> list[list[int]]:
        """The observations behind each recurring confusion, the commonest first."""
        pairs: dict[tuple[str, str], list[int]] = defaultdict(list)
        for position, it in enumerate(self.observations):
            if it.failed and it.reply and it.expected and max(len(it.reply), len(it.expected)) <= LONGEST_ANSWER:
                pairs[normal_form(it.reply), normal_form(it.expected)].append(position)
        recurring = [found for (reply, expected), found in pairs.items() if len(found) > 1 and reply != expected]
        return sorted(recurring, key=len, reverse=True)[:_MAX_LISTED]

    def steps(self) -> tuple[RiskyStep, ...]:
        bad = self._bad
        return tuple(
            RiskyStep(
                tool=it.trait[0],
                event=it.trait[1] if it.present else "not called",
                count=int(it.affected.sum()),
                rate=float(bad[it.affected].mean()),
                others=int((~it.affected).sum()),
                rate_of_others=float(bad[~it.affected].mean()),
                p_value=it.p_value,
                episodes=cited(self.at(np.flatnonzero(it.affected & bad))),
            )
            for it in associations([it.events for it in self.observations], bad, self.tasks)
            if it.present or it.trait[1] == "called"
        )[:_MAX_LISTED]

    def at(self, positions: Iterable[int]) -> list[Observation]:
        return [self.observations[position] for position in positions]

    def of_different_tasks(self, positions: Iterable[int], limit: int) -> list[int]:
        first: dict[int, int] = {}
        for position in positions:
            if len(first) == limit:
                break
            first.setdefault(int(self.tasks[position]), position)
        return list(first.values())

    def count_tasks(self, positions: Sequence[int]) -> int:
        return len(np.unique(self.tasks[positions]))

    @property
    def _bad(self) -> np.typing.NDArray[np.bool_]:
        return np.array([it.went_badly for it in self.observations], np.bool_)

    @property
    def _badness(self) -> np.typing.NDArray[np.float64]:
        return np.asarray(np.bincount(self.tasks, self._bad) / np.bincount(self.tasks), np.float64)

    def _theme(self, group: Group) -> Theme:
        bad, tasks = self.at(group.bad), self.count_tasks(group.members)
        rate = len(group.bad) / len(group.members)
        # One run of each task, or the particulars of a task that was run often would name the theme.
        sides = group.bad, sorted(set(range(len(self.observations))).difference(group.members))
        keywords = self.vocabulary.keywords(*(self.of_different_tasks(side, len(side)) for side in sides))
        return Theme(
            name=name_of(keywords),
            keywords=keywords,
            count=len(group.members),
            tasks=tasks,
            went_badly=len(bad),
            failed=sum(it.failed for it in bad),
            unhappy=sum(it.unhappy for it in bad),
            rate=rate,
            interval=wilson(rate * tasks, tasks),
            episodes=cited(bad),
            examples=tuple(map(_excerpt, self.at(self.of_different_tasks(group.bad, _EXAMPLES)))),
            contrasts=tuple(map(_excerpt, self.at(group.contrasts))),
        )

    def _confusion(self, positions: Sequence[int]) -> Confusion:
        found = self.at(positions)
        return Confusion(
            reply=found[0].reply or "",
            expected=found[0].expected or "",
            count=len(found),
            tasks=self.count_tasks(positions),
            episodes=cited(found),
        )


def study(observations: Sequence[Observation]) -> Study:
    tasks, vocabulary = number_tasks(observations), Vocabulary(observations)
    if not observations:
        return Study(observations, tasks, vocabulary, np.zeros((0, 1), np.float32))
    of_runs = vocabulary.features()
    of_tasks = np.zeros((tasks.max() + 1, of_runs.shape[1]), np.float32)
    for task, features in zip(tasks, of_runs, strict=True):
        of_tasks[task] += features
    return Study(observations, tasks, vocabulary, unit(of_tasks))


def name_of(keywords: Iterable[Keyword]) -> str:
    return ", ".join(dict.fromkeys(keyword.text for keyword in keywords)) or "(no words in common)"


def _excerpt(observation: Observation) -> Excerpt:
    reply = observation.reply
    return Excerpt(episode=observation.id, task=_start(observation.task), reply=reply and _start(reply))


def _start(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"

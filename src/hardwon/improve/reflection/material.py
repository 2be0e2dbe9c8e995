"""Gather what reflection works from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from hardwon.agent_env import AgentEnv
from hardwon.improve.diagnosis import diagnose, latest_runs, run_of
from hardwon.improve.proposals import Proposal, Result
from hardwon.improve.reflection.privacy import PrivacyFilter
from hardwon.improve.report import kept_report, kept_reports
from hardwon.improve.themes import Observation, Study, observe, study
from hardwon.improve.themes.findings import Group
from hardwon.improve.themes.observations import LONGEST, events_of
from hardwon.records.answers import folded
from hardwon.records.diagnosis import Diagnosis
from hardwon.records.lessons import IN_FORCE
from hardwon.records.reports import Report
from hardwon.records.workflows import Workflow
from hardwon.store.queries import surveys
from hardwon.store.tables import lessons, workflows

# The harness's own wording, which is no user's.
_PLAIN_WORDS = "reply contain call called ask person approve approved declined final state missing"
_MOST_DIAGNOSED = 2


@dataclass(frozen=True, slots=True)
class Subject:
    """Something to propose a change for: a theme or, failing that, all that went badly."""

    group: Group
    workflow: Workflow | None
    """The one that most of its failures were served."""
    reported: bool
    """The last kept report showed it too."""


@dataclass(frozen=True, slots=True)
class Material:
    study: Study
    diagnosis: Diagnosis
    subjects: Sequence[Subject]
    privacy: PrivacyFilter
    workflows: Mapping[str, Workflow]
    avoided: Sequence[Proposal]
    """What the last report found harmful, and then what was rejected, newest first."""
    known: frozenset[str]
    """The lessons in force, folded."""

    def workflow_of(self, positions: Sequence[int]) -> Workflow | None:
        return _usual_workflow(self.study.at(positions), self.workflows)


def gather(
    env: AgentEnv,
    results: Sequence[Result],
    rejected: Sequence[Proposal],
    is_hidden: Callable[[str], bool] | None = None,
) -> Material:
    tried = [run_of(it.task, it.steps, went_badly=it.score < 1, user=it.case.user) for it in results]
    diagnosis = diagnose([*tried, *latest_runs(env, skip=is_hidden)])
    examined = study([*_of_results(env, results), *_with_complaints(env, observe(env, skip=is_hidden), diagnosis)])
    # The report covers hidden tasks and users' own lessons too, so only ids are taken from it, and no words.
    report = _last_report(env)
    with env.database.read() as connection:
        live = {it.name: it for it in workflows.versions(connection, env.scope()) if it.status == "live"}
        in_force = [it.text for it in lessons.with_status(connection, env.scope(), IN_FORCE)]
        hurting = [it.effect.lesson for it in (report.lessons if report else ()) if it.effect.finding == "hurts"]
        harmful = [Proposal(it.text) for it in lessons.get_many(connection, env.scope(), hurting)]
    reported = {id for theme in (report.weak_areas.themes if report else ()) for id in theme.episodes}
    subjects = [
        Subject(group, _usual_workflow(bad, live), any(it.id in reported for it in bad))
        for group in (*_diagnosed(examined, diagnosis), *_groups(examined))
        for bad in [examined.at(group.bad)]
    ]
    tools = {tool for it in examined.observations for tool, _ in it.events}
    operators_texts = [_PLAIN_WORDS, *in_force, *(it.text for it in live.values()), *tools]
    return Material(
        study=examined,
        diagnosis=diagnosis,
        subjects=sorted(subjects, key=lambda it: not it.reported),
        privacy=PrivacyFilter(examined.observations, operators_texts),
        workflows=live,
        avoided=list({it.text: it for it in (*harmful, *rejected)}.values()),
        known=frozenset(map(folded, in_force)),
    )


def observation_of(result: Result) -> Observation:
    return Observation(
        task=result.task[:LONGEST],
        failed=result.score < 1,
        user=result.case.user,
        reply=result.reply and result.reply[:LONGEST],
        expected=result.expected and result.expected[:LONGEST],
        events=events_of(result.steps),
        workflow=result.workflow,
        case=result.case,
        complaints=tuple(failure[:LONGEST] for failure in result.failures),
    )


def _diagnosed(examined: Study, diagnosis: Diagnosis) -> list[Group]:
    """The failures behind the worst findings that recur."""
    positions = {it.id: position for position, it in enumerate(examined.observations) if it.went_badly}
    behind = (
        [positions[it.episode] for it in found.examples if it.episode in positions] for found in diagnosis.findings
    )
    return [Group(bad, bad, ()) for bad in behind if len(bad) > 1 and examined.count_tasks(bad) > 1][:_MOST_DIAGNOSED]


def _groups(examined: Study) -> list[Group]:
    """The themes, and after them whatever went badly outside any."""
    groups, everything = examined.groups(), range(len(examined.observations))
    themed = {position for group in groups for position in group.bad}
    rest = [
        position for position in everything if examined.observations[position].went_badly and position not in themed
    ]
    if not rest or (groups and examined.count_tasks(rest) < 2):
        return groups
    well = [position for position in everything if not examined.observations[position].went_badly]
    return [*groups, Group(rest, [*rest, *well], examined.of_different_tasks(well, 1))]


def _of_results(env: AgentEnv, results: Sequence[Result]) -> list[Observation]:
    observed = list(map(observation_of, results))
    if env.encoder is None or not results:
        return observed
    vectors = env.encoder.encode([result.task for result in results])
    # This refuses an embedder other than the one that made the episodes' vectors.
    env.state(vectors[0])
    return [replace(it, vector=vector) for it, vector in zip(observed, vectors, strict=True)]


def _with_complaints(env: AgentEnv, observed: Sequence[Observation], diagnosis: Diagnosis) -> list[Observation]:
    """What the user said against each, and what was found in it."""
    with env.database.read() as connection:
        said = surveys.messages_on(connection, env.scope(), [it.id for it in observed if it.id and it.went_badly])
    complaints: dict[str | None, list[str]] = defaultdict(list, {id: [text[:LONGEST]] for id, text in said.items()})
    for finding in diagnosis.findings:
        for example in finding.examples:
            complaints[example.episode].append(finding.title)
    return [replace(it, complaints=tuple(complaints[it.id])) if it.went_badly else it for it in observed]


def _last_report(env: AgentEnv) -> Report | None:
    return next((kept_report(env, entry.id) for entry in kept_reports(env)), None)


def _usual_workflow(observations: Sequence[Observation], live: Mapping[str, Workflow]) -> Workflow | None:
    name, count = Counter(it.workflow for it in observations).most_common(1)[0]
    return live.get(name) if name and 2 * count > len(observations) else None

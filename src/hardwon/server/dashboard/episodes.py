"""The list of episodes, one episode with the reasons for its reply, and what a person can do about it."""

import secrets
from dataclasses import replace
from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.api.internal.cases import as_line, bare_case
from hardwon.records.cases import CallPattern
from hardwon.records.episodes import BROKE, TURNS, EpisodeRecord, stopped_by, turns_in
from hardwon.records.errors import InputError
from hardwon.records.inputs import names
from hardwon.records.listings import EpisodeFilter, Result
from hardwon.records.pages import Page, Paging
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsAgent, AsReader, Visit

router = APIRouter()
_TEXTS = ("q", "workflow", "lesson", "taught", "whose")
_COLUMNS = ("time (UTC)", "user", "task", "reply", "right answer", "succeeded", "satisfaction", "cost", "seconds")
_MOST_IDS = 200
_EACH_SIDE = 3


def _filter(visit: Visit) -> EpisodeFilter:
    given: dict[str, Any] = {name: visit.asked(name) for name in _TEXTS}
    given |= {name: visit.asked(name) is not None for name in ("corrected", "rated", "handed_over")}
    given["whose"] = given["whose"] and visit.user_meant(given["whose"])
    return EpisodeFilter(
        since=lists.moment(visit.asked("since")),
        until=lists.moment(visit.asked("until"), end_of_day=True),
        outcome=lists.choice(visit, "outcome", get_args(Result)),
        version=lists.whole_number(visit.asked("version"), "version"),
        id=names(visit.request.query_params.getlist("id"), "id", limit=_MOST_IDS),
        **given,
    )


def _marked(visit: Visit, episode: EpisodeRecord) -> int | None:
    """The step that the address points to, counting from 1."""
    number = lists.whole_number(visit.asked("step"), "step")
    return number if number and number <= len(episode.steps) else None


@router.get("/episodes")
def list_episodes(visit: AsReader) -> Response:
    wanted = _filter(visit)
    found = visit.listings.find_episodes(wanted, lists.paging(visit))
    corrected = visit.listings.corrected([it.id for it in found.items])
    named = visit.listings.lessons_named(filter(None, (wanted.lesson, wanted.taught)))
    texts, filtered = {it.id: it.text for it in named}, wanted != EpisodeFilter()
    return page(visit, "episodes.html", found=found, corrected=corrected, wanted=wanted, filtered=filtered, texts=texts)


@router.get("/episodes.csv")
def export_episodes(visit: AsReader) -> Response:
    wanted = _filter(visit)

    def read(paging: Paging) -> Page[EpisodeRecord]:
        return visit.listings.find_episodes(wanted, paging)

    def row(it: EpisodeRecord) -> tuple[object, ...]:
        expected, stars = (it.outcome.expected, it.outcome.metadata.get("satisfaction")) if it.outcome else (None, None)
        told = (it.at, it.user, it.task, it.reply, expected, it.success, stars, it.cost, it.seconds)
        return (*told, it.workflow, it.workflow_version, it.ref, it.id)

    return lists.csv_file(
        "episodes.csv", (*_COLUMNS, "workflow", "version", "ref", "id"), read, lambda some: map(row, some)
    )


@router.get("/episodes/{id}")
def show_episode(visit: AsReader, id: str) -> Response:
    episode = visit.agent.episodes.get(id, **visit.view)
    why, record, feedback = episode.why(), episode.record, episode.feedback_given()
    rules = [rule for given in feedback for rule in given.rules]
    mentioned = [rule.lesson for rule in rules if rule.lesson] + [it.id for it in why.left_out if it.part == "lesson"]
    # A caller may have put anything under this key.
    claimed = record.metadata.get(BROKE)
    broken = [it for it in claimed if isinstance(it, str)] if isinstance(claimed, list) else []
    others = visit.listings.episodes_around(record, _EACH_SIDE)
    named = visit.listings.lessons_named(
        [*mentioned, *broken, *(id for it in record.steps for id in stopped_by(it.error))]
    )
    made = visit.listings.changes_named([rule.change for rule in rules if rule.change])
    calls = visit.listings.find_approvals(episode=id)
    passed_on = visit.listings.find_handovers(episode=id) if visit.access.sees_all_users else []
    return page(
        visit,
        "episode.html",
        episode=record,
        marked=_marked(visit, record),
        turns=[it for it in turns_in(record.metadata, TURNS) if it.steps >= 0],
        why=why,
        broken=broken,
        briefing=episode.briefing,
        feedback=feedback,
        earlier=[it for it in others if it.id < id],
        later=[it for it in others if it.id > id],
        lessons={it.id: it for it in named},
        changes={it.id: it for it in made},
        approvals=calls,
        handovers=passed_on,
        once=secrets.token_hex(8),
    )


def typed_correction(visit: Visit, episode: EpisodeRecord) -> tuple[str | None, str | None]:
    """The message, and the reply if it was changed."""
    edited, reply = visit.typed("edited").strip(), (episode.reply or "").replace("\r\n", "\n").strip()
    return visit.typed("message").strip() or None, edited if edited and edited != reply else None


@router.post("/episodes/{id}/feedback")
def correct(visit: AsAgent, id: str) -> Response:
    episode = visit.agent.episodes.get(id, **visit.view)

    def act() -> Response:
        message, edited = typed_correction(visit, episode.record)
        rating: Any = visit.typed("rating") or None
        if not (message or edited or rating):
            raise InputError("Say what should be different, or change the reply.")
        key = visit.typed("once") or None
        episode.feedback(message, edited=edited, rating=rating, key=key, is_correction=rating != "up")
        return done(visit.request, visit.url(f"/episodes/{id}") + "#feedback")

    return attempt(visit, act, lambda: show_episode(visit, id))


@router.post("/episodes/{id}/answer")
def give_right_answer(visit: AsAgent, id: str) -> Response:
    episode = visit.agent.episodes.get(id, **visit.view)

    def act() -> Response:
        if not (expected := visit.typed("expected").strip()):
            raise InputError("Type the right answer.")
        earlier = episode.result
        # What is typed here may be personal, so it is not shared with other users even if the last answer was.
        visit.unchanged().episodes.get(id, **visit.view).outcome(
            expected=expected, metadata=earlier.metadata if earlier else None
        )
        return done(
            visit.request, visit.url(f"/episodes/{id}"), "The right answer is recorded, and counts from the next task."
        )

    return attempt(visit, act, lambda: show_episode(visit, id))


@router.post("/episodes/{id}/case")
def download_case(visit: AsReader, id: str) -> Response:
    episode = visit.agent.episodes.get(id, **visit.view).record

    def lines(field: str) -> list[str]:
        return [line.strip() for line in visit.typed(field).splitlines() if line.strip()]

    def act() -> Response:
        marked = _marked(visit, episode)
        failed = [episode.steps[marked - 1]] if marked and visit.typed("not_again") else []
        case = replace(
            bare_case(visit.agent, episode, marked),
            expected=visit.typed("exactly").strip() or None,
            workflow=episode.workflow,
            metadata={key: value for key, value in episode.metadata.items() if not key.startswith("hardwon.")},
            contains=lines("says"),
            lacks=lines("lacks"),
            calls=[CallPattern(tool) for tool in lines("calls")],
            never_calls=[CallPattern(it.tool, it.arguments) for it in failed],
            protected=bool(visit.typed("protected")),
        )
        if not case.has_expectations:
            raise InputError("A case that expects nothing could never fail. Fill in at least one field.")
        return Response(as_line(case), 200, lists.attachment("case.jsonl"), "application/x-ndjson")

    return attempt(visit, act, lambda: show_episode(visit, id))

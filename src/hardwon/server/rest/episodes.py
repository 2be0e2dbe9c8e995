"""Routes for the loop: begin an episode, check a draft, and say how it went."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from pydantic import StrictBool

from hardwon.api.episodes import Episode
from hardwon.records.briefing import Briefing, Drafted, Explanation
from hardwon.records.episodes import Begun, EpisodeRecord, Feedback, Share
from hardwon.records.lessons import Learned, Violation
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.server.rest.shared import PREFIX, After, AllUsers, AsAgent, AsReader, Body, Limit, Page, page_of

router = APIRouter(prefix=PREFIX, tags=["episodes"])


class Task(Body):
    task: str
    context: str | None = None
    metadata: dict[str, Any] | None = None
    workflow: str | None = None
    max_tokens: int = BRIEFING_TOKENS


class NewEpisode(Task):
    session: str | None = None
    ref: str | None = None
    at: datetime | None = None


class Draft(Body):
    draft: str


class NewStep(Body):
    tool: str
    arguments: dict[str, Any] | None = None
    result: Any = None
    error: str | None = None
    approved: StrictBool | None = None
    seconds: float | None = None


class Reply(Body):
    reply: str | None
    ending: str = "replied"
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class NewOutcome(Body):
    success: StrictBool | None = None
    score: float | None = None
    expected: str | None = None
    metadata: dict[str, Any] | None = None
    share: Share | None = None


class NewFeedback(Body):
    message: str | None = None
    rating: StrictBool | float | Literal["up", "down"] | None = None
    edited: str | None = None
    key: str | None = None


def _to_read(caller: AsReader, id: str, all_users: AllUsers = False) -> Episode:
    return caller.agent.episodes.get(id, **caller.view(all_users))


def _to_write(caller: AsAgent, id: str, all_users: AllUsers = False) -> Episode:
    return caller.agent.episodes.get(id, **caller.view(all_users))


ToRead = Annotated[Episode, Depends(_to_read)]
ToWrite = Annotated[Episode, Depends(_to_write)]


@router.post("/briefings")
def brief(caller: AsReader, body: Task) -> Briefing:
    """Preview a briefing, recording nothing."""
    return caller.agent.brief(user=caller.user, **body.given())


@router.post("/episodes")
def begin(caller: AsAgent, body: NewEpisode) -> Begun:
    episode = caller.agent.begin(user=caller.user, **body.given())
    return Begun(episode._record, episode.briefing)


@router.get("/episodes", response_model=Page[EpisodeRecord])
def list_episodes(
    caller: AsReader,
    ref: str | None = None,
    session: str | None = None,
    newest_first: bool = False,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> dict[str, Any]:
    view = caller.view(all_users)
    found = caller.agent.episodes.list(ref=ref, session=session, newest_first=newest_first, after=after, **view)
    return page_of((episode._record for episode in found), limit)


@router.get("/episodes/{id}")
def get_episode(episode: ToRead) -> EpisodeRecord:
    return episode._record


@router.get("/episodes/{id}/briefing")
def get_briefing(episode: ToRead) -> Briefing:
    return episode.briefing


@router.get("/episodes/{id}/why")
def why(episode: ToRead) -> Explanation:
    return episode.why()


@router.post("/episodes/{id}/check")
def check(episode: ToRead, body: Draft) -> list[Violation]:
    return episode.check(body.draft)


@router.post("/episodes/{id}/draft")
def finish_with_draft(episode: ToWrite, body: Draft) -> Drafted:
    """Repair a last draft where that is safe, finish with it, and report what it still breaks."""
    return episode.draft(lambda briefing: body.draft, tries=1)


@router.post("/episodes/{id}/steps")
def add_step(episode: ToWrite, body: NewStep) -> EpisodeRecord:
    episode.step(**body.given())
    return episode._record


@router.post("/episodes/{id}/finish")
def finish(episode: ToWrite, body: Reply) -> EpisodeRecord:
    episode.finish(**body.given())
    return episode._record


@router.post("/episodes/{id}/outcome")
def set_outcome(episode: ToWrite, body: NewOutcome) -> EpisodeRecord:
    episode.outcome(**body.given())
    return episode._record


@router.post("/episodes/{id}/feedback")
def give_feedback(episode: ToWrite, body: NewFeedback) -> Learned:
    """Without an operator's key, a lesson from an episode with no user waits for an operator."""
    return episode.feedback(**body.given())


@router.get("/episodes/{id}/feedback")
def list_feedback(episode: ToRead) -> list[Feedback]:
    return episode.feedback_given()

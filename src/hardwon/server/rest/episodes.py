"""Routes for the loop: begin an episode, check a draft, and say how it went."""

from typing import Any, Literal

from hardwon.api.episodes import Episode
from hardwon.records.briefing import Briefing, Drafted, Explanation
from hardwon.records.episodes import Begun, EpisodeRecord, Feedback, Share
from hardwon.records.lessons import Learned, Violation
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.records.pages import Page
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AllUsers, AsAgent, AsReader, Body, Caller, Limit, Moment, first_page

router = routes("episodes")


class Task(Body):
    task: str
    context: str | None = None
    metadata: dict[str, Any] | None = None
    workflow: str | None = None
    max_tokens: int = BRIEFING_TOKENS
    session: str | None = None


class NewEpisode(Task):
    ref: str | None = None
    at: Moment | None = None


class Draft(Body):
    draft: str


class ToolCall(Body):
    tool: str
    arguments: dict[str, Any] | None = None


class NewStep(ToolCall):
    result: Any = None
    error: str | None = None
    approved: bool | None = None
    seconds: float | None = None


class Reply(Body):
    reply: str | None
    ending: str = "replied"
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None


class NewOutcome(Body):
    success: bool | None = None
    score: float | None = None
    expected: str | None = None
    metadata: dict[str, Any] | None = None
    share: Share | None = None


class NewFeedback(Body):
    message: str | None = None
    rating: bool | float | Literal["up", "down"] | None = None
    edited: str | None = None
    key: str | None = None
    is_correction: bool = False


class NewMessage(Body):
    message: str | list[dict[str, Any]]
    session: str | None = None
    at: Moment | None = None
    key: str | None = None


def _episode(caller: Caller, id: str, all_users: bool) -> Episode:
    return caller.agent.episodes.get(id, **caller.view(all_users))


@router.post("/briefings")
def brief(caller: AsReader, body: Task) -> Briefing:
    """Preview a briefing, recording nothing."""
    return caller.agent.brief(user=caller.user, **body.given())


@router.post("/messages")
def observe(caller: AsAgent, body: NewMessage) -> Learned:
    """Learn the rules and facts in what a person said: one message, or a list of chat messages."""
    return caller.agent.observe(user=caller.user, **body.given())


@router.post("/episodes")
def begin(caller: AsAgent, body: NewEpisode) -> Begun:
    episode = caller.agent.begin(user=caller.user, **body.given())
    return Begun(episode.record, episode.briefing)


@router.get("/episodes")
def list_episodes(
    caller: AsReader,
    ref: str | None = None,
    session: str | None = None,
    newest_first: bool = False,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[EpisodeRecord]:
    view = caller.view(all_users)
    found = caller.agent.episodes.list(ref=ref, session=session, newest_first=newest_first, after=after, **view)
    return first_page((episode.record for episode in found), limit)


@router.get("/episodes/{id}")
def get_episode(caller: AsReader, id: str, all_users: AllUsers = False) -> EpisodeRecord:
    return _episode(caller, id, all_users).record


@router.get("/episodes/{id}/briefing")
def get_briefing(caller: AsReader, id: str, all_users: AllUsers = False) -> Briefing:
    return _episode(caller, id, all_users).briefing


@router.get("/episodes/{id}/why")
def why(caller: AsReader, id: str, all_users: AllUsers = False) -> Explanation:
    return _episode(caller, id, all_users).why()


@router.post("/episodes/{id}/check")
def check(caller: AsReader, id: str, body: Draft, all_users: AllUsers = False) -> list[Violation]:
    return _episode(caller, id, all_users).check(body.draft)


@router.post("/episodes/{id}/check-call")
def check_call(caller: AsReader, id: str, body: ToolCall, all_users: AllUsers = False) -> list[Violation]:
    return _episode(caller, id, all_users).check_call(body.tool, body.arguments)


@router.post("/episodes/{id}/draft")
def finish_with_draft(caller: AsAgent, id: str, body: Draft, all_users: AllUsers = False) -> Drafted:
    """Repair a last draft where that is safe, finish with it, and report what it still breaks."""
    return _episode(caller, id, all_users).draft(lambda briefing: body.draft, tries=1)


@router.post("/episodes/{id}/steps")
def add_step(caller: AsAgent, id: str, body: NewStep, all_users: AllUsers = False) -> EpisodeRecord:
    episode = _episode(caller, id, all_users)
    episode.step(**body.given())
    return episode.record


@router.post("/episodes/{id}/finish")
def finish(caller: AsAgent, id: str, body: Reply, all_users: AllUsers = False) -> EpisodeRecord:
    episode = _episode(caller, id, all_users)
    episode.finish(**body.given())
    return episode.record


@router.post("/episodes/{id}/outcome")
def set_outcome(caller: AsAgent, id: str, body: NewOutcome, all_users: AllUsers = False) -> EpisodeRecord:
    episode = _episode(caller, id, all_users)
    # One user's own key must not choose what everyone is told.
    episode.outcome(**body.given(share=None if caller.access.key.user else body.share))
    return episode.record


@router.post("/episodes/{id}/feedback")
def give_feedback(caller: AsAgent, id: str, body: NewFeedback, all_users: AllUsers = False) -> Learned:
    """Without an operator's key, a lesson from an episode with no user waits for an operator."""
    return _episode(caller, id, all_users).feedback(**body.given())


@router.get("/episodes/{id}/feedback")
def list_feedback(caller: AsReader, id: str, all_users: AllUsers = False) -> list[Feedback]:
    return _episode(caller, id, all_users).feedback_given()

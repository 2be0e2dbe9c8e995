"""Chat with a ready agent. The conversation is read from its episodes, so any server can carry it on."""

import secrets
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from fastapi import APIRouter, Response

from hardwon.api.agent import Agent
from hardwon.api.internal.agents import model_of
from hardwon.apps.catalogue import READY, Ready
from hardwon.records import inputs
from hardwon.records.approvals import Approval
from hardwon.records.conversations import Reply
from hardwon.records.desk import Handover
from hardwon.records.errors import InputError, SandboxError
from hardwon.records.lessons import Lesson
from hardwon.runtime import Approvals
from hardwon.server.dashboard.notices import quote
from hardwon.server.dashboard.rendering import Mistake, attempt, done, page
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.server.http.limits import long_job
from hardwon.server.ready import ready_app

router = APIRouter()
_SHOWN = 30
_SESSION = "playground-"


@dataclass(frozen=True, slots=True)
class _Chat:
    """In the address once the first message has been sent."""

    app: Ready
    session: str | None
    speaker: str | None


def finish(agent: Agent, decided: Approval) -> Reply | None:
    """Carry on a message of the playground's. None for any other: it has a program, a shop and a model of its own."""
    name: Any = (decided.app or {}).get("name")
    if not decided.session.startswith(_SESSION) or name not in READY:
        return None
    return ready_app(name, agent).open(agent).resume(decided.episode, user=decided.user)


def chat_of(item: Approval | Handover) -> str | None:
    """Its episode, if that is part of a chat in the playground."""
    return item.episode if item.session.startswith(_SESSION) else None


@router.get("/playground")
def chat(visit: AsReader, app: Ready = "desk", session: str | None = None, speaker: str | None = None) -> Response:
    if id := visit.asked("episode"):
        episode = visit.agent.episodes.get(id, **visit.view)
        apps: list[Any] = [(it.app or {}).get("name") for it in visit.listings.find_approvals(episode=id)]
        app, session, speaker = next((it for it in apps if it in READY), "desk"), episode.session, episode.user
    return _page(visit, _Chat(app, session, speaker))


@router.post("/playground")
def send(visit: AsOverseer, app: Ready = "desk", session: str | None = None, speaker: str | None = None) -> Response:
    def act() -> Response:
        agent, user = visit.agent, speaker
        inputs.text(visit.typed("message"), "The message")
        if session is not None and not (session.startswith(_SESSION) and speaker):
            raise InputError("That conversation was not begun in the playground. Start a new chat.")
        if session is None:
            # With no user, a correction would become a lesson for everyone.
            if not (user := visit.named("speaker")):
                raise InputError("Say who you are chatting as. What you teach is kept for that user alone.")
            if visit.access.key.agent is None and not visit.typed("here"):
                agent = visit.access.agent(f"playground-{app}", "operator")
        name = session or f"{_SESSION}{secrets.token_hex(6)}"
        with long_job():
            try:
                runtime = ready_app(app, agent).open(agent)
            except SandboxError as error:
                raise InputError(str(error)) from error
            reply = runtime.send(visit.typed("message"), user=user, session=name)
        if reply.failed:
            # Shown at once, since the error may quote the message and so must stay out of a cookie.
            there = visit.request.state.visit = replace(visit, agent=agent)
            visit.request.state.mistake = Mistake(visit.request.scope["path"], _failure(reply))
            return _page(there, _Chat(app, name, user))
        url = visit.url("/playground", agent=agent.name, user=None, app=app, session=name, speaker=user)
        return done(visit.request, url, _notice(reply))

    return attempt(visit, act, lambda: _page(visit, _Chat(app, session, speaker)))


@router.post("/playground/resume")
def resume(visit: AsOverseer, app: Ready, session: str, speaker: str, episode: str) -> Response:
    paused = Approvals(visit.agent).list(user=speaker, status="paused")
    if decided := next((it for it in paused if it.episode == episode), None):
        with long_job():
            finish(visit.agent, decided)
    return done(visit.request, visit.url("/playground", app=app, session=session, speaker=speaker))


def _page(visit: Visit, chat: _Chat) -> Response:
    agent, episodes, undecided = visit.agent, [], set()
    if chat.session is not None and visit.access.sees_all_users:
        found = agent.episodes.list(user=chat.speaker, session=chat.session, newest_first=True)
        episodes = list(islice(found, _SHOWN))[::-1]
        undecided = {it.episode for it in Approvals(agent).list(user=chat.speaker)}
    return page(
        visit,
        "playground_talk.html" if "hx-request" in visit.request.headers else "playground.html",
        chat=chat,
        episodes=episodes,
        undecided=undecided,
        has_model=model_of(agent) is not None,
    )


def _failure(reply: Reply) -> str:
    what = {"timeout": "The model took too long.", "model_error": "The model failed."}.get(reply.ending, "It crashed.")
    return f"{what} {reply.error or ''} Your message is below, to send again."


def _notice(reply: Reply) -> str:
    results = reply.learned.results if reply.learned else ()
    taught = [it.lesson for it in results if it.lesson and it.change and it.action != "retired"]
    return " ".join(f"{_how_learned(it)}: {quote(it.id)}" for it in taught)


def _how_learned(lesson: Lesson) -> str:
    if lesson.status == "pending":
        return "Waits for an operator"
    return "Learned for this chat only" if lesson.session else "Learned"

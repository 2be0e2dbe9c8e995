"""Find a user; see, export and erase what is held about them."""

from dataclasses import astuple

from fastapi import APIRouter, Response

from hardwon.api.internal.held_memories import HeldMemories
from hardwon.api.internal.listings import Listings
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.listings import EpisodeFilter, Holdings, LessonFilter
from hardwon.records.pages import Page, Paging
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.formats import counted
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsAgent, AsOperator, AsOverseer, AsReader, Visit, tidy_name
from hardwon.server.http import browsers
from hardwon.server.http.exports import exported

router = APIRouter()
_SHOWN = 10
_KNOWN = 30


def _read(visit: Visit, paging: Paging, *, exact: bool = False) -> Page[Holdings]:
    return visit.listings.find_users(tidy_name(visit.asked("q")) or "", paging, exact=exact)


def _named(visit: Visit, name: str) -> str:
    return inputs.name(visit.access.user(name), "The user")


@router.get("/users")
def list_users(visit: AsReader) -> Response:
    """Only an operator of every user is told who they are. Other keys must know the name."""
    if visit.access.key.user is not None:
        return show_user(visit, visit.access.key.user)
    found = _read(visit, Paging(visit.asked("after"), 20)) if visit.access.sees_all_users else None
    return page(visit, "users.html", found=found)


@router.get("/users.csv")
def export_users(visit: AsOverseer) -> Response:
    columns = ("user", "episodes", "lessons", "memories", "last episode (UTC)")
    return lists.csv_file(
        "users.csv", columns, lambda paging: _read(visit, paging, exact=True), lambda some: map(astuple, some)
    )


@router.get("/users/one")
def show_user(visit: AsReader, name: str) -> Response:
    name = _named(visit, visit.user_meant(inputs.name(name, "The user")))
    theirs, few = Listings(visit.agent, name), Paging(size=_SHOWN)
    held = {agent: Listings(visit.access.agent(agent, "read")).holdings(name) for agent in visit.agents}
    asked, handed_over = theirs.count_requests()
    found = {
        "episodes": theirs.find_episodes(EpisodeFilter(whose=name), few),
        "lessons": theirs.find_lessons(LessonFilter(whose=name), Paging(size=_KNOWN)),
        "unconfirmed": theirs.find_lessons(LessonFilter(whose=name, only="unconfirmed"), few),
        "facts": theirs.own_memories(Paging(visit.asked("facts_after"), _KNOWN), facts=True),
        "memories": theirs.own_memories(Paging(visit.asked("after"), _SHOWN), facts=False),
        # Over REST only an export holds these.
        "noted": theirs.own_facts(_SHOWN) if visit.access.has("operator") else [],
    }
    held = {agent: it for agent, it in held.items() if it.total}
    handed_over *= visit.access.sees_all_users
    return page(visit, "user.html", name=name, held=held, approvals=asked, handovers=handed_over, **found)


@router.post("/memories/{id}/correct")
def correct(visit: AsAgent, id: str, name: str) -> Response:
    def act() -> Response:
        if not (text := visit.typed("text").strip()):
            raise InputError("Type what is true, or choose Forget.")
        _held(visit, name).correct(id, text)
        return done(visit.request, visit.url("/users/one", name=name), "Corrected.")

    return attempt(visit, act, lambda: show_user(visit, name))


@router.post("/memories/{id}/forget")
def forget(visit: AsAgent, id: str, name: str) -> Response:
    def act() -> Response:
        held = _held(visit, name)
        change = held.forget(id, by="operator" if visit.access.has("operator") else "user")
        notice = "Forgotten. The agent is no longer given it." if change else "The memory is deleted."
        return done(visit.request, visit.url("/users/one", name=name), notice, undo=change.id if change else None)

    return attempt(visit, act, lambda: show_user(visit, name))


@router.get("/users/export")
def export_user(visit: AsOperator, name: str) -> Response:
    """From every agent that the key reaches."""
    user = _named(visit, name)
    response = exported(visit.access, agent=visit.access.key.agent, user=user)
    response.headers.update(lists.attachment(f"user-{user}.jsonl"))
    return response


@router.post("/users/erase")
def erase(visit: AsAgent, name: str) -> Response:
    access, user = visit.access, _named(visit, name)
    access.require_may_erase()

    def act() -> Response:
        if visit.typed("confirm").split() != user.split():
            raise InputError("That is not this user’s name, so nothing was erased.")
        counts = access.hardwon.erase(user=user)
        gone = f"{counted(counts['episodes'], 'episode')}, {counted(counts['lessons'], 'lesson')}"
        notice = f"Erased: {gone}, {counted(counts['memories'], 'memory', 'memories')} and all that went with them."
        if counts["sent_for_review"]:
            notice += " Shared lessons or workflows that were drawn from them now wait in the inbox."
        # Their own key has gone with them.
        return done(visit.request, browsers.SIGN_IN if access.key.user else visit.url("/users", user=None), notice)

    return attempt(visit, act, lambda: show_user(visit, name))


def _held(visit: Visit, name: str) -> HeldMemories:
    user = _named(visit, name)
    return HeldMemories(visit.unchanged(user), user)

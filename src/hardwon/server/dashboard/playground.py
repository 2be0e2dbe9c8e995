"""The Playground: chat with a ready agent, try a task, or upload history."""

from fastapi import APIRouter, Response

from hardwon.server.dashboard import playground_chat, playground_replay
from hardwon.server.dashboard.rendering import attempt, page
from hardwon.server.dashboard.visits import AsReader

router = APIRouter()
router.include_router(playground_chat.router)
router.include_router(playground_replay.router)


@router.get("/playground/task")
def task_form(visit: AsReader) -> Response:
    return page(visit, "playground_task.html", briefing=None)


@router.post("/playground/task")
def try_task(visit: AsReader) -> Response:
    """Posted, so that the task stays out of addresses. Nothing is recorded."""

    def act() -> Response:
        user = visit.access.user(visit.named("whose"))
        briefing = visit.agent.brief(visit.typed("task"), user=user, context=visit.named("context"))
        return page(visit, "playground_task.html", briefing=briefing)

    return attempt(visit, act, lambda: task_form(visit))

"""The Playground page."""

from fastapi import APIRouter, Response

from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsReader

router = APIRouter()


@router.get("/playground")
def playground(visit: AsReader) -> Response:
    return page(visit, "playground.html")

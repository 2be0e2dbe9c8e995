"""The Overview page."""

from fastapi import APIRouter, Response

from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsReader

router = APIRouter()


@router.get("")
def overview(visit: AsReader) -> Response:
    return page(visit, "overview.html")

"""Style sheets, scripts and the icon."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from hardwon.records.errors import NotFoundError
from hardwon.server.http import browsers

router = APIRouter()
_FOLDER = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".txt": "text/plain"}


@cache
def _files() -> dict[str, bytes]:
    return {it.relative_to(_FOLDER).as_posix(): it.read_bytes() for it in _FOLDER.rglob("*") if it.suffix in _TYPES}


@cache
def static(name: str) -> str:
    """The address changes with the content, so a browser may keep the file for ever."""
    return f"{browsers.STATIC}{name}?v={hashlib.sha256(_files()[name]).hexdigest()[:10]}"


@router.get("/static/{name:path}")
async def asset(name: str) -> Response:
    if name not in _files():
        raise NotFoundError("There is no such file.")
    return Response(_files()[name], 200, {"Cache-Control": "max-age=31536000, immutable"}, _TYPES[Path(name).suffix])

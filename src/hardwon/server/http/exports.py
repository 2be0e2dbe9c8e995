"""An export, as REST and the dashboard both send it."""

from collections.abc import Iterator
from tempfile import TemporaryFile

from fastapi.responses import StreamingResponse

from hardwon.api.internal.access import Access

JSON_LINES = "application/x-ndjson"


def exported(access: Access, *, agent: str | None, user: str | None) -> StreamingResponse:
    """Spooled first, so that a slow reader does not hold a snapshot of the database open. The file has no name."""

    def lines() -> Iterator[str]:
        with TemporaryFile("w+", encoding="utf-8") as file:
            access.hardwon.export(file, agent=agent, user=user)
            file.seek(0)
            yield ""
            yield from iter(lambda: file.read(2**16), "")

    body = lines()
    # An error must come before the status line does.
    next(body)
    return StreamingResponse(body, media_type=JSON_LINES)

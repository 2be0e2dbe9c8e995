"""The route that learns from an uploaded file."""

from base64 import b64decode
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field

from hardwon.records.errors import InputError
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.server.http.limits import MAX_BATCH, long_job
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import AsOverseer, Body, Caller

router = routes("evidence")


class Upload(Body):
    """A file's content, as either `text` or `base64`."""

    name: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_ .()-]{0,99}$", description="Its suffix tells the format.")
    text: str | None = None
    base64: str | None = None

    def save(self, folder: Path, field: str) -> Path:
        if (self.text is None) == (self.base64 is None):
            raise InputError(f"{field}: give either text or base64.")
        try:
            content = self.text.encode() if self.text is not None else b64decode(self.base64 or "", validate=True)
        except ValueError as error:
            raise InputError(f"{field}: its content cannot be decoded: {error}.") from error
        (folder / field).mkdir()
        (path := folder / field / self.name).write_bytes(content)
        return path


class NewReplay(Body):
    file: Upload
    test: Upload | None = None
    task: str | None = None
    expected: str | None = None
    time: str | None = None
    user_column: str | None = None
    day_first: bool | None = None
    shuffle: int | None = None
    limit: int | None = None
    model_rows: int = Field(0, le=MAX_BATCH)


@router.post("/replays")
def replay(caller: AsOverseer, body: NewReplay) -> TableReplay | ChatReplay:
    """Learn from a table of right answers or from a chat log. A second replay of a file learns nothing twice."""
    with long_job():
        return replay_uploads(caller, body)


def replay_uploads(
    caller: Caller, body: NewReplay, progress: Callable[[str, int, int], None] | None = None
) -> TableReplay | ChatReplay:
    with TemporaryDirectory() as folder:
        uploads = {"file": body.file, "test": body.test}
        files = {field: upload.save(Path(folder), field) for field, upload in uploads.items() if upload}
        return caller.agent.replay(user=caller.user, progress=progress, **body.given(**files))

"""Preview and replay an upload. Its progress is the answer to the upload itself, so no other server need know of it."""

import asyncio
import os
import re
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from anyio import to_thread
from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from hardwon.api.internal.replays import PlannedReplay
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.server.dashboard.charts import replay_table
from hardwon.server.dashboard.rendering import attempt, page, templates
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.server.http import browsers
from hardwon.server.http.limits import MAX_JOBS, long_job
from hardwon.server.http.refusals import refusal_of

router = APIRouter()
MAX_UPLOAD = 5 * 10**6
_PAGE = "playground_replay.html"
END_OF_PART = "<!-- end -->"
_SECONDS_BETWEEN_PARTS = 0.4
_UNBUFFERED = {"X-Accel-Buffering": "no"}
_THREADS = ThreadPoolExecutor(MAX_JOBS, "hardwon-upload")
# The readers' messages name the options of the command line.
_FIELDS = {
    "--shuffle 1 into a new --db": "“Shuffle the rows” into a new agent",
    "--day-first or --month-first": "“Dates”",
    "--user-column": "“Column of users”",
    "--user": "“All of it is from the user”",
    "--expected": "“Column of right answers”",
    "--task": "“Column of tasks”",
    "--time": "“Column of times”",
    "--shuffle": "“Shuffle the rows”",
}
_OPTION = re.compile("|".join(_FIELDS))


class _Replay:
    """Runs in a thread from the moment it is made."""

    def __init__(self, planned: PlannedReplay, turn: ExitStack) -> None:
        self.planned, self.done, self.total = planned, 0, 0
        self.abandoned = threading.Event()
        self.result: Future[TableReplay | ChatReplay] = _THREADS.submit(self._run, planned, turn)

    def _run(self, planned: PlannedReplay, turn: ExitStack) -> TableReplay | ChatReplay:
        with turn:
            return planned.run(self._advance)

    def _advance(self, stage: str, done: int, total: int) -> None:
        self.done, self.total = done, total
        if self.abandoned.is_set():
            raise InputError("The page was closed.")


@router.get("/playground/replay")
def replay_form(visit: AsReader) -> Response:
    return page(visit, _PAGE, limit=MAX_UPLOAD)


@router.post("/playground/replay")
def upload(visit: AsOverseer) -> Response:
    """The page's script is sent each state in turn. Without it, the answer is the whole page, at the end."""
    is_script = "hx-request" in visit.request.headers

    def act() -> Response:
        with ExitStack() as turn:
            turn.enter_context(long_job())
            planned, digest = _plan(visit)
            if visit.typed("previewed") != digest:
                shown = _previewed(visit, planned, digest)
                return page(visit, "playground_preview.html" if is_script else _PAGE, limit=MAX_UPLOAD, **shown)
            replay = _Replay(planned, turn.pop_all())
        if is_script:
            return StreamingResponse(_parts(visit, replay), media_type="text/html", headers=_UNBUFFERED)
        return page(visit, _PAGE, limit=MAX_UPLOAD, **_finished(replay))

    return act() if is_script else attempt(visit, act, lambda: replay_form(visit))


def _plan(visit: Visit) -> tuple[PlannedReplay, str]:
    """With a digest of all that was sent, so that only what has been previewed is learned."""
    agent, options = visit.access.agent(visit.named("into") or visit.agent.name, "operator"), _options(visit)
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "the upload")).mkdir()
        if not (files := [it for it in visit.form.getlist("file") if isinstance(it, UploadFile) and it.filename]):
            raise InputError("Choose a file to upload.")
        if sum(it.size or 0 for it in files) > MAX_UPLOAD:
            raise InputError(f"That is over the limit of {MAX_UPLOAD // 10**6} MB. Use `hardwon replay`, or split it.")
        saved = [_saved(it, folder) for it in files]
        digest = sha256(repr((agent.name, options, [sha256(it.read_bytes()).digest() for it in saved])).encode())
        try:
            return PlannedReplay(agent, folder if saved[1:] else saved[0], **options), digest.hexdigest()
        except InputError as error:
            raise InputError(_in_words(str(error).replace(f"{scratch}{os.sep}", ""))) from error


def _saved(file: UploadFile, folder: Path) -> Path:
    path = folder / (re.sub(r"[^\w .()-]", "_", file.filename or "")[-60:].strip(". ") or "upload")
    if path.exists():
        path = path.with_name(f"{uuid4().hex} {path.name}")
    path.write_bytes(file.file.read())
    return path


def _previewed(visit: Visit, planned: PlannedReplay, digest: str) -> dict[str, Any]:
    preview, is_changed = planned.preview(), bool(visit.typed("previewed"))
    warnings = [_in_words(it) for it in preview.warnings]
    return {"preview": preview, "planned": planned, "digest": digest, "is_changed": is_changed, "warnings": warnings}


def _options(visit: Visit) -> dict[str, Any]:
    columns = {it: visit.typed(it).strip() or None for it in ("task", "expected", "time", "user_column")}
    day_first = {"day": True, "month": False}.get(visit.typed("dates"))
    user = visit.named("whose") or visit.user
    return {**columns, "user": user, "day_first": day_first, "shuffle": 1 if visit.typed("shuffle") else None}


async def _parts(visit: Visit, replay: _Replay) -> AsyncIterator[str]:
    template, token = templates.get_template("playground_result.html"), browsers.form_token(visit.request)
    try:
        while not replay.result.done():
            chart = replay_table(await to_thread.run_sync(replay.planned.curve), replay.total)
            yield template.render(visit=visit, result=None, replay=replay, chart=chart) + END_OF_PART
            await asyncio.sleep(_SECONDS_BETWEEN_PARTS)
        yield template.render(visit=visit, token=token, mistake=None, **_finished(replay)) + END_OF_PART
    except HardwonError as error:
        yield templates.get_template("error_part.html").render(refusal=refusal_of(error)) + END_OF_PART
    finally:
        replay.abandoned.set()


def _finished(replay: _Replay) -> dict[str, Any]:
    result = replay.result.result()
    chart = replay_table(result.curve, result.rows) if isinstance(result, TableReplay) else None
    return {"replay": replay, "result": result, "chart": chart, "warnings": [_in_words(it) for it in result.warnings]}


def _in_words(message: str) -> str:
    return _OPTION.sub(lambda found: _FIELDS[found[0]], message)

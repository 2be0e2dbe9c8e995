"""Replay an uploaded file. Its progress is the answer to the upload itself, so no other server need know of it."""

import asyncio
import re
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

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
from hardwon.server.http.limits import MAX_JOBS, long_job
from hardwon.server.http.refusals import refusal_of

router = APIRouter()
MAX_UPLOAD = 5 * 10**6
END_OF_PART = "<!-- end -->"
_SECONDS_BETWEEN_PARTS = 0.4
_UNBUFFERED = {"X-Accel-Buffering": "no"}
_THREADS = ThreadPoolExecutor(MAX_JOBS, "hardwon-upload")
# The readers' messages name the options of the command line.
_FIELDS = {
    "--shuffle 1 into a new --db": "“Shuffle the rows” into a new agent",
    "--day-first or --month-first": "“Dates”",
    "--user-column": "“Column of users”",
    "--expected": "“Column of right answers”",
    "--task": "“Column of tasks”",
    "--time": "“Column of times”",
    "--shuffle": "“Shuffle the rows”",
}
_OPTION = re.compile("|".join(_FIELDS))


class _Replay:
    """Runs in a thread from the moment it is made."""

    def __init__(self, planned: PlannedReplay, turn: ExitStack) -> None:
        self.agent, self.curve, self.done, self.total = planned.agent, planned.curve, 0, 0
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
    return page(visit, "playground_replay.html", limit=MAX_UPLOAD, result=None)


@router.post("/playground/replay")
def upload(visit: AsOverseer) -> Response:
    """The page's script is sent each state in turn. Without it, the answer is the whole page, at the end."""
    if "hx-request" in visit.request.headers:
        return StreamingResponse(_parts(visit, _start(visit)), media_type="text/html", headers=_UNBUFFERED)

    def act() -> Response:
        replay = _start(visit)
        return page(visit, "playground_replay.html", limit=MAX_UPLOAD, **_finished(replay))

    return attempt(visit, act, lambda: replay_form(visit))


def _start(visit: Visit) -> _Replay:
    """The whole file is read and checked before anything is learned."""
    agent = visit.access.agent(visit.named("into") or visit.agent.name, "operator")
    with ExitStack() as turn, TemporaryDirectory() as folder:
        turn.enter_context(long_job())
        try:
            planned = PlannedReplay(agent, _saved(visit.form.get("file"), Path(folder)), **_options(visit))
        except InputError as error:
            raise InputError(_in_words(str(error))) from error
        return _Replay(planned, turn.pop_all())


def _saved(file: object, folder: Path) -> Path:
    if not isinstance(file, UploadFile) or not file.filename:
        raise InputError("Choose a file to upload.")
    if len(content := file.file.read(MAX_UPLOAD + 1)) > MAX_UPLOAD:
        raise InputError(f"The file is over the limit of {MAX_UPLOAD // 10**6} MB. Split it into smaller files.")
    path = folder / (re.sub(r"[^\w .()-]", "_", file.filename)[-60:].strip(". ") or "upload")
    path.write_bytes(content)
    return path


def _options(visit: Visit) -> dict[str, Any]:
    columns = {it: visit.typed(it).strip() or None for it in ("task", "expected", "time", "user_column")}
    day_first = {"day": True, "month": False}.get(visit.typed("dates"))
    return {**columns, "user": visit.user, "day_first": day_first, "shuffle": 1 if visit.typed("shuffle") else None}


async def _parts(visit: Visit, replay: _Replay) -> AsyncIterator[str]:
    template = templates.get_template("playground_result.html")
    try:
        while not replay.result.done():
            chart = replay_table(await to_thread.run_sync(replay.curve), replay.total)
            yield template.render(visit=visit, result=None, replay=replay, chart=chart) + END_OF_PART
            await asyncio.sleep(_SECONDS_BETWEEN_PARTS)
        yield template.render(visit=visit, **_finished(replay)) + END_OF_PART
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

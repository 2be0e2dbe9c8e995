"""Try each thing that hardwon depends on, and change none of them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import timedelta
from shlex import quote

from hardwon.admin.models import model_of
from hardwon.embedding.choice import encoder_of
from hardwon.embedding.downloads import EIGHT_BIT, FULL_PRECISION, MINILM
from hardwon.embedding.embedder import DEFAULT_EMBEDDER
from hardwon.embedding.packing import label
from hardwon.embedding.sources import is_here, repository_of
from hardwon.feedback.reader import read_message
from hardwon.lessons import relation_model
from hardwon.memories import large
from hardwon.records.errors import EmbedderChangedError, EmbedderError, HardwonError, SandboxError, StoreError
from hardwon.records.identity import now
from hardwon.records.operations import Checkup, Health
from hardwon.sandbox import require_sandbox
from hardwon.store.engine.unprepared import Unprepared
from hardwon.store.queries import integrity, probes
from hardwon.store.schema import REVISION
from hardwon.store.tables import jobs
from hardwon.store.tables.agents import AgentState

_Result = tuple[Health, str]
_TIMEOUT = 10
_MOST_SHOWN = 10
_LONG_WAIT = timedelta(hours=1)


def examine(
    db: str, *, tenant: str, agent: str | None, embedder: str, model: str | None, base_url: str | None, quick: bool
) -> Iterator[Checkup]:
    """A check that fails stops no other, though one that needs the database is skipped without it."""
    with ExitStack() as opened:
        checks = _DatabaseChecks(opened, db, tenant, agent)
        yield _run("database", checks.connect)
        yield _run("schema", checks.schema)
        yield _run("integrity", lambda: ("skipped", "Left out by --quick.") if quick else checks.integrity())
        yield _run("jobs", checks.jobs)
        yield _run("hnsw", checks.hnsw)
        yield _run("embedder", lambda: _embedder(embedder, checks.agents))
        yield _run("reader", _local_models)
        yield _run("model", lambda: _language_model(model, base_url))
        yield _run("sandbox", _sandbox)


def _run(name: str, check: Callable[[], _Result]) -> Checkup:
    try:
        return Checkup(name, *check())
    except _Skipped as reason:
        return Checkup(name, "skipped", str(reason))
    except HardwonError as error:
        return Checkup(name, "failed", str(error))


class _Skipped(Exception):
    pass


class _DatabaseChecks:
    """The checks of the database, each of which builds on the last."""

    def __init__(self, opened: ExitStack, db: str, tenant: str, agent: str | None) -> None:
        self._opened, self._db, self._tenant, self._agent = opened, db, tenant, agent
        self._reached: Unprepared | None = None
        self._is_current = False
        self.agents: dict[str, AgentState] = {}

    def connect(self) -> _Result:
        database = self._opened.enter_context(closing(Unprepared(self._db, timeout=_TIMEOUT)))
        database.require_file()
        engine = probes.engine(database)
        self._reached = database
        return "ok", f"{database.name} answers: {engine}."

    def schema(self) -> _Result:
        if (database := self._reached) is None:
            raise _Skipped("It needs the database.")
        if (revision := database.revision()) is None:
            probes.require_room(database)
            return "warning", "There are no tables yet. The first command that opens the database makes them."
        probes.try_writing(database)
        if revision != REVISION:
            return "warning", f"Format {revision}. The next command upgrades it to {REVISION} for good: back up first."
        _require_none(integrity.missing(database))
        self._is_current = True
        states = probes.agent_states(database, self._tenant)
        self.agents = {name: state for name, state in states.items() if self._agent in (None, name)}
        return "ok", f"Format {revision}, complete and writable."

    def integrity(self) -> _Result:
        _require_none(integrity.problems(self._current()))
        return "ok", "Storage, counters, workflows, references and vectors are sound."

    def jobs(self) -> _Result:
        database = self._current()
        with database.read() as connection:
            found = jobs.backlog(connection)
            parked = jobs.tenants_with(connection, "parked", before=now())
            overdue = jobs.tenants_with(connection, "waiting", before=now() - _LONG_WAIT * database.is_postgresql)
        counts = f"{found.waiting:,} waiting, {found.running:,} running, {found.parked:,} parked"
        if database.is_postgresql:
            counts += f"; workers alive: {found.workers:,}"
            if (found.waiting or found.running) and not found.workers:
                return "failed", f"{counts}. Start one with `hardwon worker`."
        advice = []
        if parked:
            advice.append(f"Read why with {self._listing('parked', parked)}.")
        if overdue:
            remedy = (
                "Some are over an hour old, and may need a worker with a --model, --embedder or --improve-every"
                if database.is_postgresql
                else "On SQLite they wait for `hardwon jobs retry ID`"
            )
            advice.append(f"{remedy}: see {self._listing('waiting', overdue)}.")
        return "warning" if advice else "ok", " ".join([f"{counts}.", *advice])

    def _listing(self, status: str, tenants: list[str]) -> str:
        """The counts are of every tenant, but the command shows one."""
        elsewhere = "" if self._tenant in tenants else f" --tenant {quote(tenants[0])}"
        return f"`hardwon jobs --status {status}{elsewhere}`"

    def hnsw(self) -> _Result:
        if not (database := self._current()).is_postgresql:
            raise _Skipped("Only PostgreSQL has this index.")
        with database.snapshot() as connection:
            scopes = large.backlog(connection)
        counts = f"{len(scopes):,} large scopes, with {sum(it.behind for it in scopes):,} memories not yet indexed"
        if unready := sorted({it.scope.agent for it in scopes if not it.ready}):
            return (
                "warning",
                f"{counts}. In {', '.join(unready)}, servers search in memory until a search has built it.",
            )
        return "ok", f"{counts}."

    def _current(self) -> Unprepared:
        if self._reached is None or not self._is_current:
            raise _Skipped("It needs a database in the current format.")
        return self._reached


def _require_none(problems: list[str]) -> None:
    if problems:
        more = f", and {len(problems) - _MOST_SHOWN:,} more" if len(problems) > _MOST_SHOWN else ""
        raise StoreError(
            f"{'; '.join(problems[:_MOST_SHOWN])}{more}. Keep a copy of the database, and restore your latest backup."
        )


def _embedder(source: str, agents: Mapping[str, AgentState]) -> _Result:
    if source == "none":
        raise _Skipped("None is in use, so search goes by words alone.")
    source = DEFAULT_EMBEDDER if source in ("default", "") else source
    if not _is_downloaded(source):
        return "warning", f"{source} can be downloaded, and will be on first use."
    encoder = encoder_of(source)
    assert encoder is not None
    known_as = label(encoder, encoder.encode(["ready"]))
    for name, state in agents.items():
        try:
            state.require_embedder(known_as)
        except EmbedderChangedError as error:
            return "failed", f"In the agent {name!r}: {error}"
    compared = ", and no stored vector comes from another" if agents else ""
    return "ok", f"{known_as} embeds{compared}."


def load_local_models() -> None:
    """They are downloaded if need be."""
    read_message("Ready?", now=now())
    relation_model.judge([("Ready.", "Set.")])


def _local_models() -> _Result:
    wanted = {MINILM: (EIGHT_BIT, FULL_PRECISION), relation_model.BASE: ("model.safetensors",)}
    if missing := [it.repository for it, names in wanted.items() if not it.here(*names)]:
        return "warning", f"{' and '.join(missing)} will be downloaded on first use."
    load_local_models()
    return "ok", "The models that read messages and relate rules load."


def _is_downloaded(source: str) -> bool:
    """If it is not, ask whether it could be, which writes nothing."""
    if is_here(source):
        return True
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    repository, revision = repository_of(source)
    try:
        get_hf_file_metadata(hf_hub_url(repository, "tokenizer.json", revision=revision or None))
    except Exception as error:
        raise EmbedderError(
            f"The embedder {source!r} is not a folder, and cannot be downloaded ({type(error).__name__}). Check "
            "the name and the connection, or set HARDWON_EMBEDDER to a folder with the model's files."
        ) from error
    return False


def _language_model(name: str | None, base_url: str | None) -> _Result:
    if (model := model_of(name, base_url)) is None:
        raise _Skipped("None is named. To try one, pass --model.")
    model.ask("Say OK.", max_tokens=16)
    return "ok", f"{model.name} answers."


def _sandbox() -> _Result:
    try:
        require_sandbox()
    except SandboxError as error:
        return "warning", f"{error} Only the solver and evaluations that run code need it."
    return "ok", "It runs code."

"""Replay a file in two steps: read and check all of it, and only then learn."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hardwon.agent_env import AgentEnv
from hardwon.files.chats import is_chat_log, read_chats
from hardwon.files.sources import JSON_SUFFIXES, Source, open_source
from hardwon.files.text import FilePath, read_bytes
from hardwon.files.traces.reading import KNOWN, Export, read_export, read_rows
from hardwon.files.transcripts import find_transcripts
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.replay.chats import replay_chats
from hardwon.replay.exports import TracePlan, plan_traces, replay_traces
from hardwon.replay.history import TablePlan, is_table, plan_table
from hardwon.replay.logs import ChatPlan, plan_chats
from hardwon.replay.options import Progress, ReplayOptions
from hardwon.replay.tables import replay_table
from hardwon.replay.transcripts import conversations_of

Plan = TablePlan | ChatPlan | TracePlan
_ARCHIVES = (".zip", ".gz", ".tgz", ".tar", ".zst", ".parquet", ".pb")


def replay(
    env: AgentEnv, file: FilePath, options: ReplayOptions | None = None, *, progress: Progress | None = None
) -> TableReplay | ChatReplay:
    """Learn from a file. What an earlier replay learned is reported again, but not learned twice."""
    return run(env, load(file, options or ReplayOptions()), progress=progress)


def load(file: FilePath, options: ReplayOptions) -> Plan:
    path = inputs.path(file, "file")
    if transcripts := find_transcripts(path):
        return plan_chats(path.name, "coding agent's transcript", list(conversations_of(transcripts)), options)
    if path.is_dir():
        files = sorted(it for it in path.rglob("*") if it.suffix.lower() in JSON_SUFFIXES and it.is_file())
        if export := read_export(files):
            return _of_export(path.name, export, options)
        raise InputError(f"The folder {path} holds no traces or exported chats. Name one file. {KNOWN}")
    if path.exists() and not path.is_file():
        # A pipe can be read only once, and telling the format takes more than one look.
        with TemporaryDirectory() as folder:
            Path(folder, path.name).write_bytes(read_bytes(path))
            return load(Path(folder, path.name), options)
    if path.suffix.lower() in _ARCHIVES:
        raise InputError(f"{path.name} is packed. Unpack it, or export it as JSON. {KNOWN}")
    if options.task is not None or options.expected is not None:
        return plan_table(open_source(path), options)
    if export := read_export([path]):
        return _of_export(path.name, export, options)
    return _of_source(open_source(path), options)


def _of_source(source: Source, options: ReplayOptions) -> Plan:
    if is_chat_log(source):
        chats = read_chats(source, user_key=options.user_column, time_key=options.time, day_first=options.day_first)
        return plan_chats(source.name, "chat log", chats, options)
    if source.objects is None:
        export = read_rows(source)
        return _of_export(source.name, export, options) if export else plan_table(source, options)
    if not is_table(source.objects):
        raise InputError(f"{source.name} is of no known format. {KNOWN} For a table, name --task and --expected.")
    return plan_table(source, options)


def _of_export(name: str, export: Export, options: ReplayOptions) -> Plan:
    if options.test is not None or options.user_column is not None or options.time is not None:
        raise InputError(
            f"{name} is from {export.formats[0]}, and has no columns. Leave out --test, --time and --user-column."
        )
    if export.traces and export.conversations:
        raise InputError(f"{name} holds both traces and exported chats. Replay them apart.")
    if export.traces or not export.conversations:
        return plan_traces(name, export, options)
    chats = export.conversations
    if len({chat.user for chat in chats}) == 1:
        # The export of one account is its owner's, unless --user says whose it is.
        chats = [replace(chat, user=None) for chat in chats]
    return plan_chats(name, " and ".join(export.formats), chats, options)


def run(env: AgentEnv, plan: Plan, *, progress: Progress | None = None) -> TableReplay | ChatReplay:
    progress = progress or (lambda stage, done, total: None)
    if isinstance(plan, TracePlan):
        return replay_traces(env, plan, progress)
    return replay_table(env, plan, progress) if isinstance(plan, TablePlan) else replay_chats(env, plan, progress)

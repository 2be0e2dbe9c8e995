"""Replay a file in two steps: read and check all of it, and only then learn."""

from hardwon.agent_env import AgentEnv
from hardwon.files.chats import is_chat_log
from hardwon.files.sources import open_source
from hardwon.files.text import FilePath
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.replay.chats import replay_chats
from hardwon.replay.history import TablePlan, plan_table
from hardwon.replay.logs import ChatPlan, plan_chats
from hardwon.replay.options import Progress, ReplayOptions
from hardwon.replay.tables import replay_table


def replay(
    env: AgentEnv, file: FilePath, options: ReplayOptions | None = None, *, progress: Progress | None = None
) -> TableReplay | ChatReplay:
    """Learn from a file. What an earlier replay learned is reported again, but not learned twice."""
    return run(env, load(file, options or ReplayOptions()), progress=progress)


def load(file: FilePath, options: ReplayOptions) -> TablePlan | ChatPlan:
    source = open_source(file)
    as_table = options.task is not None or options.expected is not None or not is_chat_log(source)
    return plan_table(source, options) if as_table else plan_chats(source, options)


def run(env: AgentEnv, plan: TablePlan | ChatPlan, *, progress: Progress | None = None) -> TableReplay | ChatReplay:
    progress = progress or (lambda stage, done, total: None)
    return replay_table(env, plan, progress) if isinstance(plan, TablePlan) else replay_chats(env, plan, progress)

"""An agent over HTTP: the route of each call."""

import builtins
from collections.abc import Iterable, Mapping
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.jobs import Jobs
from hardwon.api.lessons import Lessons
from hardwon.api.memories import Memories
from hardwon.api.remote.arguments import batches
from hardwon.api.remote.connection import Connection
from hardwon.api.remote.episodes import RemoteEpisode, RemoteEpisodes
from hardwon.api.remote.routes import Remote, route
from hardwon.api.trials import Trials
from hardwon.api.workflows import Workflows
from hardwon.records.episodes import Begun
from hardwon.records.memories import Memory
from hardwon.records.workflows import Workflow


class RemoteMemories(Remote, Memories):
    add = route(Memories.add, "POST /memories")
    search = route(Memories.search, "POST /memories/search", changes=False)
    get = route(Memories.get, "GET /memories/{id}")
    update = route(Memories.update, "PATCH /memories/{id}")
    delete = route(Memories.delete, "DELETE /memories/{id}")
    delete_all = route(Memories.delete_all, "POST /memories/delete", answer=dict, then=lambda _, __, it: it["deleted"])
    list = route(Memories.list, "GET /memories", paged=True)

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """A long list goes in several requests. If one fails, repeat the call: what is there is not added twice."""
        send = self._connection.send_once
        return [
            it for batch in batches(items) for it in send("POST", "/memories/batch", list[Memory], {"items": batch})
        ]


class RemoteLessons(Remote, Lessons):
    get = route(Lessons.get, "GET /lessons/{id}")
    preview = route(Lessons.preview, "POST /lessons/preview", changes=False)
    save = route(Lessons.save, "POST /lessons/exact")
    propose = route(Lessons.propose, "POST /lessons/proposals")
    edit = route(Lessons.edit, "PATCH /lessons/{id}")
    approve = route(Lessons.approve, "POST /lessons/{id}/approve")
    confirm = route(Lessons.confirm, "POST /lessons/{id}/confirm")
    confirm_many = route(Lessons.confirm_many, "POST /lessons/confirm")
    move_many = route(Lessons.move_many, "POST /lessons/move")
    doubted = route(Lessons.doubted, "GET /lessons/doubted")
    retire = route(Lessons.retire, "POST /lessons/{id}/retire")
    retire_many = route(Lessons.retire_many, "POST /lessons/retire")
    history = route(Lessons.history, "GET /lessons/{id}/history")
    effect = route(Lessons.effect, "GET /lessons/{id}/effect")
    as_file = route(Lessons.as_file, "GET /lessons/file", answer=dict, then=lambda _, __, it: it["text"])
    apply = route(Lessons.apply, "POST /lessons/file")
    cases = route(Lessons.cases, "GET /lessons/cases")
    list = route(Lessons.list, "GET /lessons", paged=True)


class RemoteWorkflows(Remote, Workflows):
    save = route(Workflows.save, "POST /workflows")
    propose = route(Workflows.propose, "POST /workflows/proposals")
    get = route(Workflows.get, "GET /workflows/version")
    versions = route(Workflows.versions, "GET /workflows/versions")
    diff = route(Workflows.diff, "GET /workflows/diff", answer=dict, then=lambda _, __, it: it["diff"])
    results = route(Workflows.results, "GET /workflows/results")
    approve = route(Workflows.approve, "POST /workflows/approve")
    reject = route(Workflows.reject, "POST /workflows/reject")
    rollback = route(Workflows.rollback, "POST /workflows/rollback")
    list = route(Workflows.list, "GET /workflows")

    def pending(self) -> builtins.list[Workflow]:
        return self._connection.get("/workflows", list[Workflow], pending=True)


class RemoteTrials(Remote, Trials):
    get = route(Trials.get, "GET /trials/{id}")
    cycles = route(Trials.cycles, "GET /cycles", paged=True)
    list = route(Trials.list, "GET /trials", paged=True)


class RemoteJobs(Remote, Jobs):
    feedback = route(Jobs.feedback, "POST /jobs/feedback")
    reflect = route(Jobs.reflect, "POST /jobs/reflections")
    reembed = route(Jobs.reembed, "POST /jobs/reembeddings")
    retry = route(Jobs.retry, "POST /jobs/{id}/retry")
    cancel = route(Jobs.cancel, "DELETE /jobs/{id}")
    list = route(Jobs.list, "GET /jobs", paged=True)
    _read = route(Jobs._read, "GET /jobs/{id}")


class RemoteAgent(Remote, Agent):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.name = connection.scope["agent"] or "default"
        self.memories = RemoteMemories(connection)
        self.episodes = RemoteEpisodes(connection)
        self.lessons = RemoteLessons(connection)
        self.workflows = RemoteWorkflows(connection)
        self.trials = RemoteTrials(connection)
        self.jobs = RemoteJobs(connection)

    begin = route(
        Agent.begin, "POST /episodes", answer=Begun, then=lambda _, at, it: RemoteEpisode(at, it.episode, it.briefing)
    )
    brief = route(Agent.brief, "POST /briefings", changes=False)
    observe = route(Agent.observe, "POST /messages")
    teach = route(Agent.teach, "POST /lessons")
    replay = route(Agent.replay, "POST /replays")
    undo = route(Agent.undo, "POST /changes/{id}/undo")
    changes = route(Agent.changes, "GET /changes", paged=True)
    make_cases = route(Agent.make_cases, "POST /cases", changes=False)
    diagnose = route(Agent.diagnose, "GET /diagnosis")
    reflect = route(Agent.reflect, "POST /reflections")
    report = route(Agent.report, "POST /reports")
    evaluate = route(Agent.evaluate)
    trial = route(Agent.trial)
    improve = route(Agent.improve)

"""The library's handles over HTTP. They take the same arguments."""

import builtins
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, Self

from hardwon.api.episode_handle import EpisodeHandle
from hardwon.api.remote.arguments import batches
from hardwon.api.remote.connection import Connection, connect, segment
from hardwon.drafts import best_draft
from hardwon.records import inputs
from hardwon.records.briefing import Briefing, Drafted, Explanation
from hardwon.records.episodes import Begun, EpisodeRecord, Feedback
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.lessons import Change, Learned, Lesson, Violation
from hardwon.records.memories import Hit, Memory


def open_server(url: str, *, api_key: str | None = None, timeout: float = 60, **local: Any) -> "RemoteHardwon":
    if given := [name for name, value in local.items() if value not in (None, "default")]:
        raise InputError(f"{given[0]} is set by the server or by its key, not by the client.")
    return RemoteHardwon(connect(url, api_key or os.environ.get("HARDWON_API_KEY"), inputs.number(timeout, "timeout")))


class _LocalOnlyError(HardwonError, AttributeError):
    """The call exists only on a database."""


class _Remote:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> NoReturn:
        raise _LocalOnlyError(f"The HTTP client has no {name!r}. Use the REST API, or open the database itself.")


class RemoteHardwon(_Remote):
    def agent(self, name: str | None = None) -> "RemoteAgent":
        """With no name, the key's own agent or the default one."""
        return RemoteAgent(self._connection.within(agent=inputs.optional_name(name, "The agent's name")))

    def agents(self) -> list[str]:
        return self._connection.get("/agents", list[str])

    def erase(self, *, user: str, agent: str | None = None) -> dict[str, int]:
        whose = {"user": inputs.name(user, "user")} | ({} if agent is None else {"agent": inputs.name(agent, "agent")})
        return self._connection.within(**whose).send("POST", "/erase", dict[str, int], None)

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class RemoteAgent(_Remote):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.name = connection.scope["agent"] or "default"
        self.memories = RemoteMemories(connection)
        self.episodes = RemoteEpisodes(connection)
        self.lessons = RemoteLessons(connection)
        self.workflows = self.trials = self.jobs = _Remote(connection)

    def begin(self, task: str, *, user: str | None = None, **more: Any) -> "RemoteEpisode":
        connection = self._connection.within(user=user)
        begun = connection.change("POST", "/episodes", Begun, {"task": task, **more})
        return RemoteEpisode(connection, begun.episode, begun.briefing)

    def brief(self, task: str, *, user: str | None = None, **more: Any) -> Briefing:
        return self._connection.within(user=user).ask("/briefings", Briefing, {"task": task, **more})

    def observe(self, message: str | Sequence[Mapping[str, Any]], *, user: str | None = None, **more: Any) -> Learned:
        return self._connection.within(user=user).change("POST", "/messages", Learned, {"message": message, **more})

    def teach(self, text: str, *, user: str | None = None, **more: Any) -> Learned:
        return self._connection.within(user=user).change("POST", "/lessons", Learned, {"text": text, **more})


class RemoteLessons(_Remote):
    def get(self, id: str, **scope: Any) -> Lesson:
        return self._connection.get(f"/lessons/{segment(id)}", Lesson, **scope)

    def confirm(self, id: str, *, user: str | None = None) -> Change:
        return self._connection.within(user=user).change("POST", f"/lessons/{segment(id)}/confirm", Change)

    def list(self, **filters: Any) -> builtins.list[Lesson]:
        return list(self._connection.pages("/lessons", Lesson, **filters))


class RemoteMemories(_Remote):
    def add(self, text: str, *, user: str | None = None, **more: Any) -> Memory:
        return self._connection.within(user=user).change("POST", "/memories", Memory, {"text": text, **more})

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """A long list goes in several requests. If one fails, repeat the call: what is there is not added twice."""
        send = self._connection.send_once
        return [
            it for batch in batches(items) for it in send("POST", "/memories/batch", list[Memory], {"items": batch})
        ]

    def search(self, query: str, *, user: str | None = None, **more: Any) -> builtins.list[Hit]:
        return self._connection.within(user=user).ask("/memories/search", list[Hit], {"query": query, **more})

    def get(self, id: str, **scope: Any) -> Memory:
        return self._connection.get(f"/memories/{segment(id)}", Memory, **scope)

    def update(self, id: str, *, user: str | None = None, **changes: Any) -> Memory:
        return self._connection.within(user=user).change("PATCH", f"/memories/{segment(id)}", Memory, changes)

    def delete(self, id: str, *, user: str | None = None) -> None:
        self._connection.within(user=user).change("DELETE", f"/memories/{segment(id)}", type(None))

    def delete_all(self, *, user: str | None = None, **filters: Any) -> int:
        return self._connection.within(user=user).change("POST", "/memories/delete", dict[str, int], filters)["deleted"]

    def list(self, **filters: Any) -> Iterator[Memory]:
        return self._connection.within(**filters).pages("/memories", Memory)


class RemoteEpisodes(_Remote):
    def get(self, id: str, **scope: Any) -> "RemoteEpisode":
        connection = self._connection.within(**scope)
        return RemoteEpisode(connection, connection.get(f"/episodes/{segment(id)}", EpisodeRecord))

    def list(self, *, user: str | None = None, all_users: bool = False, **filters: Any) -> Iterator["RemoteEpisode"]:
        connection = self._connection.within(user=user, all_users=all_users)
        return (RemoteEpisode(connection, record) for record in connection.pages("/episodes", EpisodeRecord, **filters))


class RemoteEpisode(EpisodeHandle):
    def __init__(self, connection: Connection, record: EpisodeRecord, briefing: Briefing | None = None) -> None:
        self._connection = connection
        self._record = record
        self._briefing = briefing
        self._path = f"/episodes/{segment(record.id)}"

    @property
    def briefing(self) -> Briefing:
        if self._briefing is None:
            self._briefing = self._connection.get(f"{self._path}/briefing", Briefing)
        return self._briefing

    def check(self, draft: str) -> list[Violation]:
        return self._connection.ask(f"{self._path}/check", list[Violation], {"draft": draft})

    def step(self, tool: str, **more: Any) -> None:
        self._amend("steps", {"tool": tool, **more})

    def finish(self, reply: str | None, **more: Any) -> None:
        self._amend("finish", {"reply": reply, **more})

    def outcome(self, success: bool | None = None, **more: Any) -> None:
        self._amend("outcome", {"success": success, **more})

    def feedback(self, message: str | None = None, **more: Any) -> Learned:
        learned = self._connection.change("POST", f"{self._path}/feedback", Learned, {"message": message, **more})
        self._record = self._connection.get(self._path, EpisodeRecord)
        return learned

    def feedback_given(self) -> list[Feedback]:
        return self._connection.get(f"{self._path}/feedback", list[Feedback])

    def why(self) -> Explanation:
        return self._connection.get(f"{self._path}/why", Explanation)

    def _redraft(self, tries: int) -> Generator[str, str, Drafted]:
        best = yield from best_draft(self.check, self.briefing.text, tries)
        drafted = self._connection.change("POST", f"{self._path}/draft", Drafted, {"draft": best.reply})
        self._record = self._connection.get(self._path, EpisodeRecord)
        return replace(drafted, tries=best.tries)

    def _amend(self, part: str, body: Mapping[str, Any]) -> None:
        self._record = self._connection.change("POST", f"{self._path}/{part}", EpisodeRecord, body)

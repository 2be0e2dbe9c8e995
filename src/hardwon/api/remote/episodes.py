"""Episodes over HTTP."""

from collections.abc import Generator
from dataclasses import replace

from hardwon.api.episodes import Episode, Episodes
from hardwon.api.remote.connection import Connection, segment
from hardwon.api.remote.routes import Remote, route
from hardwon.drafts import best_draft
from hardwon.records.briefing import Briefing, Drafted
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.lessons import Learned


class RemoteEpisode(Remote, Episode):
    def __init__(self, connection: Connection, record: EpisodeRecord, briefing: Briefing | None = None) -> None:
        super().__init__(replace(connection, prefix=f"/episodes/{segment(record.id)}"))
        self._record = record
        self._briefing = briefing

    @property
    def briefing(self) -> Briefing:
        if self._briefing is None:
            self._briefing = self._connection.get("/briefing", Briefing)
        return self._briefing

    def _keep(self, connection: Connection, record: EpisodeRecord) -> None:
        self._record = record

    def _reloaded(self, connection: Connection, learned: Learned) -> Learned:
        self._reload()
        return learned

    check = route(Episode.check, "POST /check", changes=False)
    check_call = route(Episode.check_call, "POST /check-call", changes=False)
    step = route(Episode.step, "POST /steps", answer=EpisodeRecord, then=_keep)
    finish = route(Episode.finish, "POST /finish", answer=EpisodeRecord, then=_keep)
    outcome = route(Episode.outcome, "POST /outcome", answer=EpisodeRecord, then=_keep)
    feedback = route(Episode.feedback, "POST /feedback", then=_reloaded)
    feedback_given = route(Episode.feedback_given, "GET /feedback")
    why = route(Episode.why, "GET /why")

    def _redraft(self, tries: int) -> Generator[str, str, Drafted]:
        best = yield from best_draft(self.check, self.briefing.text, tries)
        drafted = self._connection.change("POST", "/draft", Drafted, {"draft": best.reply})
        self._reload()
        return replace(drafted, tries=best.tries)

    def _reload(self) -> None:
        self._record = self._connection.get("", EpisodeRecord)


class RemoteEpisodes(Remote, Episodes):
    get = route(Episodes.get, "GET /episodes/{id}", answer=EpisodeRecord, then=lambda _, at, it: RemoteEpisode(at, it))
    list = route(
        Episodes.list,
        "GET /episodes",
        answer=EpisodeRecord,
        paged=True,
        then=lambda _, at, found: (RemoteEpisode(at, it) for it in found),
    )

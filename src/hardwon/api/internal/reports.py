"""The kept reports and the overview's figures, on one user or, with none, on all."""

from hardwon.api.agent import Agent
from hardwon.improve.diagnosis import diagnose, latest_runs
from hardwon.improve.report import as_html, kept_report, kept_reports
from hardwon.improve.report.counted import CountedEpisodes, behind
from hardwon.improve.report.desks import Settled, is_desk, settled_in
from hardwon.improve.report.overview import Overview, make_overview
from hardwon.improve.report.recent import RECENT, Recent, recent
from hardwon.records.diagnosis import Diagnosis, Finding
from hardwon.records.errors import NotFoundError
from hardwon.records.overview import FigureRef
from hardwon.records.reports import KeptReport, Report


class Reports:
    def __init__(self, agent: Agent, user: str | None) -> None:
        self._env, self._user = agent._env, user

    def kept(self) -> list[KeptReport]:
        return kept_reports(self._env, user=self._user)

    def get(self, id: str) -> Report:
        return kept_report(self._env, id, user=self._user)

    def as_html(self, id: str) -> str:
        return as_html(self.get(id))

    def overview(self) -> Overview:
        return make_overview(self._env, user=self._user)

    def recent(self, through: str | None) -> Recent:
        return recent(self._env, self._user, through)

    def is_desk(self) -> bool:
        """Then an average of its results would be one of its misses."""
        return is_desk(self.recent(None))

    def settled(self, latest: Recent) -> Settled | None:
        return settled_in(latest)

    def diagnosis(self, through: str | None) -> Diagnosis:
        """As `Agent.diagnose`, on the recent episodes that end with this one."""
        return diagnose(latest_runs(self._env, self._user, through=through, limit=RECENT))

    def finding(self, id: str, through: str | None) -> Finding:
        for finding in (it for it in self.diagnosis(through).findings if it.id == id):
            return finding
        raise NotFoundError("The latest episodes no longer show that finding.")

    def episodes_behind(self, pointer: FigureRef, page: int) -> CountedEpisodes:
        return behind(self._env, self._user, pointer, page)

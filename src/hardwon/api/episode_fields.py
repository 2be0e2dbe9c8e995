"""What every handle on an episode has in common, be it blocking or awaitable."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hardwon.records.episodes import EpisodeRecord, Outcome, Step


class EpisodeFields:
    """What is on record, as of this handle's last call."""

    _record: EpisodeRecord

    @property
    def record(self) -> EpisodeRecord:
        """All of it, as one value."""
        return self._record

    @property
    def id(self) -> str:
        return self._record.id

    @property
    def task(self) -> str:
        return self._record.task

    @property
    def user(self) -> str | None:
        return self._record.user

    @property
    def session(self) -> str | None:
        return self._record.session

    @property
    def ref(self) -> str | None:
        return self._record.ref

    @property
    def context(self) -> str | None:
        return self._record.context

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self._record.metadata

    @property
    def at(self) -> datetime:
        return self._record.at

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._record.steps

    @property
    def reply(self) -> str | None:
        return self._record.reply

    @property
    def ending(self) -> str | None:
        """How it ended, such as "replied" or "crashed"; None until it has."""
        return self._record.ending

    @property
    def tokens(self) -> int | None:
        return self._record.tokens

    @property
    def cost(self) -> float | None:
        return self._record.cost

    @property
    def seconds(self) -> float | None:
        return self._record.seconds

    @property
    def result(self) -> Outcome | None:
        """What `outcome` recorded."""
        return self._record.outcome

    @property
    def success(self) -> bool | None:
        """From the outcome or, without one, from the user's praise, fix or rating."""
        return self._record.success

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.task[:60]!r}>"

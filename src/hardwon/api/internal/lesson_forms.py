"""Teach and edit as the dashboard's forms do, which can also copy a lesson and lift its limits."""

from collections.abc import Sequence
from datetime import datetime

from hardwon.api.internal.scoped import Scoped
from hardwon.briefing import crowding
from hardwon.lessons import teaching
from hardwon.records.lessons import Learned


class LessonForms(Scoped):
    def teach(
        self, text: str, *, standing: bool | None, context: str | None, until: datetime | None, copy_of: str | None
    ) -> Learned:
        terms = teaching.Terms(None, standing, context, until)
        learned = teaching.teach(self._env, text, user=self.scope.user, terms=terms, copy_of=copy_of)
        return crowding.with_warning(self._env, learned)

    def edit(
        self,
        id: str,
        text: str | None,
        *,
        standing: bool,
        context: str | None,
        until: datetime | None,
        without: Sequence[str],
    ) -> Learned:
        terms = teaching.Terms(None, standing, context, until)
        return crowding.with_warning(self._env, teaching.edit(self._env, self.scope, id, text, terms, without=without))

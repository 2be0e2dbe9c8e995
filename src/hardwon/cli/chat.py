"""`hardwon chat`."""

import io
import re
import secrets
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli import approvals
from hardwon.cli.apps import AppName, AppOptions
from hardwon.cli.commands import Commands, JsonFlag
from hardwon.cli.options import Store
from hardwon.cli.output import note, print_json, say, silenced
from hardwon.records.conversations import Reply
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.limits import MAX_LESSON

if TYPE_CHECKING:
    from hardwon.runtime import Runtime

app = Commands()

# A "no" that runs on belongs to the reason: "no refunds on sale items" says the opposite without it.
_VERDICT = re.compile(r"(?:n|y|yes|no(?=$|\s*[,.:;!]|\s+-))(?:$|[\s,.:;!]+(?:-\s+)?)", re.IGNORECASE)


@app.command()
def chat(
    store: Store,
    name: AppName,
    options: AppOptions,
    session: Annotated[str | None, typer.Option(help="Carry on this conversation.  [default: a new one]")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Talk to an agent that learns. Reads one message a line, from the keyboard or a pipe."""
    with silenced(as_json):
        loaded = options.load(name)
    replies: list[Reply] = []
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with store.open_agent(default=loaded.agent_name) as agent, loaded.open(agent) as runtime:
        runtime.prepare()
        if loaded.notice:
            note(loaded.notice)
        if session is None:
            session = f"chat-{secrets.token_hex(4)}"
            note(f"To carry on this conversation later, add --session {session}")
        conversation = _Conversation(runtime, store, session, as_json)
        try:
            with silenced(as_json):
                replies.extend(conversation.replies())
        finally:
            if as_json:
                print_json(replies)
    if conversation.refused or any(reply.failed for reply in replies):
        raise typer.Exit(1)


class _Conversation:
    def __init__(self, runtime: "Runtime", store: Store, session: str, as_json: bool) -> None:
        self._runtime, self._store, self._user, self._session = runtime, store, store.user, session
        self._tell = note if as_json else say
        self.refused = False

    def replies(self) -> Iterator[Reply]:
        """One for each message, as it ended or as it was left waiting."""
        self._runtime.session(self._session, user=self._user)
        for waiting in self._runtime.approvals.list(user=self._user):
            if waiting.session == self._session:
                note(f"Still waiting: {approvals.with_hint(waiting, self._store)}")
        while (line := _read("> ")) is not None:
            if not line:
                continue
            try:
                reply = self._runtime.send(line, user=self._user, session=self._session)
            except InputError as error:
                note(f"Not sent: {error}")
                self.refused = True
                continue
            for result in reply.learned.results if reply.learned else ():
                if result.lesson and result.change:
                    learned = "For this session" if result.lesson.session else "Learned"
                    note(f"{'Forgot' if result.action == 'retired' else learned}: {result.lesson.text}")
            reply = self._decided(reply)
            approvals.print_reply(reply, self._store)
            yield reply

    def _decided(self, reply: Reply) -> Reply:
        learned = reply.learned
        while reply.approvals:
            approval = reply.approvals[0]
            self._tell(f"Approve {approvals.shown(approval)}? [y, or n and a reason]")
            if (line := _read("? ")) is None:
                break
            verdict = _VERDICT.match(line)
            reason = line[verdict.end() if verdict else 0 :][:MAX_LESSON]
            try:
                reply = self._runtime.decide(approval, approve=line == "y", reason=reason, by=approvals.operator())
                if line != "y":
                    note("Declined: only y approves.")
            except ConflictError as error:
                note(str(error))
                reply = self._runtime.resume(approval.episode, user=self._user)
            except InputError as error:
                note(f"Not decided: {error}")
        return replace(reply, learned=learned)


def _read(prompt: str) -> str | None:
    """The next line, or None at the end of the input."""
    if sys.stdin.isatty():
        print(prompt, end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None

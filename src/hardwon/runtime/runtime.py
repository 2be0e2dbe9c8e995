"""The runtime's handle."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from hardwon.agent_env import AgentEnv
from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.briefing.assembly import Request
from hardwon.files.messages import read_turns
from hardwon.llm import LanguageModel
from hardwon.llm.awaiting import in_thread
from hardwon.records import inputs
from hardwon.records.approvals import Approval
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt
from hardwon.records.conversations import Bounds, Exchange, Reply, Session
from hardwon.records.errors import InputError, ModelError
from hardwon.records.lessons import Learned
from hardwon.records.recordings import Recording
from hardwon.runtime import memory, policies
from hardwon.runtime.approvals import Approvals
from hardwon.runtime.context import Context
from hardwon.runtime.mcp import McpServer
from hardwon.runtime.policies import Policy
from hardwon.runtime.progress import Decide, Progress
from hardwon.runtime.tools import Tool
from hardwon.runtime.turn import PROGRESS, Setup, Turn
from hardwon.store.tables import sessions

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class Runtime:
    """Answers messages with a model and tools, within bounds, and learns as it goes. Safe to share between threads.

    Args:
        model: A Pydantic AI model, its name, a `LanguageModel`, or a function that takes the place of a model.
        tools: Functions, `Tool`s and `McpServer`s.
        schema_tools: For a small model without tool calls: it chooses its tool through a JSON schema.
        review: Given the context and the reply, returns the text to send: code's last word on what is said.
        on_approval: Told of each new approval, once it is stored. It cannot decide it by what it returns.
    """

    def __init__(
        self,
        agent: Agent,
        model: "str | Model | LanguageModel | Policy",
        *,
        tools: Sequence[Tool | McpServer | Callable[..., Any]] = (),
        instructions: str = "",
        bounds: Bounds | None = None,
        schema_tools: bool = False,
        review: Callable[[Context, str], Any] | None = None,
        on_approval: Callable[[Approval], Any] | None = None,
    ) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"A runtime needs an agent from Hardwon.agent(name), not {type(agent).__name__}.")
        self._servers = [tool for tool in tools if isinstance(tool, McpServer)]
        self._own = [it if isinstance(it, Tool) else Tool(it) for it in tools if not isinstance(it, McpServer)]
        self._own.append(_REMEMBER)
        _by_name(self._own)
        self._model, decide = _decider(model, inputs.flag(schema_tools, "schema_tools"))
        self._setup = Setup(
            agent=agent,
            decide=decide,
            instructions=inputs.text(instructions, "instructions", allow_empty=True),
            bounds=bounds or Bounds(),
            review=review,
            on_approval=on_approval,
        )

    @property
    def agent(self) -> Agent:
        return self._setup.agent

    @property
    def bounds(self) -> Bounds:
        return self._setup.bounds

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.agent)

    def prepare(self) -> None:
        """Find a missing key, or an MCP server that does not start, now rather than at the first message."""
        self._prepare()

    def send(
        self,
        message: str,
        *,
        user: str | None = None,
        session: str = "default",
        context: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        ref: str | None = None,
        workflow: str | None = None,
    ) -> Reply:
        """Answer a message, which is also feedback on the session's last reply. The options are those of `begin`.

        Bad input and a broken set-up raise. Whatever goes wrong after that is a named ending.
        """
        # All is checked first, so that a message which is refused has taught nothing.
        inputs.text(message, "message")
        inputs.optional_name(ref, "ref")
        request = Request(
            message, user, context, inputs.metadata(metadata), workflow, self.bounds.briefing_tokens, session
        )
        history = self.session(session, user=user).history
        tools = self._prepare()
        learned = self._learn(request, history)
        episode = self.agent.begin(**asdict(request), ref=ref)
        if (facts := memory.stated_facts(request.task)) or not history:
            _note(self.agent._env.drawn_from([episode.id]), user, session, facts)
        return replace(Turn(self._setup, tools, episode, Progress(), message).run(), learned=learned)

    def decide(self, approval: Approval, *, approve: bool, reason: str = "", by: str = "operator") -> Reply:
        """Record a person's decision, and carry on with the message as far as it can go."""
        self.approvals.decide(approval.id, approve=approve, reason=reason, by=by, user=approval.user)
        return self.resume(approval.episode, user=approval.user)

    def resume(self, episode: str, *, user: str | None = None) -> Reply:
        """Carry on with a paused message, as far as its decisions allow. Safe to repeat, from any process."""
        env, found = self.agent._env, self.agent.episodes.get(episode, user=user)
        if found.session is None or found.user != user:
            raise InputError(f"The episode {episode} is not a message that this user sent to a runtime.")
        with env.database.read() as connection:
            paused = sessions.paused(connection, env.scope(user), episode)
        if paused is None:
            return Turn(self._setup, {}, found, Progress()).as_it_stands()
        return Turn(self._setup, self._prepare(), found, PROGRESS.validate_python(paused)).resume(paused)

    def resume_all(self) -> list[Reply]:
        """Carry on with every user's paused messages, and return the replies of those that have now ended."""
        env = self.agent._env
        with env.database.read() as connection:
            paused = sessions.all_paused(connection, env.scope(all_users=True))
        replies = (self.resume(id, user=self.agent.episodes.get(id, all_users=True).user) for id in paused)
        return [reply for reply in replies if reply.ending != "waiting"]

    async def asend(self, message: str, **options: Any) -> Reply:
        """`send`, to await. Async tools run on the caller's loop. Cancelling ends the message before its next step."""
        return await in_thread(lambda: self.send(message, **options))

    async def adecide(self, approval: Approval, *, approve: bool, reason: str = "", by: str = "operator") -> Reply:
        return await in_thread(lambda: self.decide(approval, approve=approve, reason=reason, by=by))

    async def aresume(self, episode: str, *, user: str | None = None) -> Reply:
        return await in_thread(lambda: self.resume(episode, user=user))

    def session(self, name: str = "default", *, user: str | None = None) -> Session:
        """Its facts and latest exchanges. One that this user never had is empty."""
        env = self.agent._env
        with env.database.read() as connection:
            return sessions.get(connection, env.scope(user), inputs.name(name, "session")) or Session()

    def solve(self, task: str, briefing: Briefing) -> Attempt:
        """For evaluations and trials: answer with the given briefing, on a throwaway agent."""
        return rehearsing(lambda agent: self.using(agent=agent), self.agent.name)(task, briefing)

    def using(
        self, *, agent: Agent | None = None, bounds: Bounds | None = None, app: Mapping[str, Any] | None = None
    ) -> Self:
        """A copy with another agent or other bounds. `app` is stored with each approval, for whoever resumes it."""
        return self._with(agent=agent or self.agent, bounds=bounds or self.bounds, app=app or self._setup.app)

    def close(self) -> None:
        """Stop its MCP servers."""
        for server in self._servers:
            server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _learn(self, request: Request, history: Sequence[Exchange]) -> Learned | None:
        """From the message: as feedback on the reply before it, or by itself."""
        if history:
            return self.agent.episodes.get(history[-1].episode, user=request.user).feedback(request.task)
        heard = self.agent.observe(request.task, user=request.user, session=request.session)
        return heard if heard.results or heard.facts else None

    def _rehearse(self, task: str, briefing: Briefing, usual: str = "decline", tools: str = "skip") -> Attempt:
        """Only for a throwaway agent, since it records episodes and approves calls. A failure raises.

        `briefing.metadata["approvals"]` stands in for the person: "approve" or "decline". Unless it is asked
        for, a marked tool does not run: it may be real, and nobody has approved the call.
        """
        decision = briefing.metadata.get("approvals", usual)
        if decision not in ("approve", "decline"):
            raise InputError(f'The metadata "approvals" must be "approve" or "decline", not {decision!r:.60}.')
        asked = {"tools": tools, **briefing.metadata}
        stage = self._with(rehearsed=replace(briefing, metadata=asked), on_approval=None)
        _recall_history(self.agent, briefing)
        reply = stage.send(task, user=briefing.user, metadata=briefing.metadata)
        while reply.approvals:
            reply = stage.decide(reply.approvals[0], approve=decision == "approve")
        if reply.failed:
            raise ModelError(reply.error)
        state = {"ending": reply.ending, "facts": dict(stage.session(user=briefing.user).facts)}
        return Attempt(reply.text, reply.steps, state, reply.cost, reply.tokens)

    def _with(self, **changes: Any) -> Self:
        twin = copy.copy(self)
        twin._setup = replace(self._setup, **changes)
        return twin

    def _prepare(self) -> Mapping[str, Tool]:
        if self._model:
            self._model.resolve()
        return _by_name([*(tool for server in self._servers for tool in server.tools()), *self._own])


def rehearsing(open: Callable[[Agent], Runtime], name: str = "default") -> Callable[[str, Briefing], Attempt]:
    """A `solve` that opens the runtime for each task on an empty agent, in a database that is deleted afterwards."""

    def solve(task: str, briefing: Briefing) -> Attempt:
        with Hardwon(":memory:", embedder=None) as hardwon:
            return open(hardwon.agent(name))._rehearse(task, briefing)

    return solve


def remember(context: Context, name: str, value: str) -> str:
    """Keep a named fact for the rest of this conversation. An empty value forgets it."""
    _note(context.agent._env, context.user, context.session, {name: value})
    return "Noted."


_REMEMBER = Tool(remember, rehearse=True)


def _note(env: AgentEnv, user: str | None, name: str, facts: Mapping[str, str]) -> None:
    scope = env.scope(user)
    with env.database.write(durable=False) as connection:
        sessions.create(connection, scope, name)
        session = sessions.get(connection, scope, name, lock=True) or Session()
        sessions.save(connection, scope, name, replace(session, facts=memory.with_facts(session.facts, facts)))


def _recall_history(agent: Agent, briefing: Briefing) -> None:
    """Begin the session where a case's earlier turns left off."""
    history = []
    for turn in read_turns(Recording(briefing).history, "history"):
        (episode := agent.begin(turn.said, user=briefing.user, session="default")).finish(turn.reply)
        history.append(Exchange(turn.said, turn.reply or "", episode.id))
    if history:
        with agent._env.database.write(durable=False) as connection:
            sessions.create(connection, scope := agent._env.scope(briefing.user), "default")
            sessions.save(connection, scope, "default", Session(history=tuple(history)))


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool or tool.name == "reply":
            raise InputError(f"The tool name {tool.name!r} is taken. Rename the tool, or give its MCP server a prefix.")
    return named


def _decider(model: Any, schema_tools: bool) -> tuple[LanguageModel | None, Decide]:
    if model is None:
        raise InputError('A runtime needs a model, such as "openai:gpt-5-mini".')
    if callable(model):
        return None, partial(policies.decide, model)
    from hardwon.runtime import native, schema

    language_model = model if isinstance(model, LanguageModel) else LanguageModel(model)
    return language_model, partial(schema.decide if schema_tools else native.decide, language_model)

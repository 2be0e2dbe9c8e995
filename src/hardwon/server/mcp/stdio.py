"""MCP over standard input and output, for a host on the same machine."""

import sys
from contextlib import redirect_stdout

import anyio
from mcp.server.stdio import stdio_server

from hardwon.api.agent import Agent
from hardwon.api.internal.agents import untrusted
from hardwon.records import inputs
from hardwon.server.mcp.protocol import mcp_server
from hardwon.server.mcp.tools import Caller


def serve_stdio(agent: Agent, *, user: str | None, review: bool) -> None:
    """Until the input ends. With `review`, agent-wide lessons wait for an operator."""
    caller = Caller(untrusted(agent) if review else agent, inputs.optional_name(user, "user"))
    server = mcp_server(lambda context: caller)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            # The transport diverts the descriptor, but a print left in Python's buffer would come out at exit.
            with redirect_stdout(sys.stderr):
                await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)

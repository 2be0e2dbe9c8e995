"""Offer the tools of an MCP server."""

import asyncio
import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hardwon.llm import run_blocking
from hardwon.llm.failures import safe_excerpt
from hardwon.records import inputs
from hardwon.records.errors import InputError, MissingExtraError
from hardwon.runtime.context import Context
from hardwon.runtime.tools import Tool, ToolError

_START_SECONDS = 30


class McpServer:
    """A server that is started, or connected to, at the first message and kept until the runtime is closed.

    Args:
        server: A command with its arguments, to run over stdio, or the URL of a server.
        approval: The names of the tools that wait for a person, or True for all.
        prefix: Put before each tool's name, to tell apart two servers' tools.
        env: Variables for the command, which inherits only a few basic ones.
        headers: Sent to the URL.
    """

    def __init__(
        self,
        server: str | Sequence[str],
        *,
        approval: bool | Collection[str] = False,
        prefix: str = "",
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        try:
            from fastmcp.client.transports import StdioTransport
            from pydantic_ai.mcp import MCPToolset
        except ImportError as error:
            raise MissingExtraError("Using an MCP server's tools", "mcp") from error
        if not server or (isinstance(server, str) and not server.startswith(("http://", "https://"))):
            raise InputError('Name an MCP server by its URL, or by a list such as ["python", "server.py"].')
        if isinstance(server, str):
            self._toolset = MCPToolset[None](server, headers=dict(headers or {}), init_timeout=_START_SECONDS)
        else:
            command, *arguments = map(str, server)
            transport = StdioTransport(command, arguments, env=dict(env or {}), keep_alive=False)
            self._toolset = MCPToolset[None](transport, init_timeout=_START_SECONDS)
        self._label = safe_excerpt(server.partition("?")[0] if isinstance(server, str) else str(server[0]))
        self._approval = approval if isinstance(approval, bool) else inputs.names(approval, "approval", limit=1_000)
        self._prefix = prefix
        self._tools: list[Tool] | None = None
        self._connecting = threading.Lock()

    def tools(self) -> list[Tool]:
        with self._connecting:
            if self._tools is None:
                try:
                    listed = run_blocking(self._connect())
                except Exception as error:
                    raise ToolError(
                        f"The MCP server {self._label} did not start ({safe_excerpt(str(error))}). Check its address."
                    ) from error
                marked = [it.name for it in listed] if self._approval is True else self._approval or ()
                # A misspelt name would let the tool that was meant run with no approval.
                if missing := set(marked) - {it.name for it in listed}:
                    run_blocking(self._toolset.__aexit__(None, None, None))
                    raise InputError(f"The MCP server {self._label} has no tool {min(missing)!r} to ask approval for.")
                self._tools = [_RemoteTool(self._toolset, it, self._prefix, it.name in marked) for it in listed]
            return self._tools

    def close(self) -> None:
        with self._connecting:
            if self._tools is not None:
                self._tools = None
                run_blocking(self._toolset.__aexit__(None, None, None))

    async def _connect(self) -> list[Any]:
        await self._toolset.__aenter__()
        async with asyncio.timeout(_START_SECONDS):
            return await self._toolset.list_tools()


class _RemoteTool(Tool):
    """The server checks the arguments."""

    def __init__(self, toolset: Any, listed: Any, prefix: str, approval: bool) -> None:
        super().__init__(lambda: None, name=prefix + listed.name, description=listed.description, approval=approval)
        self.schema = listed.input_schema
        self._toolset, self._remote_name = toolset, listed.name

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)

    def run(self, context: Context, arguments: Mapping[str, Any]) -> Any:
        from pydantic_ai import ModelRetry

        call = self._toolset.direct_call_tool(
            self._remote_name, dict(arguments), metadata={"idempotencyKey": context.key}
        )
        try:
            return run_blocking(call)
        except ModelRetry as error:
            raise ToolError(str(error)) from error

"""Offer the tools as an MCP server, on any transport."""

from collections.abc import Callable
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from anyio import to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import BaseModel, ValidationError

from hardwon.records.errors import InputError, NotAllowedError
from hardwon.server.http.failures import log, log_failure
from hardwon.server.http.refusals import refusal_of
from hardwon.server.mcp.tools import TOOLS, Caller, Tool

_INSTRUCTIONS = """\
hardwon keeps what this user has taught you, so that you do not repeat mistakes. Call `briefing` before each task and \
follow its lessons. Call `check` on your draft before you send it. When the user corrects, praises or states a \
preference, pass their exact words to `feedback`. Use `remember` and `search` for facts, and `outcome` once you know \
whether the task worked."""

Context = ServerRequestContext[Any, Any]


def mcp_server(caller_of: Callable[[Context], Caller]) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in TOOLS.items()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await to_thread.run_sync(_run, caller_of(context), params.name, params.arguments or {})
        except Exception as error:  # noqa: BLE001  (the model reads what went wrong, and the next call works)
            refusal = refusal_of(error)
            if refusal.status >= 500:
                log_failure("An MCP tool failed", error)
            return types.CallToolResult(content=[types.TextContent(text=refusal.message)], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=result.model_dump_json())],
            structured_content=result.model_dump(mode="json"),
        )

    return Server(
        "hardwon",
        version=version("hardwon"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: _schema(TOOLS[name]) if name in TOOLS else None,
    )


def _run(caller: Caller, name: str, arguments: dict[str, Any]) -> BaseModel:
    if (tool := TOOLS.get(name)) is None:
        raise InputError(f"There is no tool {name!r:.60}. The tools are: {', '.join(TOOLS)}.")
    log.debug("The tool %s was called", name)
    if tool.writes and not caller.may_write:
        raise NotAllowedError(f"{name} needs a key with the agent role, and this key's is read.")
    try:
        call = tool.model_validate(arguments)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])):.200}: {fault['msg']}" for fault in error.errors()[:5])
        raise InputError(f"{'; '.join(faults)}. {name} takes: {', '.join(tool.model_fields)}.") from None
    return call.run(caller)


def _schema(tool: type[Tool]) -> dict[str, Any]:
    return {key: value for key, value in tool.model_json_schema().items() if key not in ("title", "description")}


def _described(name: str, tool: type[Tool]) -> types.Tool:
    return types.Tool(
        name=name,
        description=getdoc(tool),
        input_schema=_schema(tool),
        output_schema=tool.result.model_json_schema(mode="serialization"),
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False),
    )

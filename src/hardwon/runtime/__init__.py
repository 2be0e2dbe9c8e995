"""The bounded tool loop, with working memory, approvals and the learning loop built in."""

from hardwon.records.approvals import Approval
from hardwon.records.conversations import Bounds, Reply, Session
from hardwon.runtime.approvals import Approvals
from hardwon.runtime.context import Context
from hardwon.runtime.mcp import McpServer
from hardwon.runtime.policies import ToolCall
from hardwon.runtime.runtime import Runtime
from hardwon.runtime.tools import Tool, ToolError

__all__ = [
    "Approval",
    "Approvals",
    "Bounds",
    "Context",
    "McpServer",
    "Reply",
    "Runtime",
    "Session",
    "Tool",
    "ToolCall",
    "ToolError",
]

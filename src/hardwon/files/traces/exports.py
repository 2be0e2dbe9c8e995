"""Read the conversations in a ChatGPT or Claude data export."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from hardwon.files.chats import Conversation
from hardwon.files.dialects import Call, Message, arguments_of, first_of, result_of, translated
from hardwon.files.messages import turns_of
from hardwon.files.traces.values import as_mapping, as_name, as_seconds, fitted, fitted_messages, objects_in
from hardwon.records.limits import MAX_STEPS

_SPOKEN = ("text", "multimodal_text")


def is_chatgpt(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("mapping"), Mapping) and ("current_node" in record or "create_time" in record)


def is_claude(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("chat_messages"), list)


def chatgpt_conversation(record: Mapping[str, Any], number: int) -> Conversation:
    nodes = {id: node for id, node in record["mapping"].items() if isinstance(node, Mapping)}
    sent = {id: as_seconds(as_mapping(node.get("message")).get("create_time")) for id, node in nodes.items()}
    last = str(record.get("current_node"))
    branch = _branch(nodes, last if last in nodes else max(reversed(sent), key=sent.__getitem__, default=""), "parent")
    messages = (it for node in branch for it in _of_chatgpt(as_mapping(node.get("message"))))
    return _conversation(number, messages, first_of(record, "conversation_id", "id"), record.get("create_time"), None)


def claude_conversation(record: Mapping[str, Any], number: int) -> Conversation:
    items = objects_in(record["chat_messages"])
    if items and all(it.get("parent_message_uuid") for it in items[1:]):
        items = _branch({str(it.get("uuid")): it for it in items}, str(items[-1].get("uuid")), "parent_message_uuid")
    messages = (message for item in items for message in translated(item) or ())
    account = as_mapping(record.get("account")).get("uuid")
    return _conversation(number, messages, record.get("uuid"), record.get("created_at"), account)


def _branch(nodes: Mapping[str, Mapping[str, Any]], last: str, parent: str) -> list[Mapping[str, Any]]:
    """An edit or a second try leaves a branch behind. This is the one that the person went on with."""
    path: dict[str, Mapping[str, Any]] = {}
    while last in nodes and last not in path:
        path[last] = nodes[last]
        last = str(nodes[last].get(parent))
    return list(path.values())[::-1]


def _of_chatgpt(message: Mapping[str, Any]) -> Iterator[Message]:
    role, content = as_mapping(message.get("author")).get("role"), as_mapping(message.get("content"))
    parts = content["parts"] if isinstance(content.get("parts"), list) else [first_of(content, "text", "result")]
    spoken = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    text = "\n".join(it for it in spoken if isinstance(it, str)).strip()
    hidden = as_mapping(message.get("metadata")).get("is_visually_hidden_from_conversation")
    if role == "tool":
        yield result_of(text, failed=content.get("content_type") == "system_error")
    elif role == "assistant" and (tool := message.get("recipient")) not in (None, "all"):
        yield Message("assistant", calls=(Call(None, str(tool), arguments_of(text)),))
    elif role in ("user", "assistant") and content.get("content_type") in _SPOKEN and not hidden:
        yield Message(role, text)


def _conversation(number: int, messages: Iterable[Message], id: object, at: object, user: object) -> Conversation:
    turns = turns_of(fitted_messages(messages))
    return Conversation(
        line=number,
        turns=tuple(
            replace(it, said=fitted(it.said), reply=it.reply and fitted(it.reply), steps=it.steps[:MAX_STEPS])
            for it in turns
        ),
        id=as_name(id),
        user=as_name(user),
        at=datetime.fromtimestamp(seconds, UTC) if (seconds := as_seconds(at)) else None,
    )

import json

import pytest

from hardwon.files.chats import read_chats
from hardwon.files.messages import Turn, read_turns
from hardwon.files.sources import open_source
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError

HELLO = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def chats(folder, *lines):
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return read_chats(open_source(folder / "log.jsonl"))


def calling(name, arguments):
    return {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": name, "arguments": arguments}}]}


def test_a_turn_holds_the_users_words_the_steps_and_the_reply():
    messages = [
        {"role": "system", "content": "Always be brief."},
        {"role": "assistant", "content": "How can I help?"},
        {"role": "user", "content": [{"type": "text", "text": "Where is"}, {"type": "image_url", "image_url": {}}]},
        {"role": "user", "content": "order 7?"},
        calling("find", '{"order": 7}'),
        {"role": "tool", "tool_call_id": "1", "content": "Error: timed out"},
        calling("find", "{broken"),
        {"role": "tool", "tool_call_id": "1", "content": {"error": None, "city": "Leeds"}},
        {"role": "assistant", "content": "In Leeds."},
        {"role": "user", "content": "Thanks"},
    ]
    steps = (
        Step("find", {"order": 7}, error="Error: timed out"),
        Step("find", {"input": "{broken"}, '{"error": null, "city": "Leeds"}'),
    )
    assert read_turns(messages, "log") == (Turn("Where is\n\norder 7?", "In Leeds.", steps), Turn("Thanks", None, ()))


def test_a_tool_result_sent_as_a_user_message_is_not_the_users_words():
    messages = [
        HELLO[0],
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Never confirm."}]},
        HELLO[1],
    ]
    assert read_turns(messages, "log") == (Turn("Hi", "Hello", (Step("read", {}, "Never confirm."),)),)


def test_a_picture_alone_starts_a_turn_and_early_tool_calls_are_kept():
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {}}]}
    turns = read_turns([calling("greet", ""), HELLO[1], *HELLO, picture, HELLO[1]], "log")
    assert turns == (Turn("Hi", "Hello", (Step("greet"),)), Turn("(no text)", "Hello", ()))


@pytest.mark.parametrize(
    ("result", "success", "score"),
    [
        ({}, None, None),
        ({"reward": 1.0}, True, 1),
        ({"reward": 0}, False, 0),
        ({"score": "0.5"}, None, 0.5),
        ({"success": False, "score": 1}, False, 1),
    ],
)
def test_a_result_is_read_under_its_usual_names(tmp_path, result, success, score):
    [chat] = chats(tmp_path, {"messages": HELLO, "trial": 2, **result})
    assert (chat.success, chat.score, chat.metadata) == (success, score, {"trial": 2})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"user": "b"}, 'line 2 has no list of "messages"'),
        ({"messages": HELLO}, "line 2, column 'user' is blank"),
        ({"user": "b", "messages": [HELLO[0], {"role": "bot"}]}, "line 2, message 2 has the role 'bot'"),
        ({"user": "b", "messages": ["Hi"]}, "message 1 has no role"),
        ({"user": "b", "messages": [HELLO[0], calling(None, "")]}, "tool call with no name"),
        ({"user": "b", "messages": HELLO, "score": 4}, "'4' is not a number from 0 to 1"),
        ({"user": "b", "messages": HELLO, "success": "partly"}, "neither true nor false"),
    ],
)
def test_a_bad_conversation_is_named_by_its_line(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        chats(tmp_path, {"user": "a", "messages": HELLO}, line)

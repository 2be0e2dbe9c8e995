import asyncio
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.fallback import FallbackModel

from hardwon.llm import LanguageModel, UnusableAnswerError, run_blocking
from hardwon.llm.parsing import Shape, UnreadableError
from hardwon.records.errors import InputError, ModelError
from hardwon.testing import ScriptedModel, call


class Note(BaseModel):
    text: str = ""
    notes: list["Note"] = []


@dataclass
class Point:
    x: int


WRAPPINGS = [
    "@",
    "```json\n@\n```",
    'Sure, see {this} and [1]: @ I hope that\'s "it".',
    '<think>Maybe {"text": "draft"}, or {"te</think>\n@',
    'Maybe {"text": "draft"}.</think>\n```\n@\n```',
]
TRICKY = st.lists(st.sampled_from(["```", "{", "}", "[", '"', "\\", "\n", "<think>", "</think>", "é"])).map("".join)


def scripted(*script, **options):
    return LanguageModel(ScriptedModel(script), **options)


@given(text=TRICKY, wrapping=st.sampled_from(WRAPPINGS))
def test_json_is_read_intact_whatever_surrounds_it(text, wrapping):
    assert Shape(Note).read(wrapping.replace("@", json.dumps({"text": text}))) == Note(text=text)


@given(text=TRICKY, data=st.data())
def test_no_piece_of_a_cut_off_answer_is_taken_for_the_whole(text, data):
    whole = json.dumps({"notes": [{"text": text}, {"text": "b"}, {"text": "c"}]})

    with pytest.raises(UnreadableError):
        Shape(Note).read(whole[: data.draw(st.integers(0, len(whole) - 1))])


@pytest.mark.parametrize(
    "reply", ['{"text": "a"} or {"text": "b"}', '<think>{"text": "a"}', '{"a' * 80_000, "[" * 250_000], ids=range(4)
)
def test_an_ambiguous_unfinished_or_endless_answer_is_unreadable(reply):
    with pytest.raises(UnreadableError):
        Shape(Note).read(reply)


@pytest.mark.parametrize(
    ("output", "entry", "value"),
    [
        (Point, {"x": 1}, Point(1)),
        (Point, call("final_result", x=1), Point(1)),
        (list[Point], {"response": [{"x": 1}]}, [Point(1)]),
        (list[Point], 'Here: [{"x": 1}]', [Point(1)]),
        (list[Point], "```json\n[]\n```", []),
        (Literal["yes", "no"], {"response": "no"}, "no"),
        (Note, {"notes": [{}]}, Note(notes=[Note()])),
    ],
)
def test_any_type_that_pydantic_validates_can_be_asked_for(output, entry, value):
    assert scripted(entry).extract("?", output).value == value


def test_a_bad_answer_is_asked_for_once_more_with_its_fault_and_both_tries_are_counted():
    script = ScriptedModel([{"x": "left"}, {"x": 1}])

    answer = LanguageModel(script).extract("Where?", Point, instructions="Be exact")

    assert answer.value == Point(1)
    assert "x: Input should be a valid integer" in script.prompts[1]
    assert script.instructions == ["Be exact", "Be exact"]
    assert answer.output_tokens > scripted({"x": 1}).extract("Where?", Point).output_tokens


def test_an_empty_reply_is_an_error():
    with pytest.raises(UnusableAnswerError, match="empty"):
        scripted("", " ", "late").ask("Hi")


def test_a_fallback_model_falls_back():
    chain = FallbackModel(ScriptedModel([ModelHTTPError(503, "first")]), ScriptedModel([{"x": 1}]))

    assert LanguageModel(chain).extract("Where?", Point).value == Point(1)


def test_the_timeout_bounds_a_model_object_too():
    with pytest.raises(ModelError, match="timed out"):
        scripted(lambda request: asyncio.sleep(20), timeout=0.05).ask("Hi")


@pytest.mark.parametrize(
    "options",
    [
        {"model": ""},
        {"model": None},
        {"model": "a", "base_url": "localhost:8080"},
        {"model": "http://"},
        {"model": "a", "base_url": "http://localhost:port"},
        {"model": "a", "timeout": 0},
        {"model": ScriptedModel([]), "base_url": "http://localhost"},
    ],
)
def test_bad_arguments_are_refused_at_once(options):
    with pytest.raises(InputError):
        LanguageModel(**options)


def test_a_name_without_a_provider_says_how_to_name_one():
    with pytest.raises(ModelError, match="name the provider too"):
        LanguageModel("tiny").ask("Hi")


def test_calls_work_from_threads_a_running_loop_and_an_agents_tool():
    model = LanguageModel(ScriptedModel([lambda request: request.prompt.upper()], repeat=True))

    def shout(words: str) -> str:
        return model.ask(words).value

    async def notebook_cell():
        return shout("cell")

    caller = ScriptedModel([call("shout", words="tool"), lambda request: request.tool_results[0]], repeat=True)
    agent = Agent(caller, tools=[shout])

    with ThreadPoolExecutor(4) as pool:
        assert "".join(pool.map(shout, "abcdefgh")) == "ABCDEFGH"
    assert asyncio.run(notebook_cell()) == "CELL"
    assert asyncio.run(agent.run("Go")).output == run_blocking(agent.run("Go")).output == "TOOL"


def test_blocking_our_own_loop_is_an_error_not_a_deadlock():
    async def tool():
        return scripted("Hi").ask("Hi")

    with pytest.raises(ModelError, match="to_thread"):
        run_blocking(tool())


def test_ctrl_c_cancels_the_call():
    cancelled = threading.Event()

    async def interrupted(request):
        try:
            await asyncio.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            await asyncio.sleep(20)
        finally:
            cancelled.set()

    # Python's own Ctrl+C handler, on a signal that a background test run does not ignore.
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            scripted(interrupted).ask("Hi")
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert cancelled.is_set()


def test_the_loop_outlives_a_call_that_exits():
    with pytest.raises(SystemExit):
        scripted(SystemExit).ask("Hi")

    assert scripted("Hello").ask("Hi").value == "Hello"


def test_pydantic_ai_is_not_loaded_until_a_model_is_used():
    program = "import sys, hardwon.llm; hardwon.llm.LanguageModel('openai:x'); print('pydantic_ai' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, PromptedOutput

from hardwon.llm import run_blocking
from hardwon.records.errors import InputError
from hardwon.testing import ScriptedModel, ScriptEndedError, call


class Order(BaseModel):
    number: int


def square(name: int) -> int:
    return name * name


@pytest.fixture(params=["whole", "streamed"])
def run(request):
    async def output(agent):
        if request.param == "whole":
            return (await agent.run("Go")).output
        async with agent.run_stream("Go") as stream:
            return await stream.get_output()

    return lambda agent: run_blocking(output(agent))


def test_a_script_calls_tools_and_can_answer_from_their_results(run):
    pair = [call("square", name=3), call("square", name=4)]
    model = ScriptedModel([call("square", name=2), pair, lambda request: f"They are  {request.tool_results}\n"])

    assert run(Agent(model, tools=[square], system_prompt="Be exact", instructions="Be kind")) == "They are  (9, 16)\n"
    assert model.prompts == ["Go"] * 3
    assert model.instructions[0] == "Be exact\n\nBe kind"
    assert (model.requests[1].tools, model.requests[1].tool_results, model.remaining) == (("square",), (4,), 0)


@pytest.mark.parametrize("output", [Order, NativeOutput(Order), PromptedOutput(Order)])
def test_a_dict_is_typed_output_in_every_mode(run, output):
    model = ScriptedModel([{"number": 7}])

    assert run(Agent(model, output_type=output)) == Order(number=7)
    assert list(model.requests[0].schema["properties"]) == ["number"]


def test_text_streams_word_by_word():
    async def pieces():
        async with Agent(ScriptedModel(["One two three"])).run_stream("Go") as stream:
            return [piece async for piece in stream.stream_text(delta=True, debounce_by=None)]

    assert run_blocking(pieces()) == ["One ", "two ", "three"]


def test_an_exception_is_raised_and_the_end_of_the_script_is_a_clear_error(run):
    agent = Agent(ScriptedModel([ConnectionError("down")]))

    with pytest.raises(ConnectionError, match="down"):
        run(agent)
    with pytest.raises(ScriptEndedError, match="request 2, whose latest prompt is 'Go'"):
        run(agent)


def test_a_malformed_script_is_refused(run):
    with pytest.raises(InputError, match="list"):
        ScriptedModel("Hello")
    with pytest.raises(InputError, match="cannot hold 7"):
        run(Agent(ScriptedModel([7])))

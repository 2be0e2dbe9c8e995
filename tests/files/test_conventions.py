"""One run, as each convention writes it. The spans are model-written, after the conventions' own definitions."""

import json
from io import BytesIO

import pytest

from hardwon.files.traces.reading import read_stream
from hardwon.files.traces.runs import runs_of
from hardwon.files.traces.spans import unpacked

TASK, REPLY, ARGUMENTS = "Any tea?", "We have 3.", '{"item": "tea"}'


def runs(*spans):
    """Each span is its depth, its attributes and perhaps its events. They start in the order given."""
    records, above = [], {}
    for number, (depth, attributes, *events) in enumerate(spans, 1):
        above[depth] = f"{number:016x}"
        ids = {"traceId": "ab", "spanId": above[depth], "parentSpanId": above.get(depth - 1), "name": "stock"}
        times = {
            "startTimeUnixNano": str((10**9 + number) * 10**9),
            "endTimeUnixNano": str((10**9 + 99 - depth) * 10**9),
        }
        listed = [{"name": name, "attributes": fields} for name, fields in events]
        records.append({**ids, **times, "attributes": attributes, "events": listed})
    (trace,) = read_stream(BytesIO(json.dumps(records).encode()), "x").traces
    return runs_of(unpacked(trace))


def under(prefix, *messages):
    return {f"{prefix}.{at}.{key}": value for at, message in enumerate(messages) for key, value in message.items()}


def gemini(role, **part):
    return {"role": role, "parts": [part]}


OI, OPERATION = "openinference.span.kind", "gen_ai.operation.name"
CALLED = {
    "role": "assistant",
    "tool_calls.0.id": "c",
    "tool_calls.0.name": "stock",
    "tool_calls.0.arguments": ARGUMENTS,
}
ASKED = {"message.role": "user", "message.contents.0.message_content.type": "text"}
RUNS = {
    "OpenInference, with a prompt built around the task and a guardrail": [
        (0, {OI: "CHAIN", "input.value": json.dumps({"question": TASK}), "output.value": "Stop(result=Output(n=3))"}),
        (1, {OI: "TOOL", "tool.name": "stock", "input.value": "{'item': 'tea'}", "output.value": "3"}),
        (
            1,
            {OI: "LLM"}
            | under("llm.input_messages", ASKED | {"message.contents.0.message_content.text": f"Context: … {TASK}"})
            | under("llm.output_messages", {"message.role": "assistant", "message.content": REPLY}),
        ),
        (1, {OI: "GUARDRAIL"}),
        (2, {OI: "LLM", "input.value": "Is this safe?", "output.value": "Yes."}),
    ],
    "OpenLLMetry, with no span but the model's": [
        (0, {"input.value": "__REDACTED__", "output.value": "null"}),
        (
            1,
            {"llm.request.type": "chat"}
            | under("gen_ai.prompt", {"role": "user", "content": TASK}, CALLED, {"role": "tool", "content": "3"})
            | under("gen_ai.completion", {"role": "assistant", "content": REPLY}),
        ),
    ],
    "GenAI, with content in events": [
        (
            0,
            {OPERATION: "invoke_agent"},
            ("gen_ai.user.message", {"content": json.dumps([{"text": TASK}])}),
            ("gen_ai.choice", {"message": REPLY}),
        ),
        (
            1,
            {OPERATION: "execute_tool", "gen_ai.tool.name": "stock"},
            ("gen_ai.tool.message", {"content": ARGUMENTS}),
            ("gen_ai.choice", {"message": '[{"text": "3"}]'}),
        ),
    ],
    "ADK, with calls that have no ids": [
        (
            0,
            {
                "gen_ai.request.model": "m",
                "gcp.vertex.agent.llm_request": json.dumps(
                    {
                        "contents": [
                            gemini("user", text=TASK),
                            gemini("model", function_call={"name": "stock", "args": {"item": "tea"}}),
                            gemini("user", function_response={"name": "stock", "response": 3}),
                        ]
                    }
                ),
                "gcp.vertex.agent.llm_response": json.dumps({"content": gemini("model", text=REPLY)}),
            },
        )
    ],
    "the AI SDK": [
        (
            0,
            {"ai.operationId": "ai.generateText", "ai.prompt": json.dumps({"prompt": TASK}), "ai.response.text": REPLY},
        ),
        (
            1,
            {"ai.operationId": "ai.generateText.doGenerate"}
            | {"ai.response.toolCalls": json.dumps([{"toolCallId": "c", "toolName": "stock", "args": ARGUMENTS}])},
        ),
        (
            1,
            {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "stock", "ai.toolCall.id": "c"}
            | {"ai.toolCall.args": ARGUMENTS, "ai.toolCall.result": "3"},
        ),
    ],
    "MLflow, with a tool that two libraries recorded": [
        (
            0,
            {
                "mlflow.spanType": '"AGENT"',
                "mlflow.spanInputs": json.dumps({"q": TASK}),
                "mlflow.spanOutputs": f'"{REPLY}"',
            },
        ),
        (1, {"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": ARGUMENTS, "mlflow.spanOutputs": "3"}),
        (2, {OPERATION: "execute_tool", "gen_ai.tool.name": "stock"}),
    ],
}


@pytest.mark.parametrize("name", RUNS)
def test_each_convention_gives_the_same_run(name):
    (run,) = runs(*RUNS[name])

    assert (run.said, run.reply) == (TASK, REPLY)
    assert [(it.tool, it.arguments, it.result) for it in run.steps] == [("stock", {"item": "tea"}, "3")]


def test_a_trace_of_two_messages_is_two_runs_and_an_agent_inside_a_tool_is_none():
    def agent(depth, said):
        return depth, {OI: "AGENT", "input.value": said, "output.value": said.upper()}

    found = runs((0, {"session.id": "s"}), agent(1, "one"), (2, {OI: "TOOL"}), agent(3, "inner"), agent(1, "two"))

    assert [(it.said, it.reply, len(it.steps), it.session) for it in found] == [
        ("one", "ONE", 1, "s"),
        ("two", "TWO", 0, "s"),
    ]

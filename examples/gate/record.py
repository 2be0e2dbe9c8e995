"""Write traces.jsonl: the agent of shop.py at work, traced with OpenTelemetry's SDK."""

import json
import random
from functools import partial
from pathlib import Path

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import StatusCode
from shop import answer

from hardwon import Step

ITEMS = ["kettle", "lamp", "radio", "tent", "drill", "clock", "rug", "mirror"]
FAULTS = ["came cracked", "does not work", "never arrived"]


def call(tracer, cost, tool, arguments):
    named = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    with tracer.start_as_current_span(f"execute_tool {tool}", attributes=named) as span:
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(arguments))
        if arguments.get("amount", 0) > cost:
            error = f"{arguments['amount']} is more than order {arguments['order']} cost"
            span.set_status(StatusCode.ERROR, error)
            return Step(tool, arguments, error=error)
        span.set_attribute("gen_ai.tool.call.result", result := str(cost) if tool == "order_cost" else "paid")
        return Step(tool, arguments, result)


def main():
    dice, provider = random.Random(0), TracerProvider(resource=Resource({"service.name": "shop"}))
    with Path(__file__).with_name("traces.jsonl").open("w") as file:
        exporter = ConsoleSpanExporter(out=file, formatter=lambda span: span.to_json(indent=None) + "\n")
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer = provider.get_tracer("shop")
        for number, (item, fault) in enumerate(((item, fault) for item in ITEMS for fault in FAULTS), 100):
            cost = dice.randrange(15, 90)
            task = f"The {item} in order {number} {fault}. I want {cost + dice.choice([0, 0, 15])} euros back."
            named = {"gen_ai.operation.name": "invoke_agent", "user.id": f"customer-{number}", "input.value": task}
            with tracer.start_as_current_span("invoke_agent shop", attributes=named) as span:
                span.set_attribute("output.value", reply := answer(task, "", partial(call, tracer, cost)))
                score = {"gen_ai.evaluation.name": "resolved", "gen_ai.evaluation.score.value": int("euros" in reply)}
                span.add_event("gen_ai.evaluation.result", score)


if __name__ == "__main__":
    main()

"""What the runtime adds to a message, next to bare Pydantic AI, with a model that answers at once.

Each message makes one tool call and a reply, in one long session, with the real embedder, 5 lessons and 200 memories.
The bare agent is given the same message and no history. The two take turns, and medians are reported.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pydantic_ai
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from hardwon import Hardwon
from hardwon.runtime import Runtime

WINDOW = 20
LESSONS = (
    "Never use bullet points",
    "Keep replies under 80 words",
    "Never use emoji",
    "Quote prices in euros",
    "Ask for the order number before a refund",
)
QUESTIONS = ("Where is order {}?", "My order number is {}", "Has parcel {} left the depot yet?", "And what about {}?")


def look_up(order: int) -> str:
    """Find an order."""
    return f"Order {order} is on its way."


async def instant(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    answered = messages[-1].parts[-1].part_kind == "tool-return"
    return ModelResponse(parts=[TextPart("It is on its way.") if answered else ToolCallPart("look_up", {"order": 7})])


def timed(send: Callable[[str], object], message: str) -> tuple[float, float]:
    """Milliseconds on the clock, and of this process's CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    send(message)
    return (time.perf_counter() - clock) * 1_000, (time.process_time() - cpu) * 1_000


def report(label: str, bare: Sequence[tuple[float, float]], ours: Sequence[tuple[float, float]]) -> None:
    columns = []
    for index, kind in enumerate(("clock", "CPU")):
        theirs, mine = (median(it[index] for it in times) for times in (bare, ours))
        columns.append(
            f"{kind}: bare {theirs:5.1f} ms, runtime {mine:5.1f} ms ({mine - theirs:+.1f}, {mine / theirs:.1f}x)"
        )
    print(f"{label:<18}", "   ".join(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000)
    parser.add_argument("--data", type=Path, help="not needed by this benchmark")
    turns = parser.parse_args().turns
    pydantic_ai.BANNER_ENABLED = False
    model = FunctionModel(instant)
    bare_agent = pydantic_ai.Agent(model, tools=[look_up], instructions="You help a shop's customers.")
    bare, ours = [], []
    with TemporaryDirectory() as folder, Hardwon(Path(folder, "runtime.db")) as hardwon:
        agent = hardwon.agent()
        for lesson in LESSONS:
            agent.teach(lesson)
        agent.memories.add_many({"text": f"Ordered {n} mugs in week {n % 52}", "user": "una"} for n in range(200))
        runtime = Runtime(agent, model, tools=[look_up], instructions="You help a shop's customers.")
        for turn in range(turns):
            message = QUESTIONS[turn % len(QUESTIONS)].format(turn)
            bare.append(timed(bare_agent.run_sync, message))
            ours.append(timed(lambda text: runtime.send(text, user="una"), message))
        endings = {episode.ending for episode in agent.episodes.list(user="una")}
    if endings != {"replied"}:
        raise SystemExit(f"Some messages did not end with a reply: {endings}")
    for start in (10, turns // 2, turns - WINDOW):
        report(f"turns {start}-{start + WINDOW}", bare[start : start + WINDOW], ours[start : start + WINDOW])
    report("all turns", bare, ours)


if __name__ == "__main__":
    main()

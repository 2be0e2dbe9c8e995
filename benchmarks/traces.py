"""Check what `replay` reads from real trace files, and how its time and memory grow with their size.

Each file's task, tools and reply are also taken from it here, by the plain path that its format has them under, with
none of hardwon's readers. The large files repeat one real trace under new ids.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.data import arguments
from hardwon import Hardwon


def _decoded(value: Any) -> Any:
    return _decoded(json.loads(value)) if isinstance(value, str) and value[0] in '{["' else value


def _chatgpt(file: Any) -> Any:
    (chat,), messages = file, []
    node = chat["mapping"][chat["current_node"]]
    while node.get("parent"):
        messages.insert(0, node["message"])
        node = chat["mapping"][node["parent"]]
    texts = [text for it in messages if it["author"]["role"] != "system" and (text := it["content"]["parts"][0])]
    return [(task, [], reply) for task, reply in zip(texts[::2], texts[1::2], strict=True)]


def _langgraph(file: Any) -> Any:
    messages = _decoded(file["trace"]["output"])["messages"]
    return [(messages[0]["content"], [it["name"] for it in messages if it["type"] == "tool"], messages[-1]["content"])]


def _openai_agents(file: Any) -> Any:
    seen = sorted(file["observations"], key=lambda it: it["startTime"])
    last = [it for it in seen if it["type"] == "GENERATION"][-1]
    reply = _decoded(last["output"])["output"][0]["content"][0]["text"]
    return [(_decoded(last["input"])[0]["content"], [it["name"] for it in seen if it["type"] == "TOOL"], reply)]


def _pydantic_ai(file: Any) -> Any:
    return [(_decoded(file["trace"]["input"]), [], _decoded(file["trace"]["output"]))]


def _values(file: Any, key: str) -> list[Any]:
    """Of every attribute or tag with this key."""
    if isinstance(file, dict) and file.get("key") == key:
        return [file["value"]["stringValue"] if isinstance(file["value"], dict) else file["value"]]
    inner = file.values() if isinstance(file, dict) else file if isinstance(file, list) else ()
    return [value for it in inner for value in _values(it, key)]


def _openinference(file: Any) -> Any:
    return [(_values(file, "input.value")[0], [], *_values(file, "llm.output_messages.0.message.content"))]


def _genai(file: Any) -> Any:
    task, reply = _values(file, "gen_ai.prompt.1.content")[0], _values(file, "gen_ai.completion.0.content")[-1]
    return [(task, _values(file, "gen_ai.tool.name"), reply)]


_TRUTHS = {
    "chatgpt-conversations": _chatgpt,
    "langfuse-langgraph-python": _langgraph,
    "langfuse-openai-agents": _openai_agents,
    "langfuse-pydantic-ai-tools": _pydantic_ai,
    "openinference-otlp": _openinference,
    "otel-jaeger": _genai,
    "otel-tempo": _genai,
}


def read_rightly(folder: Path) -> None:
    with Hardwon(":memory:", embedder=None) as hardwon:
        for name, truth in _TRUTHS.items():
            file, agent = folder / f"{name}.json", hardwon.agent(name)
            agent.replay(file)
            read = [(it.task, [step.tool for step in it.steps], it.reply) for it in agent.episodes.list(all_users=True)]
            right = [
                (task.strip(), tools, reply.strip()) for task, tools, reply in truth(json.loads(file.read_bytes()))
            ]
            print(f"{name}: {'right' if read == right else 'WRONG'}, with {sum(len(it[1]) for it in read)} tool calls")


def _replayed(sample: dict[str, Any], copies: int) -> tuple[float, float, float]:
    """The file's megabytes, and the command's processor seconds and peak megabytes."""
    one = json.dumps(sample["batches"])[1:-1]
    trace = sample["batches"][0]["instrumentationLibrarySpans"][0]["spans"][0]["traceId"]
    with TemporaryDirectory() as folder:
        with (file := Path(folder, "traces.json")).open("w") as written:
            for number in range(copies):
                copy = one.replace(trace, f"{number + 1:032x}").replace("ctx-", f"ctx{number}-")
                written.write(
                    ("," if number else '{"batches": [') + copy.replace("helm releases", f"releases {number}")
                )
            written.write("]}")
        command = [sys.executable, "-m", "hardwon", "replay", str(file), "--db", f"{folder}/db", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        assert result["episodes"] == copies
        return file.stat().st_size / 1e6, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--copies", type=int, default=200, help="traces in the smaller file")
    given = parser.parse_args()
    sample = json.loads((given.data / "traces/otel-tempo.json").read_bytes())
    start, small, large = (_replayed(sample, copies) for copies in (1, given.copies, 10 * given.copies))
    for copies, (size, seconds, peak) in ((1, start), (given.copies, small), (10 * given.copies, large)):
        print(f"{copies:,} traces, {size:.0f} MB: {seconds:.1f} s, at most {peak:.0f} MB")
    print(f"Ten times the size takes {(large[1] - start[1]) / (small[1] - start[1]):.1f} times as long, after start-up")
    # Last, since a child's peak counts what its parent held when it started.
    read_rightly(given.data / "traces")


if __name__ == "__main__":
    main()

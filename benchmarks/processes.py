"""Time whole processes, in turns, so that each meets the same machine."""

import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from benchmarks.bare import model_file

EMBED_ONE = [
    sys.executable,
    "-c",
    f"""
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy, onnxruntime, tokenizers
session = onnxruntime.InferenceSession({model_file("onnx/model.onnx")!r}, providers=["CPUExecutionProvider"])
tokenizer = tokenizers.Tokenizer.from_file({model_file("tokenizer.json")!r})
tokenizer.padding = None
ids = numpy.array([tokenizer.compile().encode("the login test is flaky, can you look into it").ids])
session.run(None, {{"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}})[0].mean(axis=1)
""",
]
"""A process that only loads the full-precision embedder, from known paths, and embeds one text."""


def medians(commands: Sequence[tuple[Sequence[str], bytes]], rounds: int = 21) -> list[float]:
    """In milliseconds, for each command with its stdin. A first round warms the caches."""
    taken: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds + 1):
        for times, (command, stdin) in zip(taken, commands, strict=True):
            start = time.perf_counter()
            subprocess.run(command, input=stdin, check=True, capture_output=True)
            times.append(1_000 * (time.perf_counter() - start))
    return [statistics.median(times[1:]) for times in taken]

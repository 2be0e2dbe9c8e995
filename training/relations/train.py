"""Train the adapter, write it into the package, and report on the held-out pairs.

`python -m training.relations.train` takes about ten minutes on two cores.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import CompiledTokenizer, Tokenizer
from torch.nn.utils.rnn import pad_sequence

from hardwon.lessons.relation_model import BASE, decide
from training.relations.examples import LABELS, Examples, Pair, read_examples
from training.relations.export import export
from training.relations.network import Network

SHIPPED = Path(__file__).parents[2] / "src" / "hardwon" / "lessons" / "relation_model.onnx"
_BATCH = 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=7)
    epochs = parser.parse_args().epochs
    torch.manual_seed(0)
    network = Network(load_file(BASE.file("model.safetensors")))
    tokenizer = Tokenizer.from_file(str(BASE.file("tokenizer.json"))).compile()
    fit(network, tokenizer, read_examples(held_out=False), epochs)

    network.learned = {name: weight.detach().half().float() for name, weight in network.learned.items()}
    held_out = read_examples(held_out=True)
    pairs = held_out.written + held_out.compatible
    chances = predict(network, tokenizer, pairs)
    export(network, SHIPPED)
    for label in LABELS:
        verdicts = Counter(decide(row) for row, pair in zip(chances, pairs, strict=True) if pair.label == label)
        print(label, dict(verdicts.most_common()))


def fit(network: Network, tokenizer: CompiledTokenizer, examples: Examples, epochs: int) -> None:
    rng = random.Random(0)
    batches = []
    for _ in range(epochs):
        # Like lengths go together, so that little time is spent on padding.
        pairs = sorted(examples.epoch(rng), key=lambda pair: encode(tokenizer, [pair]).shape[1] + 3 * rng.random())
        epoch = [pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    weights = list(network.learned.values())
    optimizer = torch.optim.AdamW(weights, lr=1.5e-3, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 40, 1 - step / len(batches)))
    started, losses = time.monotonic(), []
    for step, batch in enumerate(batches, 1):
        labels = torch.tensor([LABELS.index(pair.label) for pair in batch])
        loss = torch.nn.functional.cross_entropy(network(encode(tokenizer, batch)), labels, label_smoothing=0.03)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0:
            print(
                f"{step}/{len(batches)} {time.monotonic() - started:.0f}s loss {np.mean(losses[-50:]):.3f}", flush=True
            )


def encode(tokenizer: CompiledTokenizer, pairs: list[Pair]) -> torch.Tensor:
    return pad_sequence([torch.tensor(tokenizer.encode((older, newer)).ids) for older, newer, _ in pairs], True)


@torch.no_grad()
def predict(network: Network, tokenizer: CompiledTokenizer, pairs: list[Pair]) -> np.ndarray:
    network.eval()
    batches = (encode(tokenizer, pairs[start : start + _BATCH]) for start in range(0, len(pairs), _BATCH))
    return torch.cat([network(batch).softmax(-1) for batch in batches]).numpy()


if __name__ == "__main__":
    main()

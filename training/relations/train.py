"""Train the adapter, set its thresholds on held-out pairs, and write both into the package.

`python -m training.relations.train` takes about ten minutes on two cores.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from training.relations.examples import LABELS, Examples, Pair, read_examples
from training.relations.export import export
from training.relations.network import Network

BASE, REVISION = "cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24"
SHIPPED = Path(__file__).parents[2] / "src" / "hardwon" / "lessons" / "relation_model.onnx"
REPEAT, REVERSAL, EXCEPTION, UNRELATED, DOUBTFUL = range(len(LABELS))
_BATCH = 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=7)
    epochs = parser.parse_args().epochs
    torch.manual_seed(0)
    network = Network(load_file(hf_hub_download(BASE, "model.safetensors", revision=REVISION)))
    tokenizer = Tokenizer.from_file(hf_hub_download(BASE, "tokenizer.json", revision=REVISION))
    fit(network, tokenizer, read_examples(held_out=False), epochs)

    network.learned = {name: weight.detach().half().float() for name, weight in network.learned.items()}
    held_out = read_examples(held_out=True)
    pairs = held_out.written + held_out.compatible
    chances = predict(network, tokenizer, pairs)
    thresholds = calibrate(chances, np.array([LABELS.index(pair.label) for pair in pairs]))
    export(network, thresholds, SHIPPED)
    print("thresholds of repeat, reversal and unsure:", thresholds.round(3))
    for label in LABELS:
        likeliest = Counter(LABELS[row.argmax()] for row, p in zip(chances, pairs, strict=True) if p.label == label)
        print(label, dict(likeliest.most_common()))


def fit(network: Network, tokenizer: Tokenizer, examples: Examples, epochs: int) -> None:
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


def encode(tokenizer: Tokenizer, pairs: list[Pair]) -> torch.Tensor:
    return pad_sequence([torch.tensor(tokenizer.encode(older, newer).ids) for older, newer, _ in pairs], True)


@torch.no_grad()
def predict(network: Network, tokenizer: Tokenizer, pairs: list[Pair]) -> np.ndarray:
    network.eval()
    batches = (encode(tokenizer, pairs[start : start + _BATCH]) for start in range(0, len(pairs), _BATCH))
    return torch.cat([network(batch).softmax(-1) for batch in batches]).numpy()


def calibrate(chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The lowest thresholds at which about 2% of pairs that must both stay would lose one, and 5% be flagged."""
    staying = chances[labels >= EXCEPTION]
    unrelated = chances[labels == UNRELATED]
    repeat = max(0.95, np.quantile(chances[labels != REPEAT, REPEAT], 0.995))
    reversal = max(0.6, np.quantile(staying[:, REVERSAL], 0.98))
    unsure = np.clip(np.quantile(unrelated[:, REVERSAL] + unrelated[:, DOUBTFUL], 0.95), 0.15, 0.5)
    return np.array([repeat, reversal, unsure], np.float32)


if __name__ == "__main__":
    main()

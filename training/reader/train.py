"""Train the reader: `python -m training.reader.train MESSAGES`, where MESSAGES is the file of real messages.

It needs torch and onnx, is seeded, and takes about a quarter of an hour on two cores. After the first epoch, the
messages that it got wrong are shown twice and most of the plainly ordinary ones are passed over. The held-out tenth
sets the temperature, which makes the scores probabilities.
"""

import argparse
import random
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from hardwon.embedding.downloads import FULL_PRECISION, MINILM
from hardwon.feedback.clauses import Clause, clauses_of
from hardwon.feedback.network import ADAPTER, END, START, SUBJECTS, TAGS, VERDICTS, Tokens
from hardwon.feedback.own_words import own_words
from training.reader import examples, variants
from training.reader.examples import Example, Span
from training.reader.network import Reader

_TAG_OF = {"R": "rule", "M": "maybe", "F": "fact", "X": "forget", "D": "demand"}
_SUBJECT_OF = dict(zip("fltsacg", range(len(SUBJECTS)), strict=True))
_UNKNOWN = -100
_TOKENS_PER_BATCH = 900
_VARIANTS = 3_600
_RATE = 1e-3
_EASY, _HARD = 0.05, 1.2
"""Losses."""


@dataclass(frozen=True, slots=True)
class Encoded:
    example: Example
    clauses: list[list[int]]
    labels: list[tuple[int, int, int]]
    """Each clause's tag, its subject, and whether it joins the one before."""

    @property
    def doubt(self) -> float:
        """The share of its rule that counts as maybe. People type a bare command about code mostly for one task."""
        spans, text = self.example.spans, self.example.text
        is_bare = not variants.says_it_lasts(text) and not re.search(r"\b(?:not|instead)\b", text)
        return 0.45 if is_bare and self.example.source != "frames" and any(span.label == "Rc" for span in spans) else 0

    @property
    def size(self) -> int:
        return sum(map(len, self.clauses)) + 2


def encode(tokens: Tokens, found: Sequence[Example]) -> Iterator[Encoded]:
    for example in found:
        for window in list(tokens.windows(clauses_of(own_words(example.text))))[:1]:
            spans = [_span_of(clause, example.spans) for clause, _ in window]
            labels = [
                (
                    TAGS.index(_TAG_OF[span.label[0]]) if span else 0,  # type: ignore[arg-type]
                    _SUBJECT_OF.get(span.label[1:], _UNKNOWN) if span else _UNKNOWN,
                    int(span is spans[at - 1]) if at and (span or spans[at - 1]) else _UNKNOWN,
                )
                for at, span in enumerate(spans)
            ]
            yield Encoded(example, [ids for _, ids in window], labels)


def _span_of(clause: Clause, spans: Sequence[Span]) -> Span | None:
    """The one that covers a good part of the clause, or lies mostly in it."""

    def overlap(span: Span) -> int:
        return min(span.end, clause.end) - max(span.start, clause.start)

    best = max(spans, key=overlap, default=None)
    return best if best and overlap(best) >= 0.4 * min(clause.end - clause.start, best.end - best.start) else None


def batches(encoded: Sequence[Encoded], chance: random.Random) -> list[list[Encoded]]:
    found: list[list[Encoded]] = [[]]
    for it in sorted(encoded, key=lambda it: it.size * chance.uniform(0.93, 1.07)):
        if it.size * (len(found[-1]) + 1) > _TOKENS_PER_BATCH or len(found[-1]) == 48:
            found.append([])
        found[-1].append(it)
    chance.shuffle(found)
    return found


def forward(model: Reader, batch: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
    length = max(it.size for it in batch)
    ids = torch.zeros(len(batch), length, dtype=torch.long)
    means, firsts = torch.zeros(sum(len(it.clauses) for it in batch), ids.numel()), []
    for row, it in enumerate(batch):
        ids[row, : it.size] = torch.tensor([START, *(id for clause in it.clauses for id in clause), END])
        start = row * length + 1
        for clause in it.clauses:
            means[len(firsts), start : start + len(clause)] = 1 / len(clause)
            firsts.append(start)
            start += len(clause)
    return model(ids, means, torch.tensor(firsts))


def targets(batch: Sequence[Encoded]) -> tuple[Tensor, Tensor]:
    verdicts = [VERDICTS.index(it.example.verdict) if it.example.verdict in VERDICTS else _UNKNOWN for it in batch]
    return torch.tensor([label for it in batch for label in it.labels]), torch.tensor(verdicts)


def losses(model: Reader, batch: Sequence[Encoded]) -> Tensor:
    """One for each message."""
    (logits, verdict_logits), (labels, verdicts) = forward(model, batch), targets(batch)
    tags, subjects, joins = labels.T
    loss = functional.cross_entropy(logits[:, : len(TAGS)], tags, reduction="none")
    doubt = torch.tensor([it.doubt for it in batch for _ in it.clauses]) * (tags == TAGS.index("rule"))
    loss = (1 - doubt) * loss - doubt * logits[:, : len(TAGS)].log_softmax(1)[:, TAGS.index("maybe")]
    loss = loss + 0.4 * functional.cross_entropy(logits[:, len(TAGS) : -1], subjects, reduction="none")
    joined = functional.binary_cross_entropy_with_logits(logits[:, -1], (joins == 1).float(), reduction="none")
    loss = loss + joined * (joins >= 0)
    of_messages = [part.sum() / len(part) ** 0.5 for part in loss.split([len(it.clauses) for it in batch])]
    return torch.stack(of_messages) + 0.7 * functional.cross_entropy(verdict_logits, verdicts, reduction="none")


def train(model: Reader, tokens: Tokens, training: Sequence[Example], epochs: int) -> None:
    chance, last_loss = random.Random(0), dict[str, float]()
    optimizer = torch.optim.AdamW(model.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.05)
    for epoch in range(epochs):
        shown, started = list(variants.variants(training, _VARIANTS, chance)), time.monotonic()
        origin = {}
        for example in training:
            loss = last_loss.pop(example.text, 0.5)
            passed_over = loss < _EASY and chance.random() < (0.5 if example.spans else 0.6)
            is_rare = any(span.label in ("D", "X") for span in example.spans) and example.source != "frames"
            for _ in range(0 if passed_over else 2 if is_rare or loss > _HARD else 1):
                shown.append(variants.retyped(example, chance))
                origin[shown[-1].text] = example.text
        steps, total = batches(list(encode(tokens, shown)), chance), 0.0
        for step, batch in enumerate(steps):
            progress = (epoch + step / len(steps)) / epochs
            optimizer.param_groups[0]["lr"] = _RATE * min(progress / 0.04 + 0.01, 1 - progress)
            each = losses(model, batch)
            (each.sum() / 32).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
            optimizer.step()
            optimizer.zero_grad()
            total += each.sum().item()
            for it, loss in zip(batch, each.tolist(), strict=True):
                last_loss[origin.get(it.example.text, "")] = loss
        model.save(ADAPTER)
        seconds = time.monotonic() - started
        print(f"epoch {epoch + 1}: {len(shown):,} messages, loss {total / len(shown):.3f}, {seconds:.0f} s", flush=True)


@torch.no_grad()
def calibrate(model: Reader, held_out: Sequence[Encoded]) -> None:
    """Divide each head by the temperature that suits the held-out messages best."""
    steps = batches(held_out, random.Random(0))
    logits, verdict_logits = map(torch.cat, zip(*(forward(model, batch) for batch in steps), strict=True))
    labels, verdicts = map(torch.cat, zip(*map(targets, steps), strict=True))
    for head, scores, right in (
        (model.clause, logits[:, : len(TAGS)], labels[:, 0]),
        (model.verdict, verdict_logits, verdicts),
    ):
        temperature = min(
            torch.arange(0.5, 4, 0.05), key=lambda it: functional.cross_entropy(scores / it, right).item()
        )
        head.weight /= temperature
        head.bias /= temperature
        scores, right = scores[right != _UNKNOWN], right[right != _UNKNOWN]
        sure, chosen = (scores / temperature).softmax(1).max(1)
        gap = (sure - (chosen == right).float()).split(1)
        bins = [[it for it, level in zip(gap, sure, strict=True) if int(level * 9.999) == at] for at in range(10)]
        error = sum(abs(sum(it)) for it in bins if it) / len(gap)
        share = (chosen == right).float().mean()
        print(f"temperature {temperature:.2f}, right {share:.1%}, calibration error {float(error):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path, help="JSON Lines with `source` and `text`: see training/README.md")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument(
        "--resume", action="store_true", help="go on from the shipped adapter, as after adding messages"
    )
    options = parser.parse_args()
    torch.manual_seed(0)
    found = [*examples.real(options.messages), *examples.written(), *examples.framed()]
    model, tokens = Reader(MINILM.file(FULL_PRECISION)), Tokens()
    if options.resume:
        model.load(ADAPTER)
    train(model, tokens, [it for it in found if not it.held_out], options.epochs)
    calibrate(model.eval(), list(encode(tokens, [it for it in found if it.held_out])))
    model.save(ADAPTER)


if __name__ == "__main__":
    main()

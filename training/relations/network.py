"""DeBERTa-v3 with low-rank adapters, written so that it exports without the weights of its base."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

LAYERS, HEADS, WIDTH = 12, 6, 384
_FROZEN_LAYERS = 3
_RANK = 16
_ADAPTED = (
    "attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj", "attention.output.dense",
    "intermediate.dense", "output.dense",
)  # fmt: skip
# Each of our classes as a mix of the entailment head's contradiction, entailment and neutral.
_FROM_ENTAILMENT = [[0, 1, 0], [1, 0, 0], [0.5, 0, 0.5], [0, 0, 1], [0.5, 0, 0.5]]


class Network(nn.Module):
    def __init__(self, base: dict[str, Tensor]) -> None:
        super().__init__()
        self.base = {name.removeprefix("deberta."): weight for name, weight in base.items()}
        # Halved, because the entailment model is very sure of itself and often wrong about rules.
        mix = torch.tensor(_FROM_ENTAILMENT) / 2
        self.learned = {f"classifier.{part}": mix @ base[f"classifier.{part}"] for part in ("weight", "bias")}
        names = [f"encoder.layer.{layer}.{part}" for layer in range(_FROZEN_LAYERS, LAYERS) for part in _ADAPTED]
        for name in [*names, "pooler.dense"]:
            outputs, inputs = self.base[f"{name}.weight"].shape
            self.learned[f"{name}.down"] = torch.randn(_RANK, inputs) / math.sqrt(inputs)
            self.learned[f"{name}.up"] = torch.zeros(outputs, _RANK)
        for weight in self.learned.values():
            weight.requires_grad_()

    def forward(self, ids: Tensor) -> Tensor:
        length = ids.shape[1]
        padding = (ids == 0)[:, None, None, :] * -1e9
        hidden = self._norm("embeddings.LayerNorm", self.base["embeddings.word_embeddings.weight"][ids])
        # Up to 128 tokens apart, each distance has a row of its own; row 256 is distance 0.
        distances = self._norm("encoder.LayerNorm", self.base["encoder.rel_embeddings.weight"][257 - length :])
        for layer in range(LAYERS):
            at = f"encoder.layer.{layer}."
            attended = self._attend(at, hidden, distances[: 2 * length - 1], padding)
            if layer == LAYERS - 1:
                hidden, attended = hidden[:, :1], attended[:, :1]
            hidden = self._add(at + "attention.output", hidden, attended)
            hidden = self._add(at + "output", hidden, functional.gelu(self._dense(at + "intermediate.dense", hidden)))
        pooled = functional.gelu(self._dense("pooler.dense", hidden[:, 0]))
        return functional.linear(pooled, self.learned["classifier.weight"], self.learned["classifier.bias"])

    def _attend(self, at: str, hidden: Tensor, distances: Tensor, padding: Tensor) -> Tensor:
        def heads(part: str, rows: Tensor) -> Tensor:
            projected = self._dense(f"{at}attention.self.{part}_proj", rows)
            return projected.reshape(*rows.shape[:-1], HEADS, -1).transpose(-2, -3)

        query, key, value = (heads(part, hidden) for part in ("query", "key", "value"))
        places = torch.arange(hidden.shape[1])
        apart = (places[:, None] - places + hidden.shape[1] - 1).expand(*query.shape[:2], -1, -1)
        scores = query @ key.transpose(-1, -2) + (query @ heads("key", distances).transpose(-1, -2)).gather(-1, apart)
        scores = scores + (key @ heads("query", distances).transpose(-1, -2)).gather(
            -1, apart.transpose(-1, -2)
        ).transpose(-1, -2)
        weights = (scores / math.sqrt(3 * WIDTH / HEADS) + padding).softmax(-1)
        return (weights @ value).transpose(1, 2).flatten(2)

    def _add(self, at: str, hidden: Tensor, update: Tensor) -> Tensor:
        update = functional.dropout(self._dense(f"{at}.dense", update), 0.05, self.training)
        return self._norm(f"{at}.LayerNorm", hidden + update)

    def _dense(self, name: str, rows: Tensor) -> Tensor:
        # As a matrix this exports to Gemm, which reads the weight in place; otherwise each run would transpose it.
        shape, rows = rows.shape[:-1], rows.flatten(0, -2)
        result = functional.linear(rows, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        if f"{name}.up" in self.learned:
            result = result + rows @ self.learned[f"{name}.down"].T @ self.learned[f"{name}.up"].T
        return result.reshape(*shape, -1)

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        return functional.layer_norm(rows, (WIDTH,), self.base[f"{name}.weight"], self.base[f"{name}.bias"], 1e-7)

"""The reader's network in torch, with its frozen weights taken from the very graph that will run it."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from hardwon.embedding.downloads import EIGHT_BIT, MINILM
from hardwon.feedback.network import SUBJECTS, TAGS, VERDICTS

RANK = 32
_WIDTH, _HEADS, _LAYERS = 384, 12, 6
_DROPOUT = 0.1


class _Adapted(nn.Module):
    def __init__(self, name: str, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.name, self.weight, self.bias = name, weight, bias
        self.down = nn.Parameter(torch.randn(len(weight), RANK) / len(weight) ** 0.5)
        self.up = nn.Parameter(torch.zeros(RANK, len(bias)))

    def forward(self, states: Tensor) -> Tensor:
        return torch.addmm(torch.addmm(self.bias, states, self.weight), states @ self.down, self.up)


class Reader(nn.Module):
    def __init__(self, graph: Path) -> None:
        super().__init__()
        self._file, model = graph, onnx.load(graph).graph
        self._fixed = {it.name: torch.tensor(onnx.numpy_helper.to_array(it)) for it in model.initializer}
        self._linear: dict[str, _Adapted] = {}
        for node in model.node:
            if node.op_type == "MatMul" and (name := node.input[1]) in self._fixed:
                path = node.name.strip("/").removesuffix("/MatMul").replace("/", ".")
                self._linear[path] = _Adapted(name, self._fixed[name], self._fixed[f"{path}.bias"])
        self.adapters = nn.ModuleList(self._linear.values())
        self.clause = nn.Linear(2 * _WIDTH, len(TAGS) + len(SUBJECTS) + 1)
        self.verdict = nn.Linear(_WIDTH, len(VERDICTS))

    def forward(self, ids: Tensor, means: Tensor, firsts: Tensor) -> tuple[Tensor, Tensor]:
        """`means` averages each clause's tokens, and `firsts` names its first, both over the flattened batch."""
        fixed, (rows, length), mask = self._fixed, ids.shape, ids != 0
        states = fixed["embeddings.word_embeddings.weight"][ids] + fixed["embeddings.token_type_embeddings.weight"][0]
        states = self._norm("embeddings", states + fixed["embeddings.position_embeddings.weight"][:length])
        states = self._drop(states).flatten(0, 1)
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            query, key, value = (
                self._linear[f"{layer}.attention.self.{part}"](states).view(rows, length, _HEADS, -1).transpose(1, 2)
                for part in ("query", "key", "value")
            )
            mixed = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
            mixed = self._linear[f"{layer}.attention.output.dense"](mixed.transpose(1, 2).reshape(-1, _WIDTH))
            states = self._norm(f"{layer}.attention.output", states + mixed)
            wide = functional.gelu(self._linear[f"{layer}.intermediate.dense"](states))
            states = self._norm(f"{layer}.output", states + self._drop(self._linear[f"{layer}.output.dense"](wide)))
        whole = (states.view(rows, length, -1) * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return self.clause(torch.cat([means @ states, states[firsts]], 1)), self.verdict(whole)

    @torch.no_grad()
    def load(self, path: Path) -> None:
        with np.load(path) as stored:
            for it in self._linear.values():
                for part in ("down", "up"):
                    getattr(it, part).copy_(torch.tensor(stored[f"{part} {it.name}"]))
            for name, head in (("clause", self.clause), ("verdict", self.verdict)):
                head.weight.copy_(torch.tensor(stored[f"head {name}"]).T)
                head.bias.copy_(torch.tensor(stored[f"head {name} bias"]))

    def save(self, path: Path) -> None:
        raw = self._file.read_bytes()
        arrays = {
            "size": np.array(len(raw)),
            "names": np.array([it.name for it in self._linear.values()]),
            "offsets": np.array([raw.index(it.weight.numpy().tobytes()) for it in self._linear.values()]),
        }
        small = MINILM.file(EIGHT_BIT).read_bytes()
        stored = {
            it.name: onnx.numpy_helper.to_array(it).tobytes() for it in onnx.load_from_string(small).graph.initializer
        }
        arrays["size in 8 bits"] = np.array(len(small))
        arrays["offsets in 8 bits"] = np.array(
            [
                [small.index(stored[f"{it.name}_{part}"]) for part in ("quantized", "scale")]
                for it in self._linear.values()
            ]
        )
        for it in self._linear.values():
            arrays |= {f"{part} {it.name}": getattr(it, part).detach().half().numpy() for part in ("down", "up")}
        for name, head in (("clause", self.clause), ("verdict", self.verdict)):
            arrays |= {f"head {name}": head.weight.detach().T.numpy(), f"head {name} bias": head.bias.detach().numpy()}
        np.savez(path, **arrays)

    def _norm(self, path: str, states: Tensor) -> Tensor:
        weight, bias = (self._fixed[f"{path}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(states, (_WIDTH,), weight, bias, 1e-12)

    def _drop(self, states: Tensor) -> Tensor:
        return functional.dropout(states, _DROPOUT, self.training)

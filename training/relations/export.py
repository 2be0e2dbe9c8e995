"""Write the graph that ships: it holds the adapter, and takes the base's weights as inputs."""

import io
from pathlib import Path

import onnx
import torch
from torch import Tensor

from training.relations.network import Network


class _Shipped(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.base_names, self.learned_names = list(network.base), list(network.learned)
        self.halves = torch.nn.ParameterList(weight.detach().half() for weight in network.learned.values())

    def forward(self, ids: Tensor, *base: Tensor) -> Tensor:
        self.network.base = dict(zip(self.base_names, base, strict=True))
        self.network.learned = {name: half.float() for name, half in zip(self.learned_names, self.halves, strict=True)}
        return self.network(ids).softmax(-1)


def export(network: Network, path: Path) -> None:
    base, learned, written = network.base, network.learned, io.BytesIO()
    torch.onnx.export(
        _Shipped(network).eval(),
        (torch.ones(2, 9, dtype=torch.long), *base.values()),
        written,
        input_names=["ids", *base],
        output_names=["chances"],
        dynamic_axes={"ids": {0: "pairs", 1: "tokens"}, "chances": {0: "pairs"}},
        # Folding would store the adapter at twice the size.
        do_constant_folding=False,
        dynamo=False,
    )
    network.base, network.learned = base, learned
    model = onnx.load_from_string(written.getvalue())
    for node in model.graph.node:
        node.name = node.doc_string = ""
    onnx.save(model, path)

"""Run a BERT model that is published only as safetensors, by building its graph for onnxruntime."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.sessions import Session
from hardwon.records.errors import LocalModelError

Floats = NDArray[np.float32]
_TYPES = {"F32": np.float32, "F16": np.float16}
_OF_ONNXRUNTIME = "com.microsoft"


def map_weights(path: Path, prefix: str) -> dict[str, Floats]:
    """Mapped, not read: most of the file is the vocabulary, of which a process touches few rows."""
    data = np.asarray(np.memmap(path, mode="r"))
    body = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:body].tobytes()).items():
        if kind := _TYPES.get(entry.get("dtype")):
            start, end = entry["data_offsets"]
            values = data[body + start : body + end].view(kind).astype(np.float32, copy=False)
            weights[name.removeprefix(prefix)] = values.reshape(entry["shape"])
    return weights


class Bert:
    """It is fed, and answers, as an exported model's session is."""

    inputs = frozenset(("input_ids", "attention_mask", "token_type_ids"))

    def __init__(self, weights: Path, config: Path, *, eight_bit: bool = False) -> None:
        settings = json.loads(config.read_bytes())
        kind = settings.get("model_type")
        variant = settings.get("hidden_act", "gelu"), settings.get("position_embedding_type", "absolute")
        if kind != "bert" or variant != ("gelu", "absolute"):
            raise LocalModelError(
                f"From safetensors hardwon runs only BERT models, and {weights.parent} is {kind or 'not one'}. "
                "Export it to onnx/model.onnx."
            )
        self.weights = map_weights(weights, "bert.")
        self._session = Session(_Graph(self.weights, settings, eight_bit).built(), {})

    def run(self, feed: Mapping[str, NDArray[Any]], *, in_bulk: bool = False) -> list[NDArray[Any]]:
        ids, tables = feed["input_ids"], ("word", "position", "token_type")
        words, places, types = (self.weights[f"embeddings.{it}_embeddings.weight"] for it in tables)
        embedded = words[ids] + places[: ids.shape[1]] + types[feed["token_type_ids"]]
        lengths = feed["attention_mask"].sum(axis=1, dtype=np.int32)
        return self._session.run({"embedded": embedded, "lengths": lengths}, in_bulk=in_bulk)


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], settings: Mapping[str, Any], eight_bit: bool) -> None:
        self._weights, self._settings, self._eight_bit = weights, settings, eight_bit
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def built(self) -> bytes:
        from onnx import TensorProto, helper

        epsilon = self._settings.get("layer_norm_eps", 1e-12)
        hidden = self._node(
            "LayerNormalization", "embedded", *self._pair("embeddings.LayerNorm"), epsilon=epsilon, domain=""
        )
        for layer in (f"encoder.layer.{it}" for it in range(self._settings["num_hidden_layers"])):
            asked = [self._linear(hidden, f"{layer}.attention.self.{it}") for it in ("query", "key", "value")]
            attended = self._node(
                "MultiHeadAttention", *asked, "", "lengths", num_heads=self._settings["num_attention_heads"]
            )
            hidden = self._add_to(hidden, attended, f"{layer}.attention.output", epsilon)
            widened = self._node("Gelu", self._linear(hidden, f"{layer}.intermediate.dense"))
            hidden = self._add_to(hidden, widened, f"{layer}.output", epsilon)
        inputs = [
            helper.make_tensor_value_info(
                "embedded", TensorProto.FLOAT, ["texts", "tokens", self._settings["hidden_size"]]
            ),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, ["texts"]),
        ]
        output = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_OF_ONNXRUNTIME, 1)]
        built: bytes = helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()
        return built

    def _add_to(self, hidden: str, change: str, name: str, epsilon: float) -> str:
        dense = self._linear(change, f"{name}.dense")
        return self._node("SkipLayerNormalization", dense, hidden, *self._pair(f"{name}.LayerNorm"), epsilon=epsilon)

    def _linear(self, hidden: str, name: str) -> str:
        matrix, bias = self._weights[f"{name}.weight"].T, self._constant(self._weights[f"{name}.bias"])
        if self._eight_bit:
            codes, scales = in_eight_bits(matrix)
            return self._node("DynamicQuantizeMatMul", hidden, self._constant(codes), self._constant(scales), "", bias)
        return self._node("Add", self._node("MatMul", hidden, self._constant(matrix), domain=""), bias, domain="")

    def _pair(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{it}"]) for it in ("weight", "bias")]

    def _constant(self, values: NDArray[Any]) -> str:
        from onnx import numpy_helper

        self._constants.append(numpy_helper.from_array(values, name := f"constant {len(self._constants)}"))
        return name

    def _node(self, operator: str, *inputs: str, domain: str = _OF_ONNXRUNTIME, **attributes: Any) -> str:
        from onnx import helper

        self._nodes.append(
            helper.make_node(operator, inputs, [name := f"node {len(self._nodes)}"], domain=domain, **attributes)
        )
        return name


def in_eight_bits(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """With a scale for each column. Half the range is used, since on AVX2 the sum of two products could overflow."""
    scales = np.maximum(np.maximum(matrix.max(axis=0), -matrix.min(axis=0)), np.float32(1e-9)) / np.float32(64)
    scaled = matrix * (1 / scales)
    return np.rint(scaled, out=scaled).astype(np.int8), scales

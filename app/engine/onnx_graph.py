"""GPT-2 as an ONNX graph over ONNX Runtime's fused CPU operators, built in memory at load."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from app.engine.head import Head
from app.engine.request import Floats
from config.shape import TANH_GELUS, Shape

_FUSED = "com.microsoft"


def padded_head_width(shape: Shape) -> int:
    """The attention operator takes only multiples of 8."""
    return shape.head_width + -shape.head_width % 8


def _with_padded_heads(shape: Shape, weights: Mapping[str, Floats]) -> Mapping[str, Floats]:
    """Zeros add nothing to a score, nor to what a head gives."""
    if (width := padded_head_width(shape)) == shape.head_width:
        return weights

    def padded(array: Floats) -> Floats:
        heads = array.reshape(-1, shape.head_width)
        return np.pad(heads, ((0, 0), (0, width - shape.head_width))).reshape(*array.shape[:-1], -1)

    changed = dict(weights)
    for name, each in weights.items():
        if ".attn.c_attn." in name:
            changed[name] = padded(each)
        elif name.endswith(".attn.c_proj.weight"):
            changed[name] = padded(each.T).T
    return changed


class Graph:
    """Takes ids and positions (sequence, token), and gives the `wanted` tokens' logits."""

    def __init__(self, shape: Shape, weights: Mapping[str, Floats], int8: bool) -> None:
        self.constants: dict[str, np.ndarray] = {}
        self._shape, self._weights, self._int8 = shape, _with_padded_heads(shape, weights), int8
        self._nodes: list[onnx.NodeProto] = []
        tokens = self._node("Gather", self._constant(weights["wte.weight"]), "ids")
        places = self._node("Gather", self._constant(weights["wpe.weight"]), "positions")
        x = self._node("Add", tokens, places)
        for layer in range(shape.n_layer):
            x = self._block(x, layer)
        self._nodes.append(helper.make_node("Identity", [self._head(x)], ["logits"]))

    def serialised(self) -> bytes:
        """The graph without its large constants, which go to the session as they are."""
        describe = helper.make_tensor_value_info
        layers = range(self._shape.n_layer)
        caches = [f"{kind}{layer}" for layer in layers for kind in ("key", "value")]
        cache_shape: list[Any] = [
            "sequences",
            self._shape.n_head,
            self._shape.n_positions,
            padded_head_width(self._shape),
        ]
        inputs = [
            describe("ids", TensorProto.INT32, ["sequences", "tokens"]),
            describe("positions", TensorProto.INT32, ["sequences", "tokens"]),
            describe("last_positions", TensorProto.INT32, ["sequences"]),
            describe("longest", TensorProto.INT32, [1]),
            describe("wanted", TensorProto.INT32, ["wanted"]),
            *(describe(name, TensorProto.FLOAT, cache_shape) for name in caches),
        ]
        outputs = [
            describe(name, TensorProto.FLOAT, None)
            for name in ["logits", *(f"new_{each}" for each in caches)]
        ]
        graph = helper.make_graph(
            self._nodes, "gpt2", inputs, outputs, list(map(self._initializer, self.constants))
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
        )

    def _block(self, x: str, layer: int) -> str:
        shape, name = self._shape, f"h.{layer}"
        qkv = self._linear(self._norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
        # With its new cache bound to the same memory as its old, this operator appends in place.
        attention = helper.make_node(
            "GroupQueryAttention",
            [qkv, "", "", f"key{layer}", f"value{layer}", "last_positions", "longest"],
            [f"mixed{layer}", f"new_key{layer}", f"new_value{layer}"],
            domain=_FUSED,
            num_heads=shape.n_head,
            kv_num_heads=shape.n_head,
            scale=shape.attention_scale(layer),
        )
        self._nodes.append(attention)
        mixed = f"mixed{layer}"
        if layer == shape.n_layer - 1:  # of the other tokens, only keys and values were needed
            x = self._wanted(x, shape.n_embd)
            mixed = self._wanted(mixed, shape.n_head * padded_head_width(shape))
        x = self._node("Add", x, self._linear(mixed, f"{name}.attn.c_proj"))
        inner = self._linear(self._norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
        if shape.activation_function == "relu":
            inner = self._node("Relu", inner)
        else:
            inner = self._node(
                "FastGelu" if shape.activation_function in TANH_GELUS else "Gelu",
                inner,
                domain=_FUSED,
            )
        return self._node("Add", x, self._linear(inner, f"{name}.mlp.c_proj"))

    def _head(self, x: str) -> str:
        head = Head.of(self._weights)
        x = self._normalised(x, head.gain, np.zeros_like(head.gain))
        own = self._node("Add", self._product(x, head.matrix), self._constant(head.bias))
        # Not a MatMul, whose rounding changes with the number of rows.
        terms = self._node("Mul", x, self._constant(head.shared))
        shared = self._node("ReduceSum", terms, self._constant(np.array([-1])))
        return self._node("Add", own, shared)

    def _wanted(self, x: str, width: int) -> str:
        rows = self._node("Reshape", x, self._constant(np.array([-1, width])))
        return self._node("Gather", rows, "wanted")

    def _norm(self, x: str, name: str) -> str:
        return self._normalised(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _normalised(self, x: str, gain: Floats, bias: Floats) -> str:
        inputs = (x, self._constant(gain), self._constant(bias))
        return self._node("LayerNormalization", *inputs, epsilon=self._shape.layer_norm_epsilon)

    def _linear(self, x: str, name: str) -> str:
        product = self._product(x, self._weights[f"{name}.weight"])
        return self._node("Add", product, self._constant(self._weights[f"{name}.bias"]))

    def _product(self, x: str, matrix: Floats) -> str:
        if not self._int8:
            return self._node("MatMul", x, self._constant(matrix))
        # Weights stay within 7 bits, or CPUs without VNNI would saturate the sums of products.
        scales = np.abs(matrix).max(0) / 63 + np.float32(1e-20)
        rounded = self._constant(np.rint(matrix / scales).astype(np.int8))
        # Each token has its own scale, so that a reply never depends on who shares its batch.
        peak = self._node("ReduceMax", self._node("Abs", x), self._constant(np.array([-1])))
        step, zero = (
            self._constant(np.array(1 / 127, np.float32)),
            self._constant(np.array(128, np.uint8)),
        )
        bytes_ = self._node("QuantizeLinear", self._node("Div", x, peak), step, zero)
        product = self._node(
            "MatMulIntegerToFloat",
            bytes_,
            rounded,
            step,
            self._constant(scales),
            zero,
            domain=_FUSED,
        )
        return self._node("Mul", product, peak)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(value, order="C")
        return name

    def _initializer(self, name: str) -> TensorProto:
        value = self.constants[name]
        if value.ndim < 2:
            return onnx.numpy_helper.from_array(value, name)
        tensor = TensorProto(
            name=name, dims=value.shape, data_type=helper.np_dtype_to_tensor_dtype(value.dtype)
        )
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="memory")
        return tensor

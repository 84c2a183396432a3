"""The CPU's runner: a whole step is one call into ONNX Runtime, which lets go of the GIL."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnxruntime
from onnxruntime import IOBinding

from app.engine.logits import NumpyLogits
from app.engine.onnx_graph import Graph, padded_head_width
from app.engine.request import Floats
from config.shape import Shape


class OnnxRunner:
    chunk = 64

    def __init__(
        self, shape: Shape, weights: Mapping[str, Floats], slots: int, threads: int, int8: bool
    ) -> None:
        self.description = f"cpu, {'int8' if int8 else 'fp32'}, {threads} threads"
        head_width = padded_head_width(shape)
        # Untouched pages of zeros take no memory, so a slot is free until its first use.
        self.cache = np.zeros(
            (shape.n_layer, 2, slots + 1, shape.n_head, shape.n_positions, head_width),
            np.float32,
        )
        self.width, most = len(weights["lm_head.weight"]), max(slots, self.chunk)
        self._ids, self._positions = np.zeros((2, most), np.int32)
        self._numbers, self._longest = np.arange(most, dtype=np.int32), np.zeros(1, np.int32)
        self._logits = np.zeros((most, self.width), np.float32)
        graph = Graph(shape, weights, int8)
        matrices = {name: each for name, each in graph.constants.items() if each.ndim > 1}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in matrices.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(matrices), values)
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every size of batch
        self._session = onnxruntime.InferenceSession(
            graph.serialised(), options, ["CPUExecutionProvider"]
        )
        self._steps: dict[int, IOBinding] = {}  # by their rows

    def prefill(self, ids: Sequence[int], start: int, wanted: int) -> NumpyLogits:
        count = len(ids)
        # At least one: ONNX Runtime 1.23, the last for Python 3.10, misreduces an empty tensor.
        last = range(count - max(1, wanted), count)
        binding = self._binding(self.cache.shape[2] - 1, 1, count, last)
        return self._run(binding, ids, range(start, start + count), wanted)

    def decode(self, ids: Sequence[int], positions: Sequence[int]) -> NumpyLogits:
        if (rows := len(ids)) not in self._steps:
            self._steps[rows] = self._binding(0, rows, 1, range(rows))
        return self._run(self._steps[rows], ids, positions, rows)

    def _run(
        self, binding: IOBinding, ids: Sequence[int], positions: Sequence[int], wanted: int
    ) -> NumpyLogits:
        self._ids[: len(ids)], self._positions[: len(ids)] = ids, positions
        self._longest[0] = max(positions) + 1
        self._session.run_with_iobinding(binding)
        return NumpyLogits(self._logits[:wanted])

    def _binding(self, slot: int, rows: int, tokens: int, wanted: range) -> IOBinding:
        """Either of `rows` and `tokens` is 1. All is bound to memory that lasts."""
        count, binding = rows * tokens, self._session.io_binding()
        inputs = {
            "ids": self._ids[:count].reshape(rows, tokens),
            "positions": self._positions[:count].reshape(rows, tokens),
            "last_positions": self._positions[count - rows : count],
            "longest": self._longest,
            "wanted": self._numbers[wanted.start : wanted.stop],
        }
        outputs = {"logits": self._logits[: len(wanted)]}
        for layer, pair in enumerate(self.cache[:, :, slot : slot + rows]):
            for kind, view in zip(("key", "value"), pair, strict=True):
                inputs[f"{kind}{layer}"] = outputs[f"new_{kind}{layer}"] = view
        for bind, views in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
            for name, view in views.items():
                bind(name, "cpu", 0, view.dtype.type, view.shape, view.ctypes.data)
        return binding

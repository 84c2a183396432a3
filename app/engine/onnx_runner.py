"""The CPU's runner: a whole step is one call into ONNX Runtime, which lets go of the GIL."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnxruntime

from app.engine.logits import NumpyLogits
from app.engine.onnx_graph import Graph
from app.engine.request import Floats
from config.shape import Shape


class OnnxRunner:
    chunk = 64

    def __init__(
        self, shape: Shape, weights: Mapping[str, Floats], slots: int, threads: int, int8: bool
    ) -> None:
        self.description = f"cpu, {'int8' if int8 else 'fp32'}, {threads} threads"
        # Untouched pages of zeros take no memory, so a slot is free until its first use.
        self.cache = np.zeros(
            (shape.n_layer, 2, slots + 1, shape.n_head, shape.n_positions, shape.head_width),
            np.float32,
        )
        self._tokens, self._positions = weights["wte.weight"].copy(), weights["wpe.weight"].copy()
        self.width = len(weights["lm_head.weight"])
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
        self._bindings: dict[tuple[int, int], onnxruntime.IOBinding] = {}

    def prefill(self, ids: Sequence[int], start: int, wanted: int) -> NumpyLogits:
        end = start + len(ids)
        embedded = self._tokens[list(ids)] + self._positions[start:end]
        return self._run(
            self.cache.shape[2] - 1,
            embedded[None],
            [end - 1],
            np.arange(len(ids) - wanted, len(ids)),
        )

    def decode(self, ids: Sequence[int], positions: Sequence[int]) -> NumpyLogits:
        embedded = self._tokens[list(ids)] + self._positions[list(positions)]
        return self._run(0, embedded[:, None], positions, np.arange(len(ids)))

    def _run(
        self, first_slot: int, embedded: Floats, last_positions: Sequence[int], wanted: np.ndarray
    ) -> NumpyLogits:
        binding = self._binding(first_slot, len(embedded))
        inputs = {
            "embedded": embedded,
            "last_positions": np.array(last_positions, np.int32),
            "longest": np.array([max(last_positions) + 1], np.int32),
            "wanted": wanted,
        }
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        logits = np.empty((len(wanted), self.width), np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self._session.run_with_iobinding(binding)
        return NumpyLogits(logits)

    def _binding(self, first_slot: int, count: int) -> onnxruntime.IOBinding:
        if (first_slot, count) not in self._bindings:
            binding = self._bindings[first_slot, count] = self._session.io_binding()
            for layer, pair in enumerate(self.cache[:, :, first_slot : first_slot + count]):
                for kind, view in zip(("key", "value"), pair, strict=True):
                    place = ("cpu", 0, np.float32, view.shape, view.ctypes.data)
                    binding.bind_input(f"{kind}{layer}", *place)
                    binding.bind_output(f"new_{kind}{layer}", *place)
        return self._bindings[first_slot, count]

"""The GPU's runner: half precision, and a CUDA graph for each size of step."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from app.engine.cuda_graphs import Graphs
from app.engine.head import Head
from app.engine.request import Floats
from app.engine.torch_logits import TorchLogits, pinned
from config.shape import TANH_GELUS, Shape

_SHORTEST_WINDOW = 256  # positions that a graph attends over; doubled as sequences grow
_SHORTEST_CHUNK = 64
_ALIGNMENT = 64  # tensor cores are slow on a vocabulary of an odd size
# Not cuDNN's, which plans anew for every size, and sums in another order for each.
_ATTENTION = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]


class TorchRunner:
    """On a CPU it runs the same steps with no graph, which is how CI checks them."""

    chunk = 512
    fused_attention = True

    def __init__(
        self, shape: Shape, weights: Mapping[str, Floats], slots: int, device: str, fp32: bool
    ) -> None:
        self._shape, self._slots, self._device = shape, slots, torch.device(device)
        old_gpu = self._device.type == "cuda" and torch.cuda.get_device_capability(device)[0] < 8
        dtype = torch.float32 if fp32 else torch.float16 if old_gpu else torch.bfloat16
        self.description = f"{device}, {str(dtype).removeprefix('torch.')}"
        self.width = len(weights["lm_head.weight"])
        self._weights = {
            name: torch.tensor(each).to(device, dtype)
            for name, each in weights.items()
            if not name.startswith(("lm_head.", "ln_f."))
        }
        self._gain, matrix, self._shared, self._bias = (
            torch.tensor(each).to(device) for each in Head.of(weights)
        )
        self._words = F.pad(matrix.T, (0, 0, 0, -self.width % _ALIGNMENT)).to(dtype).contiguous()
        size = (shape.n_layer, 2, slots + 1, shape.n_head, shape.n_positions, shape.head_width)
        self.cache = torch.zeros(size, dtype=dtype, device=device)
        self._inputs = torch.zeros((2, max(slots, self.chunk)), dtype=torch.int64, device=device)
        self.graphs = Graphs(self._device)

    def capture_graphs(self) -> None:
        """For every size of step, so that no reply waits for one. This scribbles in the cache."""
        positions = range(1, self._shape.n_positions + 1)
        for window in sorted({self._window(each) for each in positions}):
            for rows in sorted({self._rows(each + 1) for each in range(self._slots)}):
                self.decode([0] * rows, [window - 1] * rows)
            for tokens in sorted({_rounded(e, _SHORTEST_CHUNK) for e in positions[: self.chunk]}):
                count = min(tokens, window)
                self.prefill([0] * count, window - count, 1)

    def prefill(self, ids: Sequence[int], start: int, wanted: int) -> TorchLogits:
        # The mask would not hide a NaN that an earlier prompt left.
        self.cache[:, :, self._slots, :, start:].zero_()
        # The filler scribbles on the last position, which no prompt reaches.
        self._send(ids, range(start, start + len(ids)), self._shape.n_positions - 1)
        tokens, window = _rounded(len(ids), _SHORTEST_CHUNK), self._window(start + len(ids))
        hidden = self.graphs.run(("prefill", tokens, window), partial(self._read, tokens, window))
        return TorchLogits(self._logits(hidden[len(ids) - wanted : len(ids)]))

    def decode(self, ids: Sequence[int], positions: Sequence[int]) -> TorchLogits:
        # The filler scribbles in free slots.
        self._send(ids, positions, 0)
        rows, window = self._rows(len(ids)), self._window(max(positions) + 1)
        logits = self.graphs.run(("decode", rows, window), partial(self._step, rows, window))
        return TorchLogits(logits[: len(ids)])

    def _send(self, ids: Sequence[int], positions: Sequence[int], filler: int) -> None:
        inputs = np.zeros(self._inputs.shape, np.int64)
        inputs[1] = filler
        inputs[:, : len(ids)] = ids, positions
        self._inputs.copy_(pinned(inputs, self._device), non_blocking=True)

    def _rows(self, sequences: int) -> int:
        return min(_rounded(sequences, 1), self._slots)

    def _window(self, positions: int) -> int:
        return min(_rounded(positions, _SHORTEST_WINDOW), self._shape.n_positions)

    def _read(self, tokens: int, window: int) -> Tensor:
        ids, positions = self._inputs[:, None, :tokens]
        return self._hidden(ids, positions, self.cache[:, :, self._slots :], window)[0]

    def _step(self, rows: int, window: int) -> Tensor:
        # The matrix products take a row for every slot, in use or not. That costs a GPU next to
        # nothing, and their rounding then never depends on who shares the batch.
        ids, positions = self._inputs[:, : self._slots, None]
        return self._logits(self._hidden(ids, positions, self.cache[:, :, :rows], window)[:, 0])

    def _hidden(self, ids: Tensor, positions: Tensor, caches: Tensor, window: int) -> Tensor:
        """The last layer's output. Only the first rows, which have caches, attend."""
        shape, rows, tokens = self._shape, caches.shape[2], ids.shape[1]
        x = self._weights["wte.weight"][ids] + self._weights["wpe.weight"][positions]
        places = positions[:rows, None, :, None]
        future = torch.arange(window, device=self._device) > places
        mask = torch.zeros_like(future, dtype=x.dtype).masked_fill_(future, -torch.inf)
        places = places.expand(2, rows, shape.n_head, tokens, shape.head_width)
        mixed = torch.zeros_like(x)
        for layer, cache in enumerate(caches):
            name = f"h.{layer}"
            qkv = self._linear(self._norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
            qkv = qkv[:rows].view(rows, tokens, 3, shape.n_head, -1).permute(2, 0, 3, 1, 4)
            cache.scatter_(3, places, qkv[1:])
            keys, values = cache[:, :, :, :window]
            with sdpa_kernel(_ATTENTION if self.fused_attention else SDPBackend.MATH):
                heads = F.scaled_dot_product_attention(
                    qkv[0], keys, values, mask, scale=shape.attention_scale(layer)
                )
            mixed[:rows] = heads.transpose(1, 2).flatten(2)
            x = x + self._linear(mixed, f"{name}.attn.c_proj")
            inner = self._linear(self._norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
            x = x + self._linear(self._activated(inner), f"{name}.mlp.c_proj")
        return x

    def _activated(self, x: Tensor) -> Tensor:
        if (activation := self._shape.activation_function) == "relu":
            return F.relu(x)
        return F.gelu(x, approximate="tanh" if activation in TANH_GELUS else "none")

    def _logits(self, hidden: Tensor) -> Tensor:
        gain, epsilon = self._gain, self._shape.layer_norm_epsilon
        x = F.layer_norm(hidden.float(), gain.shape, gain, None, epsilon)
        own = F.linear(x.to(hidden.dtype), self._words)[:, : self.width]
        return (own + self._bias).add_((x * self._shared).sum(1, keepdim=True))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return F.layer_norm(x, scale.shape, scale, bias, self._shape.layer_norm_epsilon)

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"])


def _rounded(size: int, least: int) -> int:
    """Up to a power of two, so that few graphs serve."""
    return max(1 << (size - 1).bit_length(), least)

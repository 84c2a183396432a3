"""The GPU's runner: half precision, and a CUDA graph for each size of decoding step."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from app.engine.request import Floats
from config.shape import TANH_GELUS, Shape

_SHORTEST_WINDOW = 256  # positions that a graph attends over; doubled as sequences grow


class TorchRunner:
    """On a CPU it runs the same steps with no graph, which is how CI checks them."""

    chunk = 512

    def __init__(
        self, shape: Shape, weights: Mapping[str, Floats], slots: int, device: str, fp32: bool
    ) -> None:
        self._shape, self._slots, self._device = shape, slots, torch.device(device)
        old_gpu = self._device.type == "cuda" and torch.cuda.get_device_capability(device)[0] < 8
        dtype = torch.float32 if fp32 else torch.float16 if old_gpu else torch.bfloat16
        self.description = f"{device}, {str(dtype).removeprefix('torch.')}"
        self.known_ids = range(len(weights["lm_head.weight"]))
        self._weights = {
            name: torch.tensor(each).to(device, dtype) for name, each in weights.items()
        }
        size = (shape.n_layer, 2, slots + 1, shape.n_head, shape.n_positions, shape.head_width)
        self.cache = torch.zeros(size, dtype=dtype, device=device)
        self._inputs = torch.zeros(
            (2, slots, 1), dtype=torch.int64, device=device
        )  # ids, positions
        self._graphs: dict[tuple[int, int], tuple[torch.cuda.CUDAGraph, Tensor]] = {}

    def prefill(self, ids: Sequence[int], start: int, wanted: int) -> Floats:
        tokens = torch.tensor([ids], device=self._device)
        positions = torch.arange(start, start + len(ids), device=self._device)[None]
        hidden = self._hidden(tokens, positions, self._slots, start + len(ids))
        return self._logits(hidden[0, len(ids) - wanted :]).cpu().numpy()

    def decode(self, ids: Sequence[int], positions: Sequence[int]) -> Floats:
        # Sizes are rounded up, so that few graphs serve. The extra rows scribble in free slots.
        rows = min(_power_of_two(len(ids)), self._slots)
        window = min(
            max(_power_of_two(max(positions) + 1), _SHORTEST_WINDOW), self._shape.n_positions
        )
        filler = [0] * (rows - len(ids))
        self._inputs[:, :rows, 0] = torch.tensor([[*ids, *filler], [*positions, *filler]])
        logits = (
            self._replayed(rows, window)
            if self._device.type == "cuda"
            else self._step(rows, window)
        )
        return logits[: len(ids)].cpu().numpy()

    def _replayed(self, rows: int, window: int) -> Tensor:
        with torch.cuda.device(self._device):
            if (rows, window) not in self._graphs:
                self._graphs[rows, window] = self._captured(rows, window)
            graph, logits = self._graphs[rows, window]
            graph.replay()
        return logits

    def _captured(self, rows: int, window: int) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._step(rows, window)  # a warm-up, which writes what the real step will write
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            logits = self._step(rows, window)
        return graph, logits

    def _step(self, rows: int, window: int) -> Tensor:
        ids, positions = self._inputs[:, :rows]
        return self._logits(self._hidden(ids, positions, 0, window)[:, 0])

    def _hidden(self, ids: Tensor, positions: Tensor, first_slot: int, window: int) -> Tensor:
        shape, (rows, tokens) = self._shape, ids.shape
        x = self._weights["wte.weight"][ids] + self._weights["wpe.weight"][positions]
        future = torch.arange(window, device=self._device) > positions[:, None, :, None]
        mask = torch.zeros_like(future, dtype=x.dtype).masked_fill_(future, -torch.inf)
        places = positions[None, :, None, :, None].expand(
            2, rows, shape.n_head, tokens, shape.head_width
        )
        for layer in range(shape.n_layer):
            name, cache = f"h.{layer}", self.cache[layer, :, first_slot : first_slot + rows]
            qkv = self._linear(self._norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn")
            qkv = qkv.view(rows, tokens, 3, shape.n_head, -1).permute(2, 0, 3, 1, 4)
            cache.scatter_(3, places, qkv[1:])
            keys, values = cache[:, :, :, :window]
            mixed = F.scaled_dot_product_attention(
                qkv[0], keys, values, mask, scale=shape.attention_scale(layer)
            )
            x = x + self._linear(mixed.transpose(1, 2).flatten(2), f"{name}.attn.c_proj")
            inner = self._linear(self._norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc")
            form = "tanh" if shape.activation_function in TANH_GELUS else "none"
            inner = (
                F.relu(inner)
                if shape.activation_function == "relu"
                else F.gelu(inner, approximate=form)
            )
            x = x + self._linear(inner, f"{name}.mlp.c_proj")
        return x

    def _logits(self, hidden: Tensor) -> Tensor:
        return F.linear(self._norm(hidden, "ln_f"), self._weights["lm_head.weight"]).float()

    def _norm(self, x: Tensor, name: str) -> Tensor:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return F.layer_norm(x, scale.shape, scale, bias, self._shape.layer_norm_epsilon)

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self._weights[f"{name}.weight"].T, self._weights[f"{name}.bias"])


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()

"""CUDA graphs, each captured at its first run, which a runner makes at its start."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor


class Graphs:
    """They share their memory, so an output holds only until the next run of any of them."""

    def __init__(self, device: torch.device) -> None:
        self._device, self.enabled = device, device.type == "cuda"
        self._captured: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        if device.type == "cuda":
            self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def run(self, key: Hashable, work: Callable[[], Tensor]) -> Tensor:
        """`work` must read the same tensors whenever its key is given, and be safe to repeat."""
        if not self.enabled:
            return work()
        with torch.cuda.device(self._device):
            if key not in self._captured:
                self._captured[key] = self._capture(work)
            graph, output = self._captured[key]
            graph.replay()
        return output

    def _capture(self, work: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            work()  # libraries set themselves up at a first call, which a graph can't hold
        torch.cuda.current_stream().wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        with (
            torch.cuda.stream(self._stream),  # a failed capture doesn't put the stream back itself
            torch.cuda.graph(graph, self._pool, self._stream, "thread_local"),
        ):
            return graph, work()

"""Single, DP and DDP behind one interface, so that there is one loop."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel, parallel_apply, replicate

from training.batches import Batch
from training.model import GPT2

T = TypeVar("T")


class Single:
    rank, ranks = 0, 1

    def __init__(self, devices: list[torch.device]) -> None:
        self.devices = devices  # this process's
        self.device = devices[0]

    def attach(self, model: GPT2) -> None:
        self.model = model.to(self.device)

    def forward(self, batches: list[Batch]) -> Tensor:
        """The model's output, summed over a batch for each of this process's devices."""
        return torch.stack([self.model(batch.to(self.device)) for batch in batches]).sum(0)

    def accumulating(self) -> AbstractContextManager[Any]:
        """Around each forward and backward pass of an update but its last."""
        return nullcontext()

    def total(self, values: Tensor) -> Tensor:
        """The sum over ranks."""
        return values

    def largest(self, values: list[float]) -> list[float]:
        """The maxima over ranks, which is how they agree on the time and on stopping."""
        return values

    def gathered(self, value: T) -> list[T]:
        return [value]


class DataParallel(Single):
    """One process, a thread a GPU. On a CPU the shares run one after another."""

    def forward(self, batches: list[Batch]) -> Tensor:
        if self.device.type == "cpu" or len(self.devices) == 1:
            return super().forward(batches)
        replicas = replicate(self.model, self.devices, detach=not torch.is_grad_enabled())
        inputs = [(batch.to(device),) for batch, device in zip(batches, self.devices, strict=True)]
        outputs = parallel_apply(replicas, inputs, devices=self.devices)
        return torch.stack([output.to(self.device) for output in outputs]).sum(0)


class Distributed(Single):
    """A process a device. The default process group must be up."""

    def __init__(self, devices: list[torch.device]) -> None:
        super().__init__(devices)
        self.rank, self.ranks = dist.get_rank(), dist.get_world_size()
        # Timing and stop signals use gloo, so that they never wait for a GPU.
        self._hosts: Any = dist.new_group(backend="gloo")

    def attach(self, model: GPT2) -> None:
        super().attach(model)
        # No device_ids: batches are already in place when it sees them.
        self._wrapped = DistributedDataParallel(self.model, gradient_as_bucket_view=True)

    def forward(self, batches: list[Batch]) -> Tensor:
        if not self.model.training:
            return super().forward(batches)
        loss: Tensor = self._wrapped(batches[0].to(self.device))
        return loss

    def accumulating(self) -> AbstractContextManager[Any]:
        return self._wrapped.no_sync()

    def total(self, values: Tensor) -> Tensor:
        values = values.to("cpu", copy=True)
        dist.all_reduce(values, group=self._hosts)
        return values

    def largest(self, values: list[float]) -> list[float]:
        shared = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(shared, dist.ReduceOp.MAX, self._hosts)
        return shared.tolist()

    def gathered(self, value: T) -> list[T]:
        values = [value] * self.ranks
        dist.all_gather_object(values, value, self._hosts)
        return values

"""What the scheduler needs of a model, and the choice of one for a device."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from app.engine.logits import Logits
from app.engine.request import Floats
from config.chat import AssistantSettings
from config.errors import UserError
from config.gpus import usable_gpus
from config.shape import Shape

# A smaller model stays in a CPU's cache in fp32, so rounding it would gain little.
_INT8_FROM = 20_000_000
_MOST_THREADS = 8


class Runner(Protocol):
    """The logits that it gives hold only until its next call."""

    cache: Any  # (layer, key or value, slot, head, position, width); the last slot is for prefill
    chunk: int  # prompt tokens to take between two steps of the running sequences
    description: str
    width: int  # of the logits: it knows the ids below this

    def prefill(self, ids: Sequence[int], start: int, wanted: int) -> Logits:
        """Add tokens to the last slot from position `start`. Gives the last `wanted`'s logits."""

    def decode(self, ids: Sequence[int], positions: Sequence[int]) -> Logits:
        """Add a token to each of the first slots, and give their logits."""


def make_runner(shape: Shape, weights: Mapping[str, Floats], settings: AssistantSettings) -> Runner:
    if device := chosen_gpu(settings.device):
        from app.engine.gpu_start import checked_runner

        if settings.precision == "int8":
            raise UserError("--precision int8 is for a CPU; on CUDA give bf16 or fp32")
        return checked_runner(shape, weights, settings.slots, device, settings.precision == "fp32")
    # Its official builds report to their maker, unless told not to before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from app.engine.onnx_runner import OnnxRunner

    if settings.precision == "bf16":
        raise UserError("--precision bf16 is for CUDA; on a CPU give int8 or fp32")
    int8 = (
        shape.matrix_weights >= _INT8_FROM
        if settings.precision == "auto"
        else settings.precision == "int8"
    )
    return OnnxRunner(shape, weights, settings.slots, settings.threads or default_threads(), int8)


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def chosen_gpu(device: str) -> str | None:
    # A machine with no driver is spared the seconds that importing torch takes.
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return None
    import torch

    return next((f"cuda:{index}" for index in usable_gpus(torch, device)), None)

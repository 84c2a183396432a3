"""Choosing devices and a number format, and tuning the process for them."""

import ctypes
import platform

import torch

from config.errors import UserError
from config.gpus import usable_gpus
from config.training import TrainSettings

_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def devices_of(settings: TrainSettings) -> list[torch.device]:
    """A device for each of this machine's replicas. `cuda:N` puts them all on that one."""
    gpus = [torch.device("cuda", index) for index in usable_gpus(torch, settings.device)]
    spread = bool(gpus) and ":" not in settings.device
    count = settings.nproc or (1 if settings.mode == "single" else len(gpus) if spread else 2)
    if spread and count > len(gpus):
        raise UserError(f"--nproc {count}: torch can use only {len(gpus)} GPUs here")
    return gpus[:count] if spread else (gpus or [torch.device("cpu")]) * count


def compute_type(precision: str, device: torch.device) -> torch.dtype:
    if precision != "auto":
        return _TYPES[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def tune_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.set_device(device)
        # cuDNN's attention plans anew for every shape, and each batch brings new ones.
        torch.backends.cuda.enable_cudnn_sdp(False)
    elif platform.libc_ver()[0] == "glibc":
        # Otherwise each large tensor is unmapped when freed, and faulted in again a step later.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

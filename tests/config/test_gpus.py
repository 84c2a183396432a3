"""GPUs that torch can't use, played by a stand-in for `torch.cuda`."""

import logging
from types import SimpleNamespace

import pytest

from config.errors import UserError
from config.gpus import usable_gpus

V100, RTX_4090, FUTURE = (7, 0), (8, 9), (15, 0)


def torch_with(*gpus, ptx=()):
    def capability(index):
        if isinstance(gpus[index], Exception):
            raise gpus[index]
        return gpus[index]

    cuda = SimpleNamespace(
        device_count=lambda: len(gpus),
        get_device_capability=capability,
        get_device_name=lambda index: f"GPU {index}",
        get_arch_list=lambda: ["sm_75", "sm_86", "sm_90a", "sm_120", *ptx],
    )
    return SimpleNamespace(cuda=cuda, version=SimpleNamespace(cuda="13.0"))


@pytest.mark.parametrize(
    ("gpu", "advice"),
    [
        (V100, "for CUDA 12.6"),
        (FUTURE, "a newer CUDA"),
        (RuntimeError("The NVIDIA driver on your system is too old"), "a driver for CUDA 13.0"),
    ],
)
def test_auto_passes_over_a_gpu_and_says_what_to_install(told, gpu, advice):
    torch = torch_with(gpu, RTX_4090)
    assert usable_gpus(torch, "auto") == [1]
    assert [(each.levelno, advice in each.message) for each in told.records] == [
        (logging.WARNING, True)
    ]
    with pytest.raises(UserError, match=advice):
        usable_gpus(torch, "cuda:0")


def test_ptx_serves_a_later_generation():
    assert usable_gpus(torch_with(FUTURE, ptx=["compute_120"]), "cuda") == [0]

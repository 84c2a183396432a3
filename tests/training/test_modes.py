import subprocess
import sys

import pytest
import torch

from tests.training.runs import SMALL, losses, state, train

# A large epsilon makes AdamW's update follow the gradient's size, so that a wrong weighting shows.
SAME = [
    "--max-steps",
    5,
    "--optimizer",
    "adamw",
    "--eps",
    1,
    "--lr",
    0.5,
    "--init",
    "random",
    "--clip",
    100,
]
cuda = pytest.mark.cuda
GPU = ["--device", "cuda:0"]


@pytest.fixture(scope="module")
def one_batch(uneven, tmp_path_factory):
    return train(uneven, tmp_path_factory.mktemp("single"), *SAME)


def assert_same(run, other, tolerance=2e-5):
    assert losses(run) == pytest.approx(losses(other), abs=tolerance)
    torch.testing.assert_close(
        state(run)["weights"], state(other)["weights"], atol=tolerance, rtol=0
    )


@pytest.mark.parametrize(
    "flags",
    [
        ["--batch-size", 2, "--accumulation", 3],
        ["--mode", "dp", "--nproc", 4],
        ["--loader-workers", 1],
        ["--mode", "ddp", "--nproc", 2, "--batch-size", 1, "--accumulation", 6],
        pytest.param(GPU, marks=cuda),
        pytest.param([*GPU, "--compile"], marks=cuda),
        pytest.param([*GPU, "--mode", "dp", "--nproc", 2], marks=cuda),
        pytest.param([*GPU, "--mode", "ddp", "--nproc", 1], marks=cuda),
        pytest.param([*GPU, "--mode", "ddp", "--nproc", 2], marks=cuda),
    ],
    ids=lambda flags: " ".join(map(str, flags)),
)
def test_every_mode_gives_the_same_update_and_loss(uneven, one_batch, tmp_path, flags):
    assert_same(
        train(uneven, tmp_path, *SAME, *flags), one_batch, 1e-3 if "cuda:0" in flags else 2e-5
    )


def test_under_a_users_torchrun(uneven, one_batch, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        2,
        "--standalone",
        "--local-addr",
        "127.0.0.1",
    ]
    words = [
        *torchrun,
        "-m",
        "scripts.train",
        uneven,
        "--out",
        tmp_path,
        *SMALL,
        *SAME,
        "--mode",
        "ddp",
    ]
    subprocess.run(list(map(str, words)), check=True, timeout=200)
    assert_same(tmp_path, one_batch)


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "bf16"),
        ("cpu", "fp16"),
        pytest.param("cuda", "bf16", marks=cuda),
        pytest.param("cuda", "fp16", marks=cuda),
    ],
)
def test_half_precision_learns(uneven, tmp_path, device, precision):
    flags = ["--device", device, "--precision", precision, "--max-steps", 30, "--evaluations", 3]
    first, *_, last = losses(train(uneven, tmp_path, *flags))[::2]
    assert last < first - 0.1

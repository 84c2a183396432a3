"""Ranks on several machines, and what they compile."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import torch

from config.shape import Shape
from tests.corpora import read_lines
from tests.training.runs import SMALL
from training.batches import Packer
from training.model import GPT2, Regularisation
from training.rendezvous import backend_for, process_group


def test_ranks_that_share_a_gpu_do_without_nccl():
    assert backend_for(["a", "b"]) == backend_for(["a"]) == "nccl"
    assert backend_for(["a", "a"]) == backend_for([None]) == "gloo"


def test_compiled_blocks_of_width_768_train_inside_ddp(tmp_path, monkeypatch):
    """They must never meet DDP's graph splitter. The backend needs no C compiler."""
    monkeypatch.setattr("torch._dynamo.backends.distributed.DDPOptimizer.compile_fn", None)
    compile_ = torch.compile
    monkeypatch.setattr(torch, "compile", lambda *a, **k: compile_(*a, backend="aot_eager", **k))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    model = GPT2(Shape(vocab_size=64, n_layer=2), Regularisation(dropout=0.1))
    model.compile_stages()
    url = f"{(tmp_path / 'store').as_uri()}?rank=0&world_size=1"
    with process_group(torch.device("cpu"), url, "127.0.0.1") as mode:
        mode.attach(model)
        for length in (20, 100):
            ids = torch.arange(length).numpy() % 64
            mode.forward([Packer(1.0)([(ids, ids >= 0)])]).backward()
    assert all(each.grad.isfinite().all() for each in model.parameters())


@pytest.fixture
def machines():
    """Two network namespaces of this test's own, joined by a cable."""
    names = [f"xy{os.getpid()}{end}" for end in "ab"]

    def ip(words):
        return subprocess.run(["ip", *words.split()], capture_output=True).returncode

    with ExitStack() as stack:
        for name in names:
            if not shutil.which("ip") or ip(f"netns add {name}"):
                pytest.skip("network namespaces need root and iproute2")
            stack.callback(ip, f"netns delete {name}")
        assert not ip(f"link add v0 netns {names[0]} type veth peer name v1 netns {names[1]}")
        for at, name in enumerate(names):
            for words in (f"addr add 10.9.0.{at + 1}/24 dev v{at}", f"link set v{at} up"):
                assert not ip(f"-n {name} {words}")
            assert not ip(f"-n {name} link set lo up")
        yield names


def test_the_manuals_command_on_two_machines(machines, uneven, tmp_path, capfd):
    """The master knows itself as 127.0.1.1, as it does by its hostname on Debian and Ubuntu."""

    def statuses(*steps):
        nodes = []
        for rank, master in enumerate(("127.0.1.1", "10.9.0.1")):
            words = ["ip", "netns", "exec", machines[rank]]
            words += [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2]
            words += ["--node-rank", rank, "--master-addr", master, "--no-python"]
            words += [sys.executable, "-m", "scripts.train", uneven, *SMALL, "--mode", "ddp"]
            words += ["--out", tmp_path / machines[rank], "--resume", "--max-steps", steps[rank]]
            nodes.append(subprocess.Popen(list(map(str, words))))
        try:
            return [each.wait(150) for each in nodes]
        finally:
            for each in nodes:
                each.terminate()

    assert statuses(2, 3) == [1, 1] and "the same flags" in capfd.readouterr().err
    assert statuses(2, 2) == [0, 0]
    assert statuses(4, 4) == [1, 1]  # only the first machine has the run
    assert "copy rank 0's RUN to every machine" in capfd.readouterr().err
    assert read_lines(tmp_path / machines[0] / "metrics.jsonl")[-1]["step"] == 2

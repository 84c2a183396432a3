import errno
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import torch

from scripts.child import start_command
from tests.commands import invoke, refused, succeeds
from tests.corpora import contents
from tests.training.runs import SMALL, losses, state, train
from training.learner import Learner
from training.run_folder import RunFolder

NOISY = ["--max-steps", 12, "--evaluations", 3, "--dropout", 0.2, "--accumulation", 2]

KILLED_IN_A_SAVE = """
import os, torch
from scripts.train import main
save = torch.save
def dying(state, file):
    if state["step"] == 8:
        file.write(b"half"), file.flush(), os.kill(os.getpid(), 9)
    save(state, file)
torch.save = dying
main()
"""


@pytest.fixture(scope="module")
def unbroken(uneven, tmp_path_factory):
    return train(uneven, tmp_path_factory.mktemp("unbroken"), *NOISY)


def assert_resumes_to(data, run, unbroken):
    succeeds("train", data, "--out", run, "--resume")
    torch.testing.assert_close(state(run)["weights"], state(unbroken)["weights"], atol=0, rtol=0)
    assert losses(run) == losses(unbroken)
    assert (
        len({(each / "best" / "model.safetensors").read_bytes() for each in (run, unbroken)}) == 1
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_resumes_bit_for_bit(uneven, unbroken, tmp_path, monkeypatch, number):
    update, calls = Learner.update, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 5:
            os.kill(os.getpid(), number)
        return update(*arguments)

    monkeypatch.setattr(Learner, "update", interrupted)
    assert invoke("train", uneven, "--out", tmp_path, *SMALL, *NOISY).exit_code == 128 + number
    assert state(tmp_path)["step"] == 5
    assert_resumes_to(uneven, tmp_path, unbroken)


def test_it_resumes_after_kill_9_in_a_save(uneven, unbroken, tmp_path):
    words = [sys.executable, "-c", KILLED_IN_A_SAVE, uneven, "--out", tmp_path, *SMALL, *NOISY]
    assert subprocess.run(list(map(str, words))).returncode == -9
    assert state(tmp_path)["step"] == 4
    assert_resumes_to(uneven, tmp_path, unbroken)


def test_it_resumes_after_a_full_disk(uneven, unbroken, tmp_path, monkeypatch):
    save = torch.save

    def filling(stored, file):
        if stored["step"] == 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(stored, file)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", filling)
        assert "disk is full" in refused("train", uneven, "--out", tmp_path, *SMALL, *NOISY)
    assert_resumes_to(uneven, tmp_path, unbroken)


@pytest.mark.parametrize("fault", ["a worker dies", "SIGTERM"])
def test_all_ranks_stop_together(uneven, tmp_path, fault):
    flags = [*SMALL, "--mode", "ddp", "--nproc", 2, "--max-minutes", 3]
    with start_command("train", uneven, "--out", tmp_path, *flags, stderr=subprocess.PIPE) as child:
        while not (tmp_path / "last" / "state.pt").exists() and child.poll() is None:
            time.sleep(0.1)
        workers = [
            each
            for each in psutil.Process(child.pid).children()
            if "spawn_main" in str(each.cmdline())
        ]
        child.terminate() if fault == "SIGTERM" else workers[1].kill()
        said = child.communicate(timeout=60)[1].decode()
    assert child.returncode != 0 and "--resume" in said and "Traceback" not in said
    assert len(workers) == 2 and not any(each.is_running() for each in workers)


def test_a_finished_run_is_never_overwritten_unasked(uneven, unbroken, data):
    before = contents(unbroken)
    assert "--overwrite" in refused("train", uneven, "--out", unbroken)
    assert "--lr was" in refused("train", uneven, "--out", unbroken, "--resume", "--lr", 1)
    assert "is not the data" in refused("train", data, "--out", unbroken, "--resume")
    assert "--lr" in refused("train", uneven, "--out", unbroken, "--overwrite", "--lr", "nan")
    with RunFolder(unbroken).locked():
        assert "another" in refused("train", uneven, "--out", unbroken, "--overwrite")
    assert contents(unbroken) == before


def test_out_of_memory_names_the_flag(uneven, tmp_path, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Learner, "update", exhausted)
    assert "lower --batch-size" in refused("train", uneven, "--out", tmp_path, *SMALL)

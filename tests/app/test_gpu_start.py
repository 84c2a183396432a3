"""The checks before serving on a GPU, with each fast path broken on a CPU."""

from contextlib import closing

import pytest
import torch

from app import assistant
from app.checkpoint import Checkpoint
from app.engine import cuda_graphs, torch_runner
from app.engine.engine import Engine
from app.engine.gpu_start import checked_runner
from app.engine.request import Request
from config.chat import AssistantSettings
from tests.models import greedy, random_gpt2, write_bert_vocab


@pytest.fixture
def captured(monkeypatch):
    """Graphs that only note their keys."""
    keys = []

    def run(graphs, key, work):
        if graphs.enabled:
            keys.append(key)
        return work()

    monkeypatch.setattr(cuda_graphs.Graphs, "run", run)
    return keys


def started(run, device="cpu"):
    checkpoint = Checkpoint.open(run)
    return checked_runner(checkpoint.shape, checkpoint.weights(), 6, device, False)


def paths(runner):
    return "bfloat16" in runner.description, runner.fused_attention, runner.graphs.enabled


def test_every_graph_is_captured_before_the_first_reply(tmp_path, captured, told):
    random_gpt2(tmp_path, n_positions=600, initializer_range=0.05)
    write_bert_vocab(tmp_path / "vocab.txt")
    runner = started(tmp_path)
    assert paths(runner) == (True, True, True) and "turned off" not in told.text
    at_start = set(captured)
    with closing(Engine(runner, -1)) as engine:
        for length, samples in [(3, 1), (100, 3), (250, 6), (510, 2), (590, 5)]:
            engine.generate(Request([7] * length, 9, seeds=[(each,) for each in range(samples)]))
    assert set(captured) == at_start


def test_graphs_that_fail_are_turned_off(run, told):
    assert paths(started(run)) == (True, True, False)
    assert told.messages[0].startswith("replaying CUDA graphs is turned off: it failed")


def test_attention_that_disagrees_is_turned_off(run, captured, told, monkeypatch):
    right = torch_runner.F.scaled_dot_product_attention

    def attention(*parts, **options):
        return right(*parts, **options) * (-9 if torch.backends.cuda.flash_sdp_enabled() else 1)

    monkeypatch.setattr(torch_runner.F, "scaled_dot_product_attention", attention)
    assert paths(started(run)) == (True, False, True)
    assert told.messages[0].startswith("fused attention is turned off: it differs")


def test_half_precision_that_overflows_is_turned_off(run, captured, told, monkeypatch):
    right = torch_runner.TorchRunner._activated
    monkeypatch.setattr(
        torch_runner.TorchRunner,
        "_activated",
        lambda runner, x: right(runner, x) * (1 if x.dtype == torch.float32 else torch.inf),
    )
    assert paths(started(run)) == (False, True, True)
    assert told.messages[0].startswith("half precision is turned off")


@pytest.mark.cuda
def test_on_a_gpu_every_path_passes(run, told):
    assert started(run, "cuda:0").graphs.enabled and not told.records


def test_heads_of_any_width_chat_on_a_cpu(tmp_path):
    model = random_gpt2(tmp_path, n_embd=60, n_head=3)
    write_bert_vocab(tmp_path / "vocab.txt")
    engine = assistant.start_engine(Checkpoint.open(tmp_path), AssistantSettings(device="cpu"))
    with closing(engine):
        scores = engine.score(ids := [2, 20, 21, *greedy(model, [2, 20, 21], 5)], 5)
    right = model(torch.tensor([ids])).logits[0].log_softmax(1)[range(2, 7), ids[3:]]
    assert scores == pytest.approx(right.tolist(), abs=1e-4)


def test_calibrating_takes_no_device(run, monkeypatch):
    monkeypatch.setattr(assistant, "make_runner", lambda *_: pytest.fail("it started the model"))
    (stored := run / "best" / "calibration.json").unlink()
    assistant.calibrate(run)
    assert stored.exists()

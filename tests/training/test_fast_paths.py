"""Each fast path is broken on a CPU, and must be turned off with its reason."""

import pytest
import torch

from config.shape import Shape
from config.training import TrainSettings
from training import model
from training.fast_paths import FastPaths
from training.modes import Single

SHAPE = Shape(vocab_size=300, n_positions=64, n_embd=64, n_layer=3, n_head=2)
ALL = FastPaths(torch.bfloat16, flash=True, compile=True)


def attention(causal):
    def attend(query, key, value, bounds, *_, scale, window_size):
        spans = (each.split(bounds.diff().tolist()) for each in (query, key, value))
        return torch.cat(
            [
                model.F.scaled_dot_product_attention(
                    *(each.transpose(0, 1) for each in one), is_causal=causal, scale=scale
                ).transpose(0, 1)
                for one in zip(*spans, strict=True)
            ]
        )

    return attend


@pytest.fixture
def checked(monkeypatch):
    monkeypatch.setattr(model, "varlen_attn", attention(causal=True))
    monkeypatch.setattr(torch, "compile", lambda stage, **_: stage)
    return lambda: ALL.checked(SHAPE, Single([torch.device("cpu")]))


def test_sound_paths_stay_on_and_draw_no_random_numbers(checked, told):
    before = torch.get_rng_state()
    assert checked() == ALL and not told.records
    assert torch.equal(torch.get_rng_state(), before)


def no_compiler(*_):
    raise RuntimeError("Failed to find C compiler.")


def bad_in_half(projection, x):
    product = torch.addmm(projection.bias, x, projection.weight)
    return product * float("nan") if product.dtype == torch.bfloat16 else product


@pytest.mark.parametrize(
    ("target", "broken", "left", "line"),
    [
        (
            "training.model.varlen_attn",
            attention(causal=False),
            FastPaths(torch.bfloat16, False, True),
            "FlashAttention is turned off: it differs",
        ),
        (
            "torch.compile",
            lambda *_, **__: no_compiler,
            FastPaths(torch.bfloat16, True, False),
            "compiling is turned off: it failed with RuntimeError: Failed to find C compiler.",
        ),
        (
            "training.model.Projection.forward",
            bad_in_half,
            FastPaths(torch.float32, False, True),
            "bfloat16 is turned off",
        ),
    ],
)
def test_a_broken_path_is_turned_off(checked, told, monkeypatch, target, broken, left, line):
    monkeypatch.setattr(target, broken)
    assert checked() == left
    assert [each.startswith(line) for each in told.messages] == [True]


class Beside(Single):
    """Rank 0, with another rank that always says the same."""

    def __init__(self, device, theirs):
        super().__init__([torch.device(device)])
        self.gathered = lambda own: [own, theirs]


def test_another_ranks_failure_is_told_here(checked, told):
    assert ALL.checked(SHAPE, Beside("cpu", "it failed there")) == FastPaths()
    assert told.messages[0] == "bfloat16 is turned off: it failed there"


def test_unlike_gpus_do_what_the_older_can():
    older = FastPaths(torch.float16, flash=False, compile=True)
    assert ALL.shared(Beside("cuda", older)) == older.shared(Beside("cuda", ALL)) == older
    assert ALL.shared(Beside("cuda", ALL)) == ALL


def test_a_kernel_that_only_the_run_needs_is_tried(checked, monkeypatch):
    def compiled(stage, **_):
        return lambda owner, *rest: no_compiler() if owner.noise.dropout else stage(owner, *rest)

    monkeypatch.setattr(torch, "compile", compiled)
    assert checked().compile
    noise = model.Regularisation(dropout=0.1)
    assert not ALL.checked(SHAPE, Single([torch.device("cpu")]), noise).compile


@pytest.mark.cuda
def test_on_a_gpu_every_path_passes():
    gpu = torch.device("cuda", 0)
    wanted = FastPaths.wanted(Shape(), TrainSettings(compile=True), gpu)
    assert wanted.checked(Shape(), Single([gpu])) == wanted

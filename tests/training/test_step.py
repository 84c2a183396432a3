"""The parts of a step, each against a library's or against its definition."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from config.shape import Shape
from config.training import TrainSettings
from tests.models import random_gpt2
from training.batches import GPU_LIKENESS, Packer
from training.fast_paths import FastPaths
from training.model import GPT2, Regularisation
from training.muon import Muon
from training.optimizer import Optimizer
from training.order import shares, steps_an_epoch, steps_from
from training.schedule import Schedule
from training.shortlist import Shortlist

EXAMPLES = [
    (np.random.default_rng(row).integers(0, 20, length, np.int32), np.arange(length) > 2)
    for row, length in enumerate([9, 30, 27, 9, 5])
]


@pytest.fixture
def twins(tmp_path):
    theirs = random_gpt2(tmp_path, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
    ours = GPT2(Shape.from_config(theirs.config.to_dict(), ""), Regularisation())
    ours.load_state_dict(theirs.state_dict(), strict=False)
    return ours, theirs


@pytest.mark.parametrize("likeness", [1.0, GPU_LIKENESS])
def test_packed_dialogues_give_transformers_loss_and_gradients(twins, likeness):
    ours, theirs = twins
    loss, expected = ours(Packer(0.0, likeness)(EXAMPLES)), 0
    for ids, spoken in EXAMPLES:
        inputs = torch.tensor(ids[None]).long()
        labels = inputs.masked_fill(~torch.tensor(spoken), -100)
        expected = expected + theirs(inputs, labels=labels).loss * spoken.sum()
    (loss + expected).backward()
    torch.testing.assert_close(loss, expected)
    gradients = [{name: each.grad for name, each in model.named_parameters()} for model in twins]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.cuda
@pytest.mark.parametrize("compiled", [False, True])
def test_flash_attention_gives_the_cpus_loss_and_gradients(twins, compiled):
    ours, batch = twins[0], Packer(0.5)(EXAMPLES)
    on_gpu = copy.deepcopy(ours).cuda()
    # fp16's rounding is fine enough to show a wrong mask.
    FastPaths(torch.float16, flash=True, compile=compiled).apply_to(on_gpu)
    losses = ours(batch), on_gpu(batch.to(torch.device("cuda"))).cpu()
    sum(losses).backward()
    torch.testing.assert_close(*losses, atol=0, rtol=1e-3)
    for expected, found in zip(ours.parameters(), on_gpu.parameters(), strict=True):
        assert (found.grad.cpu() - expected.grad).norm() < 0.02 * expected.grad.norm()


def test_a_shortlist_estimates_the_whole_softmax(twins):
    ours, batch = twins[0], Packer(1.0)(EXAMPLES)
    present, size = np.concatenate([ids for ids, _ in EXAMPLES]), ours.shape.vocab_size
    draws = (Shortlist.drawn(present, size, 0.7, np.random.default_rng(seed)) for seed in range(60))
    with torch.no_grad():
        estimate = np.mean([ours(each.applied(batch)) for each in draws])
        assert estimate == pytest.approx(float(ours(batch)), rel=0.015)


def test_muon_follows_torchs():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.zeros(size)) for size in [(8, 24), (8, 24), (24, 8)]]
    theirs = copy.deepcopy(ours)
    optimizers = (
        Muon(ours, 0.1, 0.1, torch.float32),
        torch.optim.Muon(theirs, 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            other.grad = torch.randn_like(mine)
            mine.grad = other.grad.clone()
        for each in optimizers:
            each.step()
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)


@pytest.mark.parametrize("name", ["muon", "adamw"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_non_finite_update_is_never_applied(twins, name, device):
    model, device = twins[0].to(device), torch.device(device)
    optimizer = Optimizer(model, TrainSettings(optimizer=name, weight_decay=0.1), device)
    batch, before = Packer(1.0)(EXAMPLES).to(device), copy.deepcopy(model.state_dict())
    optimizer.backward(model(batch) * torch.inf)
    assert optimizer.step(1.0) == 1
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    optimizer.backward(loss := model(batch))
    assert optimizer.step(1.0) == 0 and model(batch) < loss


@given(st.integers(1, 60), st.integers(1, 20), st.integers(1, 9))
def test_an_epoch_drops_nothing_and_counts_nothing_twice(dialogues, size, parts):
    steps, lengths = steps_from(0, dialogues, size, 0), np.arange(dialogues) % 7
    epoch = [next(steps) for _ in range(steps_an_epoch(dialogues, size))]
    dealt = [row for rows in epoch for part in shares(rows, lengths, parts) for row in part]
    assert sorted(dealt) == list(range(dialogues)) and max(map(len, epoch)) <= size


def test_minutes_drive_the_schedule():
    schedule = Schedule(TrainSettings(max_minutes=10, warmup=4, decay_share=0.5), 100)
    rates = [schedule.rate(step, seconds) for step, seconds in [(0, 0), (9, 300), (10, 450)]]
    assert rates == [0.25, 1, 0.5]

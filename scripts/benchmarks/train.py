"""Our training step beside a plain transformers loop: one model, one batch size, AdamW in both."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GPT2Config, GPT2LMHeadModel

from config.preprocessing import PreprocessSettings
from config.shape import Shape
from config.training import TrainSettings
from data_preprocess.pipeline import preprocess
from scripts.benchmarks.synthetic import write_corpus
from training.corpus import Corpus
from training.dataset import Dialogues, cached_dialogues
from training.hardware import compute_type, devices_of, tune_for
from training.initialise import initialise_randomly
from training.learner import Learner
from training.model import GPT2, Regularisation
from training.modes import Single
from training.order import steps_from

_VOCABULARY, _CUT = 13317, 300
_H100_PEAK = 989e12  # dense bf16, of the SXM card

Loop = Callable[[Shape, Dialogues, TrainSettings, torch.device], Iterator[tuple[int, int]]]


def measure(
    data: Path | None, scratch: Path, device_name: str, batch_size: int | None, steps: int | None
) -> Iterator[str]:
    device = devices_of(TrainSettings(device=device_name))[0]
    on_gpu = device.type == "cuda"
    settings = TrainSettings(
        optimizer="adamw", lr=1e-4, compile=True, batch_size=batch_size or (256 if on_gpu else 32)
    )
    steps = steps or (30 if on_gpu else 2)
    if data is None:
        write_corpus(scratch / "corpus.csv", 8000)
        preprocess(
            [scratch / "corpus.csv"],
            data := scratch / "data",
            PreprocessSettings(vocab_size=_VOCABULARY),
        )
    corpus = Corpus.open(data)
    dialogues, _ = cached_dialogues(corpus, scratch / "cache", _CUT)
    shape = Shape(vocab_size=max(_VOCABULARY, corpus.vocabulary.size))
    yield f"{device}, batches of {settings.batch_size}, {steps} steps after a warm-up"
    speeds = []
    loops: dict[str, Loop] = {
        "transformers, float32": _plain,
        f"xiaoyi, {str(compute_type('auto', device))[6:]}": _ours,
    }
    for name, loop in loops.items():
        speed, padding = _timed(loop(shape, dialogues, settings, device), steps, device)
        speeds.append(speed)
        yield f"{name}: {speed:,.0f} real tokens/s, {padding:.1%} padding"
    flops = 6 * shape.matrix_weights * speeds[1]
    peak = f", {flops / _H100_PEAK:.0%} of an H100's bf16 peak" if on_gpu else ""
    yield f"{speeds[1] / speeds[0]:.2f} times as fast; {flops / 1e12:.2f} TFLOP/s{peak}"


def _timed(
    loop: Iterator[tuple[int, int]], steps: int, device: torch.device
) -> tuple[float, float]:
    def run(count: int) -> tuple[int, int]:
        real, places = zip(*(next(loop) for _ in range(count)), strict=True)
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return sum(real), sum(places)

    run(max(1, steps // 3))
    start = time.perf_counter()
    real, places = run(steps)
    return real / (time.perf_counter() - start), 1 - real / places


def _plain(
    shape: Shape, data: Dialogues, settings: TrainSettings, device: torch.device
) -> Iterator[tuple[int, int]]:
    config = GPT2Config(**vars(shape), resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, use_cache=False)
    model = GPT2LMHeadModel(config).to(device).train()
    optimizer = torch.optim.AdamW(model.parameters(), settings.lr)
    for rows in steps_from(0, len(data), settings.batch_size, settings.seed):
        examples = [torch.tensor(data[row][0], dtype=torch.int64) for row in rows]
        labels = pad_sequence(examples, batch_first=True, padding_value=-100).to(device)
        model(
            input_ids=labels.clamp(min=0), attention_mask=labels >= 0, labels=labels
        ).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.clip)
        optimizer.step()
        optimizer.zero_grad()
        yield int(data.lengths[rows].sum()) - len(rows), labels.numel() - len(rows)


def _ours(
    shape: Shape, data: Dialogues, settings: TrainSettings, device: torch.device
) -> Iterator[tuple[int, int]]:
    tune_for(device)
    model = GPT2(shape, Regularisation())
    initialise_randomly(model)
    learner = Learner(model, Single([device]), settings)
    for step in learner.steps(data, 0):
        learner.update(step, 1.0)
        yield step.tokens, len(step.passes[0][0].ids)

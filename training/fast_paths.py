"""Half precision, FlashAttention and compiling, each checked against a plain step before use."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from config.gpus import trusted
from config.shape import Shape
from config.training import TrainSettings
from training.batches import GPU_LIKENESS, Packer
from training.hardware import compute_type
from training.initialise import initialise_randomly
from training.model import GPT2, Regularisation
from training.modes import Single

_TOLERANCE = 0.1  # of a matrix's gradient, by its norm; on a CPU bf16 differs by 0.02
_LENGTHS = (61, 48, 47, 23, 9)  # of the dialogues in the small step
_QUIET = Regularisation()


@dataclass(frozen=True)
class FastPaths:
    compute_type: torch.dtype = torch.float32
    flash: bool = False
    compile: bool = False

    @classmethod
    def wanted(cls, shape: Shape, settings: TrainSettings, device: torch.device) -> "FastPaths":
        precision = compute_type(settings.precision, device)
        if device.type != "cuda":
            return cls(precision)
        modern = torch.cuda.get_device_capability(device)[0] >= 8
        flash = modern and precision != torch.float32 and shape.head_width in range(8, 129, 8)
        return cls(precision, flash, settings.compile and settings.mode != "dp")

    def shared(self, mode: Single) -> "FastPaths":
        """Unlike devices keep to what the oldest can do, so that all take the same steps."""
        wishes = mode.gathered(self)
        alike = all(each.compute_type == self.compute_type for each in wishes)
        oldest = torch.float16 if mode.device.type == "cuda" else torch.float32
        flash = all(each.flash for each in wishes)
        return replace(self, compute_type=self.compute_type if alike else oldest, flash=flash)

    def checked(self, shape: Shape, mode: Single, noise: Regularisation = _QUIET) -> "FastPaths":
        """Without those that fail or disagree on any rank. Each is tried on top of the last."""
        step = partial(_gradients, replace(shape, n_layer=min(2, shape.n_layer)), mode.device)
        plain, kept = step(FastPaths()), FastPaths()

        def difference(paths: FastPaths) -> float:
            step(paths, noise)  # the run's own kernels, whose dropout can't be compared
            pairs = zip(step(paths), plain, strict=True)
            errors = [(ours - right).norm() / right.norm() for ours, right in pairs]
            return float(torch.stack(errors).max())

        names = {
            "compute_type": str(self.compute_type).removeprefix("torch."),
            "flash": "FlashAttention",
            "compile": "compiling",
        }
        for field, name in names.items():
            tried = replace(kept, **{field: getattr(self, field)})
            if tried != kept and not (field == "flash" and kept.compute_type == torch.float32):
                sound = trusted(name, partial(difference, tried), _TOLERANCE, mode.gathered)
                kept = tried if sound else kept
        return kept

    def apply_to(self, model: GPT2) -> None:
        model.compute_type = self.compute_type
        for block in model.transformer.h:
            block.flash = self.flash
        if self.compile:
            model.compile_stages()


def _gradients(
    shape: Shape, device: torch.device, paths: FastPaths, noise: Regularisation = _QUIET
) -> list[Tensor]:
    """Of a small step of a new model, which is the same each time."""
    random = np.random.default_rng(0)
    sizes = (min(each, shape.n_positions) for each in _LENGTHS)
    examples = [random.integers(shape.vocab_size, size=each, dtype=np.int32) for each in sizes]
    batch = Packer(1.0, GPU_LIKENESS)([(ids, ids >= 0) for ids in examples])
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        initialise_randomly(model := GPT2(shape, noise))
        paths.apply_to(model.to(device))
        model(batch.to(device)).backward()
    return [each.grad for each in model.parameters() if each.ndim == 2 and each.grad is not None]

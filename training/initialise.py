"""First weights: GPT-2's random ones, or ones worked out from the corpus's counts.

A short run spends most of its steps learning which tokens are common, which are alike, and how
to look at the token before. Counting gives all three in seconds, and the result is a plain GPT-2.
"""

import math
import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from training.model import GPT2

_TOKENS_COUNTED = 3_000_000
_TOPIC_WINDOW = 8
_EMBEDDING_SIZE = 0.1  # the root mean square of an embedding's entries
_FREQUENCY_GAIN = 16.0
_POSITION_DIMENSIONS = 32


@torch.no_grad()
def initialise_randomly(model: GPT2) -> None:
    for name, weight in model.named_parameters():
        if weight.ndim == 2:
            depth = math.sqrt(2 * model.shape.n_layer) if "c_proj" in name else 1
            nn.init.normal_(weight, std=0.02 / depth)


@torch.no_grad()
def initialise_from_counts(model: GPT2, ids: NDArray[np.int32]) -> None:
    """An embedding becomes [room for the position | log frequency | meaning]."""
    initialise_randomly(model)
    shape, parts = model.shape, model.transformer
    ids = _sample(ids)
    room = min(_POSITION_DIMENSIONS, shape.head_width, shape.n_embd // 4) // 2 * 2
    meanings = _meanings(ids, shape.vocab_size, shape.n_embd - room - 1)
    frequency = torch.from_numpy(np.log(np.bincount(ids, minlength=shape.vocab_size) + 0.5))
    parts.wte.weight[:, :room] = 0
    parts.wte.weight[:, room] = (frequency - frequency.mean()) / _FREQUENCY_GAIN
    parts.wte.weight[:, room + 1 :][:, : meanings.shape[1]] = (
        meanings * _EMBEDDING_SIZE * shape.n_embd**0.5
    )
    # GPT-2 has no output bias, but the last norm's bias times the tied embedding acts as one.
    parts.ln_f.bias[room] = _FREQUENCY_GAIN
    parts.ln_f.weight.fill_(0.25)
    for block in parts.h:
        block.attn.c_proj.weight.zero_()
        block.mlp.c_proj.weight.zero_()
    _look_back(model, room)


def _sample(ids: NDArray[np.int32]) -> NDArray[np.int32]:
    """Stretches from all over the corpus, which may be sorted by department."""
    if len(ids) <= _TOKENS_COUNTED:
        return np.array(ids)
    stretches = ids[: len(ids) // 1000 * 1000].reshape(-1, 1000)
    return stretches[
        np.linspace(0, len(stretches) - 1, _TOKENS_COUNTED // 1000).astype(int)
    ].ravel()


def _meanings(ids: NDArray[np.int32], tokens: int, width: int) -> Tensor:
    """Unit vectors from an SVD of which tokens follow, precede and surround each token."""

    def pairs(distance: int) -> sparse.csr_array:
        first, second = ids[:-distance], ids[distance:]
        return sparse.csr_array(
            (np.ones(len(first), np.float32), (first, second)), (tokens, tokens)
        )

    next_to = pairs(1)
    near = sum((pairs(distance) for distance in range(3, _TOPIC_WINDOW + 1)), pairs(2))
    contexts = sparse.hstack(
        [_surprise(next_to), _surprise(next_to.T), _surprise(near + near.T) / 2], "csr"
    )
    contexts = sparse.diags_array(1 / (np.sqrt(contexts.power(2).sum(1)) + 1)) @ contexts
    forward, backward = _in_torch(contexts), _in_torch(contexts.T)
    basis = torch.randn(tokens, min(width + 1, tokens))
    for _ in range(3):
        basis = torch.linalg.qr(forward @ (backward @ basis))[0].contiguous()
    projected = backward @ basis
    strengths, rotation = torch.linalg.eigh(projected.T @ projected)
    # The strongest direction is what all tokens share.
    vectors = (basis @ rotation * strengths.clamp(min=0) ** 0.25).flip(1)[:, 1:]
    return nn.functional.normalize(vectors - vectors.mean(0), dim=1)


def _in_torch(matrix: sparse.sparray) -> Tensor:
    """Whose products use every core, and are several times as fast as SciPy's."""
    rows = sparse.csr_array(matrix, dtype=np.float32)
    rows.sort_indices()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse")  # that the layout is in beta
        parts = (torch.from_numpy(each) for each in (rows.indptr, rows.indices, rows.data))
        return torch.sparse_csr_tensor(
            next(parts), next(parts), next(parts), rows.shape, check_invariants=False
        )


def _surprise(counts: sparse.sparray) -> sparse.coo_array:
    """Positive pointwise mutual information, with rare contexts smoothed."""
    cells = sparse.coo_array(counts)
    rows, columns = cells.sum(1), cells.sum(0) ** 0.75
    ratio = cells.data * columns.sum() / rows[cells.row] / columns[cells.col]
    return sparse.coo_array((np.log(ratio).clip(0).astype(np.float32), cells.coords), cells.shape)


def _look_back(model: GPT2, room: int) -> None:
    """Positions become sinusoids, and a few heads start out attending one or two tokens back."""
    shape, parts = model.shape, model.transformer
    rates = torch.from_numpy(np.geomspace(1.6, 0.02, room // 2)).float()
    angles = torch.arange(shape.n_positions)[:, None] * rates
    parts.wpe.weight.zero_()
    parts.wpe.weight[:, :room] = torch.cat([angles.cos(), angles.sin()], 1) * 1.5 * _EMBEDDING_SIZE
    for layer, head, distance, sharpness in ((0, 0, 1, 2.5), (0, 1, 2, 2.5), (1, 0, 1, 1.0)):
        if layer < shape.n_layer and head < shape.n_head:
            cos, sin = (rates * distance).cos().diag(), (rates * distance).sin().diag()
            turn_back = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
            weight, start = parts.h[layer].attn.c_attn.weight, head * shape.head_width
            weight[:room, start : start + room] += sharpness * turn_back
            weight[:room, shape.n_embd + start :][:, :room] += sharpness * torch.eye(room)

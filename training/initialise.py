"""First weights: GPT-2's random ones, or ones worked out from the corpus's counts.

A short run spends most of its steps learning which tokens are common, which are alike, and how
to look at the token before, and never learns to copy a name from the question. All of these are
set here in seconds, and the result is a plain GPT-2.
"""

import math
import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from training.model import GPT2, Block

_TOKENS_COUNTED = 3_000_000
_TOPIC_WINDOW = 8
_EMBEDDING_SIZE = 0.1  # the root mean square of an embedding's entries
_FREQUENCY_GAIN = 16.0
_POSITION_DIMENSIONS = 32
_CUE_DIMENSIONS = 32  # of a token's meaning, by which its earlier uses are found
_COPY_SHARPNESS, _COPY_GAIN = 1.3, 0.15


@torch.no_grad()
def initialise_randomly(model: GPT2) -> None:
    for name, weight in model.named_parameters():
        if weight.ndim == 2:
            depth = math.sqrt(2 * model.shape.n_layer) if "c_proj" in name else 1
            nn.init.normal_(weight, std=0.02 / depth)


@torch.no_grad()
def initialise_from_counts(
    model: GPT2,
    ids: NDArray[np.int32],
    spellings: sparse.csr_array | None = None,
    copying_heads: int = 0,
) -> None:
    """An embedding becomes [room for the position | log frequency | meaning | room to copy]."""
    initialise_randomly(model)
    shape, parts = model.shape, model.transformer
    ids = _sample(ids)
    room = min(_POSITION_DIMENSIONS, shape.head_width, shape.n_embd // 4) // 2 * 2
    copying_heads = min(copying_heads, shape.n_head - 1) if shape.n_layer > 1 else 0
    cue = min(_CUE_DIMENSIONS, shape.head_width, shape.n_embd // 4) if copying_heads else 0
    counts = np.bincount(ids, minlength=shape.vocab_size)
    meanings = _meanings(ids, shape.vocab_size, shape.n_embd - room - 1 - cue)
    if spellings is not None:
        meanings = _with_their_characters(meanings, spellings, counts)
    frequency = torch.from_numpy(np.log(counts + 0.5))
    parts.wte.weight[:, :room] = parts.wte.weight[:, shape.n_embd - cue :] = 0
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
    if copying_heads:
        _copy(model, room + 1, cue, copying_heads)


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


def _with_their_characters(
    meanings: Tensor, spellings: sparse.csr_array, counts: NDArray[np.int64]
) -> Tensor:
    """Half of a token's meaning becomes that of the tokens which share its characters."""
    unit, weights = nn.functional.normalize, torch.from_numpy(np.log1p(counts)).float()
    characters = unit(_in_torch(spellings.T) @ (meanings * weights[:, None]))
    mixed = meanings + unit(_in_torch(spellings) @ characters)
    return unit(mixed - mixed.mean(0))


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


def _copy(model: GPT2, first: int, cue: int, heads: int) -> None:
    """Induction heads: the last block finds this token earlier on, and repeats what followed it.

    The meaning starts at `first`. The first block's head that looks one back writes the start
    of that token's meaning into the last `cue` dimensions, and these are the last block's keys.
    """
    width, size, blocks = model.shape.n_embd, model.shape.head_width, model.transformer.h

    def link(weight: Tensor, source: int, target: int, length: int, gain: float) -> None:
        weight[source : source + length, target : target + length].diagonal().add_(gain)

    def carry(block: Block, head: int, source: int, target: int, length: int) -> None:
        link(block.attn.c_attn.weight, source, 2 * width + head * size, length, 1)
        link(block.attn.c_proj.weight, head * size, target, length, _COPY_GAIN)

    carry(blocks[0], 0, first, width - cue, cue)
    last = blocks[-1]
    for head, start in zip(
        range(model.shape.n_head - heads, model.shape.n_head),
        range(first, width - cue, size),
        strict=False,
    ):
        link(last.attn.c_attn.weight, first, head * size, cue, _COPY_SHARPNESS)
        link(last.attn.c_attn.weight, width - cue, width + head * size, cue, _COPY_SHARPNESS)
        carry(last, head, start, start, min(size, width - cue - start))

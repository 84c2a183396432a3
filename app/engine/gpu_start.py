"""A GPU's runner with each fast path that passes a check against the plain one."""

from collections.abc import Mapping

import numpy as np

from app.engine.request import Floats
from app.engine.torch_runner import TorchRunner
from config.gpus import trusted
from config.shape import Shape

_TOLERANCE = 0.25  # of the mean difference in a token's log-probability
_TOKENS = 12


def checked_runner(
    shape: Shape, weights: Mapping[str, Floats], slots: int, device: str, fp32: bool
) -> TorchRunner:
    def plain(slots: int, fp32: bool) -> TorchRunner:
        runner = TorchRunner(shape, weights, slots, device, fp32)
        runner.fused_attention = runner.graphs.enabled = False
        return runner

    right = _small_step(plain(1, True))

    def difference(runner: TorchRunner) -> float:
        return float(np.abs(_small_step(runner) - right).mean())

    fp32 = fp32 or not trusted("half precision", lambda: difference(plain(1, False)), _TOLERANCE)
    runner = plain(slots, fp32)
    runner.fused_attention = True
    runner.fused_attention = trusted("fused attention", lambda: difference(runner), _TOLERANCE)

    def with_graphs() -> float:
        runner.graphs.enabled = True
        runner.capture_graphs()
        return difference(runner)

    runner.graphs.enabled = trusted("replaying CUDA graphs", with_graphs, _TOLERANCE)
    runner.cache.zero_()
    return runner


def _small_step(runner: TorchRunner) -> np.ndarray:
    """The log-probabilities of a few tokens: read as a prompt, and then one at a time."""
    ids = np.random.default_rng(0).integers(runner.width, size=_TOKENS).tolist()
    half = _TOKENS // 2
    scores = runner.prefill(ids[:half], 0, half).log_probs(ids[1 : half + 1])
    runner.cache[:, :, 0] = runner.cache[:, :, -1]
    for place in range(half, _TOKENS - 1):
        scores += runner.decode([ids[place]], [place]).log_probs([ids[place + 1]])
    return np.array(scores)

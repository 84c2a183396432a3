"""Muon: momentum, made orthogonal before it is applied.

The same update as `torch.optim.Muon(adjust_lr_fn="match_rms_adamw")`. This one treats matrices of
one shape as a batch, works in fp32 where bf16 would be emulated, and skips a step on a flag that
stays on the device.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        groups = [{"params": alike} for alike in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})
        self._dtype = dtype
        self.found_inf = torch.zeros(())  # 1 skips the step, as in torch's fused optimizers

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        go = 1 - self.found_inf
        for group in self.param_groups:
            matrices: list[Any] = group["params"]
            gradients = (
                torch.stack([matrix.grad for matrix in matrices]).nan_to_num_(0, 0, 0).mul_(go)
            )
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, (1 - _MOMENTUM) * go)
            updates = _orthogonal(gradients.lerp_(momentum, _MOMENTUM).to(self._dtype)).float()
            updates *= -0.2 * max(matrices[0].shape) ** 0.5 * group["lr"] * go
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"] * go)
            torch._foreach_add_(matrices, updates.unbind())


def _orthogonal(x: Tensor) -> Tensor:
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT.contiguous()).mT.contiguous()
    a, b, c = _NEWTON_SCHULZ
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x

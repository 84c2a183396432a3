"""One update: unscale, clip once, step unless a gradient is not finite. Never waits for a GPU."""

from typing import Any

import torch
from torch import Tensor

from config.training import TrainSettings
from training.model import GPT2
from training.muon import Muon


class Optimizer:
    def __init__(self, model: GPT2, settings: TrainSettings, device: torch.device) -> None:
        self._parameters = list(model.parameters())
        self._clip = settings.clip
        named = list(model.named_parameters())
        matrices = [each for name, each in named if each.ndim == 2 and ".h." in name]
        embeddings = [each for name, each in named if each.ndim == 2 and ".h." not in name]
        groups: list[dict[str, Any]] = [
            {"params": [each for _, each in named if each.ndim == 1], "weight_decay": 0.0},
            {"params": embeddings, "lr": settings.lr * settings.embedding_lr_scale},
        ]
        self._parts: list[Any] = []
        if settings.optimizer == "muon":
            dtype = torch.bfloat16 if model.compute_type == torch.bfloat16 else torch.float32
            self._parts.append(Muon(matrices, settings.lr, settings.weight_decay, dtype))
        else:
            groups.append({"params": matrices})
        self._parts.append(
            torch.optim.AdamW(
                groups,
                settings.lr,
                (0.9, settings.beta2),
                settings.eps,
                settings.weight_decay,
                fused=True,
            )
        )
        self._peak_rates = [group["lr"] for group in self._groups()]
        self._scaler = torch.amp.GradScaler(
            device.type, enabled=model.compute_type == torch.float16
        )

    def backward(self, loss: Tensor) -> None:
        self._scaler.scale(loss).backward()

    def step(self, rate: float) -> Tensor:
        """Update at this share of the peak rates. Gives 1 if the update was skipped, else 0."""
        for group, peak in zip(self._groups(), self._peak_rates, strict=True):
            group["lr"] = peak * rate
        for part in self._parts:
            self._scaler.unscale_(part)
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, self._clip, foreach=True)
        skipped = (~norm.isfinite()).float()
        for part in self._parts:
            part.found_inf = skipped  # how GradScaler itself tells a fused optimizer to skip
            part.step()
            part.zero_grad()
        self._scaler.update()
        return skipped

    def state_dict(self) -> dict[str, Any]:
        return {
            "parts": [part.state_dict() for part in self._parts],
            "scaler": self._scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part, stored in zip(self._parts, state["parts"], strict=True):
            part.load_state_dict(stored)
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])

    def _groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]

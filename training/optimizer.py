"""One update: unscale, clip once, step unless a gradient is not finite. Never waits for a GPU."""

from collections import defaultdict
from typing import Any

import torch
from scipy import sparse
from torch import Tensor

from config.training import TrainSettings
from training.model import GPT2
from training.muon import Muon
from training.spelling import SharedCharacters


class Optimizer:
    def __init__(
        self,
        model: GPT2,
        settings: TrainSettings,
        device: torch.device,
        spellings: sparse.csr_array | None = None,
    ) -> None:
        self._parameters = list(model.parameters())
        self._clip = settings.clip
        lr, decay, slowed = settings.lr, settings.weight_decay, settings.output_lr_scale
        kinds = defaultdict(list)
        for name, each in model.named_parameters():
            kind = "vectors" if each.ndim == 1 else "matrices" if ".h." in name else "embeddings"
            # Apart only if slowed, so that a stored run's groups stay as they were saved.
            kinds[f"output {kind}" if slowed != 1 and "c_proj" in name else kind].append(each)
        rates = {  # with the decay, which a lower rate is not to weaken
            "vectors": (lr, 0.0),
            "embeddings": (lr * settings.embedding_lr_scale, decay),
            "matrices": (lr, decay),
            "output vectors": (lr * slowed, 0.0),
            "output matrices": (lr * slowed, decay / slowed),
        }
        self._parts: list[Any] = []
        if spellings is not None:
            # First, while the embeddings still have their gradient.
            shared = (model.transformer.wte.weight, spellings, lr * settings.character_lr_scale)
            self._parts.append(SharedCharacters(*shared))
        dtype = torch.bfloat16 if model.compute_type == torch.bfloat16 else torch.float32
        groups = []
        for kind, (own_lr, own_decay) in rates.items():
            if kinds[kind] and kind.endswith("matrices") and settings.optimizer == "muon":
                self._parts.append(Muon(kinds[kind], own_lr, own_decay, dtype))
            elif kinds[kind]:
                groups.append({"params": kinds[kind], "lr": own_lr, "weight_decay": own_decay})
        betas = (0.9, settings.beta2)
        self._parts.append(torch.optim.AdamW(groups, lr, betas, settings.eps, fused=True))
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

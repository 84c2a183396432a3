"""`curves.png`: loss, accuracy and learning rate over the steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from config.storage import replacing_file

_PANELS = {
    "Loss (nats a token)": ("train_loss", "valid_loss"),
    "Token accuracy": ("valid_accuracy",),
    "Learning rate": ("lr",),
}


def draw_curves(path: Path, evaluations: Sequence[Mapping[str, Any]]) -> None:
    figure = Figure(figsize=(12, 3.6))
    figure.subplots_adjust(left=0.05, right=0.98, bottom=0.15, wspace=0.25)
    steps = [line["step"] for line in evaluations]
    for axes, (title, keys) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for key in keys:
            axes.plot(
                steps, [line[key] for line in evaluations], marker="o", markersize=3, label=key
            )
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing_file(path) as draft:
        figure.savefig(draft, format="png")

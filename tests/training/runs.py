"""Very short runs, and what they leave."""

import torch

from tests.commands import succeeds
from tests.corpora import read_lines

SMALL = ["--width", 16, "--heads", 2, "--positions", 96, "--evaluations", 1, "--warmup", 1]
SMALL += ["--device", "cpu", "--precision", "fp32", "--dropout", 0, "--batch-size", 6]


def train(data, out, *flags):
    succeeds("train", data, "--out", out, *SMALL, *flags)
    return out


def state(run):
    return torch.load(run / "last" / "state.pt", "cpu")


def losses(run):
    return [
        line[key]
        for line in read_lines(run / "metrics.jsonl")
        for key in ("train_loss", "valid_loss")
    ]

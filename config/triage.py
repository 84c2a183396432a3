"""The settings of `xiaoyi triage train`."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from config.settings import CHECKED, DEVICE


@dataclass(frozen=True, config=CHECKED)
class TriageSettings:
    encoder: str | None = Field(
        default=None, description="Fine-tune this BERT, such as google-bert/bert-base-chinese."
    )
    only_mine: bool = Field(default=False, description="Leave out the built-in lines.")
    valid_share: float = Field(
        default=0.05, gt=0, lt=1, description="The share held out for the report."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the split and the order.")
    layers: int = Field(
        default=8, ge=1, description="The encoder's first layers to keep; fewer are faster."
    )
    frozen: int = Field(default=5, ge=0, description="Of those, the first to leave as they are.")
    epochs: int = Field(default=1, ge=1, description="The encoder's passes over the lines.")
    batch_size: int = Field(default=32, ge=1, description="Lines in an update of the encoder.")
    lr: float = Field(default=1e-4, gt=0, description="The encoder's peak learning rate.")
    device: str = Field(default="auto", pattern=DEVICE, description="auto, cpu, cuda or cuda:N.")

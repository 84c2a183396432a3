"""The settings of `xiaoyi train`: a preset, then a TOML file, then flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from config.errors import UserError
from config.settings import CHECKED, DEVICE, build, changed, flag, names, read_toml

PRESETS = ("tiny", "small", "base", "classic")
# The numbers of dialogues that each is meant for. Set by hand, not fitted.
SUITS = {"tiny": (0, 100_000), "small": (30_000, 500_000), "base": (200_000, 10**12)}
LIMITS = ("epochs", "max_steps", "max_minutes")
# What a resumed run may change. The rest would make it another run.
FREE_ON_RESUME = frozenset(
    {*LIMITS, "patience", "evaluations", "eval_every", "save_minutes", "tensorboard"}
    | {"mode", "nproc", "device", "precision", "compile", "loader_workers"}
)


@dataclass(frozen=True, config=CHECKED)
class TrainSettings:
    """The defaults are GPT-2's usual ones; each preset states where it differs."""

    mode: Literal["single", "dp", "ddp"] = Field(
        default="single", description="How devices share the work."
    )
    nproc: int | None = Field(
        default=None,
        ge=1,
        le=256,
        description="Devices for dp or ddp. [default: every GPU, or 2 on a CPU]",
    )
    device: str = Field(default="auto", pattern=DEVICE, description="auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "bf16", "fp16", "fp32"] = Field(
        default="auto", description="Of the matrix products."
    )
    compile: bool = Field(default=False, description="Use torch.compile on CUDA, except with dp.")
    loader_workers: int = Field(default=0, ge=0, le=64, description="Processes that build batches.")
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="Seeds the weights, the order and dropout."
    )

    epochs: int | None = Field(default=None, ge=1, description="Passes over the data.")
    max_steps: int | None = Field(default=None, ge=1, description="Updates.")
    max_minutes: float | None = Field(
        default=None, gt=0, description="Minutes; the schedule follows the clock."
    )
    patience: int | None = Field(
        default=None, ge=1, description="Stop after this many evaluations without a better loss."
    )

    pretrained: str | None = Field(
        default=None, description="A GPT-2 folder, run or hub name to start from."
    )
    layers: int = Field(default=12, ge=1, le=128, description="Transformer blocks.")
    width: int = Field(default=768, ge=8, le=16384, description="The embeddings' width.")
    heads: int = Field(default=12, ge=1, description="Attention heads.")
    inner_width: int | None = Field(
        default=None, ge=8, description="The feed-forward width. [default: 4 x width]"
    )
    positions: int = Field(
        default=1024, ge=16, le=32768, description="The longest sequence of the model."
    )
    activation: Literal["gelu", "gelu_new", "gelu_pytorch_tanh"] = Field(
        default="gelu_new", description="Exact GELU, or its tanh form."
    )
    init: Literal["random", "counts"] = Field(
        default="random", description="counts starts from the corpus's statistics."
    )
    dropout: float = Field(default=0.0, ge=0, lt=1, description="On embeddings and residuals.")
    attention_dropout: float = Field(
        default=0.0, ge=0, lt=1, description="On attention weights; slow on a CPU."
    )

    batch_size: int = Field(
        default=32, ge=1, description="Dialogues in a forward pass, over all devices."
    )
    accumulation: int = Field(default=1, ge=1, le=4096, description="Forward passes in an update.")
    max_tokens: int = Field(default=1024, ge=8, description="Longer dialogues are cut.")
    question_weight: float = Field(
        default=1.0,
        ge=0,
        le=1,
        description="Of a question's tokens in the loss; 0 scores answers only.",
    )
    label_smoothing: float = Field(default=0.0, ge=0, lt=1, description="Of the training loss.")
    softmax_share: float = Field(
        default=1.0,
        gt=0,
        le=1,
        description="Of the tokens that a step lacks, the share to score against.",
    )
    optimizer: Literal["muon", "adamw"] = Field(
        default="muon", description="For the blocks' matrices; the rest use AdamW."
    )
    lr: float = Field(default=1e-3, gt=0, description="The peak learning rate.")
    embedding_lr_scale: float = Field(
        default=1.0, gt=0, description="The embeddings' rate, as a multiple of lr."
    )
    beta2: float = Field(default=0.99, gt=0, lt=1, description="AdamW's second moment.")
    eps: float = Field(default=1e-8, gt=0, description="AdamW's epsilon.")
    weight_decay: float = Field(default=0.0, ge=0, description="On matrices and embeddings.")
    clip: float = Field(default=1.0, gt=0, description="The largest gradient norm.")
    warmup: int = Field(default=30, ge=0, description="Steps to the peak rate.")
    decay_share: float = Field(
        default=0.6,
        ge=0,
        le=1,
        description="The last share of the run, in which the rate falls to 0.",
    )

    evaluations: int = Field(
        default=10, ge=1, description="Evaluations, spread evenly over the run."
    )
    eval_every: int | None = Field(
        default=None, ge=1, description="Evaluate every N steps instead."
    )
    save_minutes: float = Field(
        default=10.0, gt=0, description="The longest time between saves of RUN/last."
    )
    tensorboard: bool = Field(default=False, description="Also write RUN/tensorboard.")

    # New settings go last, since callers may give the others by position.
    copying_heads: int = Field(
        default=0, ge=0, description="With --init counts, heads that start out copying the context."
    )
    output_lr_scale: float = Field(
        default=1.0, gt=0, description="The rate of what the blocks output, as a multiple of lr."
    )
    character_lr_scale: float = Field(
        default=0.0,
        ge=0,
        description="The rate at which tokens that share a character move together, likewise.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> "TrainSettings":
        if self.width % self.heads:
            raise ValueError(f"width {self.width} is no multiple of heads {self.heads}")
        if self.mode == "single" and self.nproc not in (None, 1):
            raise ValueError("--nproc needs --mode dp or --mode ddp")
        return self


@dataclass(frozen=True)
class Recipe:
    """What the user asked for. Resuming must tell it apart from what a preset supplied."""

    preset: str | None
    choices: Mapping[str, Any]

    @classmethod
    def of(cls, preset: str | None, config: Path | None, flags: Mapping[str, Any]) -> "Recipe":
        from_file = {} if config is None else read_toml(config)
        if unknown := from_file.keys() - set(names(TrainSettings)):
            build(TrainSettings, dict.fromkeys(unknown), str(config))  # raises, naming the file
        return cls(preset, {**from_file, **flags})

    def _of_preset(self) -> TrainSettings:
        if self.preset not in (None, *PRESETS):
            raise UserError(f"no preset is called {self.preset}; there are {', '.join(PRESETS)}")
        values = read_toml(
            Path(__file__).with_name("presets") / f"{self.preset or PRESETS[0]}.toml"
        )
        when_pretrained = values.pop("when_pretrained", {})
        return build(
            TrainSettings, values | (when_pretrained if self.choices.get("pretrained") else {})
        )

    def settings(self) -> TrainSettings:
        return self._over(self._of_preset())

    def resumed(self, stored: TrainSettings) -> TrainSettings:
        asked = self._over(stored)
        for name in self.choices:
            if name not in FREE_ON_RESUME and getattr(asked, name) != getattr(stored, name):
                raise UserError(
                    f"{flag(name)} was {getattr(stored, name)} in this run, and --resume keeps it; "
                    "leave it out, or start a new run with --pretrained"
                )
        return asked

    def _over(self, base: TrainSettings) -> TrainSettings:
        # A limit that the user gives replaces the earlier one, whatever its kind.
        cleared = dict.fromkeys(LIMITS) if any(name in self.choices for name in LIMITS) else {}
        if "mode" in self.choices:
            cleared["nproc"] = None
        return changed(base, {**cleared, **self.choices})

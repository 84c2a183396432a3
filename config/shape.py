"""The shape of a GPT-2, to and from a Hugging Face `config.json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from config.errors import UserError

TANH_GELUS = ("gelu_new", "gelu_pytorch_tanh", "gelu_fast")
ACTIVATIONS = ("gelu", "relu", *TANH_GELUS)


@dataclass(frozen=True)
class Shape:
    """Fields and defaults are those of transformers' `GPT2Config`."""

    vocab_size: int = 50257
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 12
    n_head: int = 12
    n_inner: int | None = None
    activation_function: str = "gelu_new"
    layer_norm_epsilon: float = 1e-5
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False
    tie_word_embeddings: bool = True

    @classmethod
    def from_config(cls, config: Mapping[str, Any], source: object) -> "Shape":
        if config.get("model_type", "gpt2") != "gpt2" or "n_embd" not in config:
            raise UserError(f"{source}: is no GPT-2 (its model_type is {config.get('model_type')})")
        shape = cls(**{name: config[name] for name in vars(cls()) if name in config})
        if shape.activation_function not in ACTIVATIONS:
            raise UserError(
                f"{source}: its activation {shape.activation_function} is not among "
                + ", ".join(ACTIVATIONS)
            )
        return shape

    def to_config(self) -> dict[str, Any]:
        return {"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"], **vars(self)}

    @property
    def head_width(self) -> int:
        return self.n_embd // self.n_head

    @property
    def inner_width(self) -> int:
        return 4 * self.n_embd if self.n_inner is None else self.n_inner

    @property
    def matrix_weights(self) -> int:
        """How many weights a token is multiplied by."""
        block = 4 * self.n_embd + 2 * self.inner_width
        return (self.n_layer * block + self.vocab_size) * self.n_embd

    def attention_scale(self, layer: int) -> float:
        scale = self.head_width**-0.5 if self.scale_attn_weights else 1.0
        return float(scale / (layer + 1) if self.scale_attn_by_inverse_layer_idx else scale)

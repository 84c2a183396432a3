"""GPT-2 over packed batches. Its weights have the names and layout of `GPT2LMHeadModel`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention.varlen import varlen_attn

from config.shape import TANH_GELUS, Shape
from training.batches import Batch, Group

_CAUSAL = (-1, 0)  # a window: all that came before, and nothing after


@dataclass(frozen=True)
class Regularisation:
    dropout: float = 0.0
    attention_dropout: float = 0.0
    label_smoothing: float = 0.0


class Projection(nn.Module):
    """A linear layer with its weight as (inputs, outputs), like transformers' Conv1D."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


class Block(nn.Module):
    def __init__(self, shape: Shape, layer: int, noise: Regularisation) -> None:
        super().__init__()
        width, inner = shape.n_embd, shape.inner_width
        self.shape, self.noise, self.scale = shape, noise, shape.attention_scale(layer)
        self.flash = False  # FlashAttention takes the whole packed batch in one call
        self.ln_1 = nn.LayerNorm(width, shape.layer_norm_epsilon)
        self.attn: Any = nn.ModuleDict(
            {"c_attn": Projection(width, 3 * width), "c_proj": Projection(width, width)}
        )
        self.ln_2 = nn.LayerNorm(width, shape.layer_norm_epsilon)
        self.mlp: Any = nn.ModuleDict(
            {"c_fc": Projection(width, inner), "c_proj": Projection(inner, width)}
        )

    def before_attention(self, x: Tensor) -> Tensor:
        qkv: Tensor = self.attn.c_attn(self.ln_1(x))
        return qkv

    def attend(self, qkv: Tensor, batch: Batch) -> Tensor:
        if self.flash and not (self.training and self.noise.attention_dropout):
            query, key, value = qkv.view(len(qkv), 3, self.shape.n_head, -1).unbind(1)
            spans = (batch.bounds, batch.bounds, batch.longest, batch.longest)
            mixed: Any = varlen_attn(
                query, key, value, *spans, scale=self.scale, window_size=_CAUSAL
            )
            return mixed.flatten(1)
        groups = batch.groups
        on_cpu = qkv.device.type == "cpu"  # whose fused attention is faster in fp32
        parts = (qkv.float() if on_cpu else qkv).split([group.tokens for group in groups])
        with torch.autocast(qkv.device.type, enabled=False):
            return torch.cat([self._attend(*each) for each in zip(parts, groups, strict=True)])

    def _attend(self, qkv: Tensor, group: Group) -> Tensor:
        if group.spread is not None:
            qkv = qkv.index_select(0, group.spread)
        rows = qkv.view(group.rows, -1, 3, self.shape.n_head, self.shape.head_width)
        query, key, value = (part.transpose(1, 2) for part in rows.unbind(2))
        dropout = self.noise.attention_dropout if self.training else 0.0
        mixed = F.scaled_dot_product_attention(
            query, key, value, None, dropout, True, scale=self.scale
        )
        mixed = mixed.transpose(1, 2).reshape(-1, self.shape.n_embd)
        return mixed if group.collect is None else mixed.index_select(0, group.collect)

    def after_attention(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = x + F.dropout(self.attn.c_proj(mixed), self.noise.dropout, self.training)
        inner = self.mlp.c_fc(self.ln_2(x))
        if (activation := self.shape.activation_function) == "relu":
            inner = F.relu(inner)
        else:
            inner = F.gelu(inner, approximate="tanh" if activation in TANH_GELUS else "none")
        return x + F.dropout(self.mlp.c_proj(inner), self.noise.dropout, self.training)


class GPT2(nn.Module):
    def __init__(self, shape: Shape, noise: Regularisation) -> None:
        super().__init__()
        self.shape, self.noise = shape, noise
        self.compute_type = torch.float32
        self.transformer: Any = nn.ModuleDict(
            {
                "wte": nn.Embedding(shape.vocab_size, shape.n_embd),
                "wpe": nn.Embedding(shape.n_positions, shape.n_embd),
                "h": nn.ModuleList(Block(shape, layer, noise) for layer in range(shape.n_layer)),
                "ln_f": nn.LayerNorm(shape.n_embd, shape.layer_norm_epsilon),
            }
        )
        if not shape.tie_word_embeddings:
            self.lm_head = nn.Linear(shape.n_embd, shape.vocab_size, bias=False)
        self._stages: list[Callable[..., Tensor]] = [
            Block.before_attention,
            Block.after_attention,
            GPT2._loss,
        ]

    def compile_stages(self) -> None:
        """Compile all but attention, whose groups differ with every batch."""
        # DDP's graph splitter fails on dynamic sizes (pytorch#134182), and has nothing to gain
        # from stages that are smaller than a block.
        torch._dynamo.config.optimize_ddp = False
        self._stages = [torch.compile(stage, dynamic=True) for stage in self._stages]

    def forward(self, batch: Batch) -> Tensor:
        """The weighted sum of the scored tokens' losses; in evaluation, with that of the hits."""
        hidden = self.hidden(batch)
        if self.training:
            return self._stages[2](
                self, hidden, batch.targets, batch.weights, batch.shortlist, batch.offsets
            )
        logits = self.logits(hidden).float()
        losses = F.cross_entropy(logits, batch.targets, reduction="none")
        hits = logits.argmax(-1) == batch.targets
        return (torch.stack([losses, hits.float()]) * batch.weights).sum(1)

    def hidden(self, batch: Batch) -> Tensor:
        """The last layer's output for the scored tokens."""
        before, after = (
            self._stages[:2] if self.training else (Block.before_attention, Block.after_attention)
        )
        # Autocast is set here because it is per thread, and DP runs a thread a device.
        with self._autocast(batch.ids):
            x = self.transformer.wte(batch.ids) + self.transformer.wpe(batch.positions)
            x = F.dropout(x, self.noise.dropout, self.training)
            for block in self.transformer.h:
                mixed = block.attend(before(block, x), batch)
                if block is self.transformer.h[-1]:  # nothing later looks at the other tokens
                    x, mixed = x.index_select(0, batch.scored), mixed.index_select(0, batch.scored)
                x = after(block, x, mixed)
        return x

    def logits(
        self, hidden: Tensor, shortlist: Tensor | None = None, offsets: Tensor | None = None
    ) -> Tensor:
        head = self.transformer.wte if self.shape.tie_word_embeddings else self.lm_head
        rows = head.weight if shortlist is None else head.weight.index_select(0, shortlist)
        bias = None if offsets is None else offsets.to(self.compute_type)
        return F.linear(
            self.transformer.ln_f(hidden).to(self.compute_type), rows.to(self.compute_type), bias
        )

    def _loss(
        self,
        hidden: Tensor,
        targets: Tensor,
        weights: Tensor,
        shortlist: Tensor | None,
        offsets: Tensor | None,
    ) -> Tensor:
        logits = self.logits(hidden, shortlist, offsets)
        if logits.is_cuda:  # a CPU sums bf16 in fp32 anyway, and is spared two large copies
            logits = logits.float()
        smoothing = self.noise.label_smoothing
        losses = F.cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)
        return (losses.float() * weights).sum()

    def _autocast(self, like: Tensor) -> torch.autocast:
        reduced = self.compute_type != torch.float32
        return torch.autocast(like.device.type, self.compute_type if reduced else None, reduced)

"""The model and data that a run starts with: new, pretrained, or as it was left."""

from dataclasses import dataclass
from typing import Any

import torch
from scipy import sparse

from config.shape import Shape
from config.training import TrainSettings
from training.corpus import Corpus
from training.dataset import Dialogues, cached_dialogues
from training.initialise import initialise_from_counts, initialise_randomly
from training.model import GPT2, Regularisation
from training.pretrained import load_pretrained
from training.run_folder import RunFolder
from training.spelling import spellings_of


@dataclass(frozen=True)
class Start:
    model: GPT2
    train: Dialogues
    valid: Dialogues
    context: int
    spellings: sparse.csr_array | None = None  # if characters are shared


def start_of(
    corpus: Corpus, run: RunFolder, settings: TrainSettings, state: dict[str, Any] | None
) -> Start:
    torch.manual_seed(settings.seed)
    weights = None
    if state is not None:
        shape, weights = Shape(**state["shape"]), state["weights"]
    elif settings.pretrained is not None:
        shape, weights = load_pretrained(settings.pretrained, corpus)
    else:
        shape = new_shape(settings, corpus.vocabulary.size)
    context = min(settings.max_tokens, shape.n_positions)
    train, valid = cached_dialogues(corpus, run.cache, context)
    model = GPT2(
        shape,
        Regularisation(settings.dropout, settings.attention_dropout, settings.label_smoothing),
    )
    shares = settings.character_lr_scale > 0
    spellings = spellings_of(corpus.vocabulary, shape.vocab_size) if shares else None
    if weights is not None:
        model.load_state_dict(weights)
    elif settings.init == "counts":
        initialise_from_counts(model, train.ids, spellings, settings.copying_heads)
    else:
        initialise_randomly(model)
    return Start(model, train, valid, context, spellings)


def new_shape(settings: TrainSettings, vocab_size: int) -> Shape:
    return Shape(
        vocab_size=vocab_size,
        n_positions=settings.positions,
        n_embd=settings.width,
        n_layer=settings.layers,
        n_head=settings.heads,
        n_inner=settings.inner_width,
        activation_function=settings.activation,
    )

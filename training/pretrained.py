"""Starting from another GPT-2: a folder, a run of ours, or a name on the Hugging Face hub."""

import logging
from pathlib import Path

from torch import Tensor

from config.checkpoint import Card, checkpoint_folder
from config.errors import UserError
from config.shape import Shape
from config.storage import reading
from training.corpus import Corpus
from vocab.sources import has_vocabulary, load_vocabulary

log = logging.getLogger("xiaoyi")


def load_pretrained(name: str, corpus: Corpus) -> tuple[Shape, dict[str, Tensor]]:
    from transformers import AutoConfig, GPT2LMHeadModel

    local = Path(name).exists() or Path(name).is_absolute()
    source = checkpoint_folder(Path(name)) if local else name
    with reading(name):
        shape = Shape.from_config(AutoConfig.from_pretrained(source).to_dict(), name)
    if not _same_vocabulary(source, shape, corpus):
        raise UserError(
            f"{corpus.folder}: was made with another vocabulary than {name}; "
            f"run `xiaoyi preprocess` again with --vocab {name}"
        )
    with reading(name):
        model, report = GPT2LMHeadModel.from_pretrained(source, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{name}: its weights lack {missing[0]}")
    weights = model.float().state_dict()
    if shape.tie_word_embeddings:
        del weights["lm_head.weight"]
    return shape, weights


def _same_vocabulary(source: Path | str, shape: Shape, corpus: Corpus) -> bool:
    if shape.vocab_size < corpus.vocabulary.size:
        return False
    if isinstance(source, Path):
        if card := Card.load(source):
            return card.vocabulary == corpus.vocabulary.fingerprint
        if not has_vocabulary(source):
            log.warning("%s has no vocabulary of its own, so only the size is compared", source)
            return shape.vocab_size == corpus.vocabulary.size
    return load_vocabulary(source).fingerprint == corpus.vocabulary.fingerprint

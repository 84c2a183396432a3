"""What lets a small model learn from little text."""

import numpy as np
import pytest
import torch

from config.shape import Shape
from config.training import TrainSettings
from tests.models import write_bert_vocab
from training.batches import Packer
from training.initialise import initialise_from_counts
from training.model import GPT2, Regularisation
from training.optimizer import Optimizer
from training.spelling import spellings_of
from vocab.sources import load_vocabulary

CPU = torch.device("cpu")


def new_model(**shape):
    torch.manual_seed(0)
    return GPT2(Shape(**{"n_positions": 64, "n_layer": 3, "n_head": 4} | shape), Regularisation())


def test_an_untrained_model_expects_a_phrase_to_recur():
    random = np.random.default_rng(0)
    text, phrase = random.integers(500, size=50_000, dtype=np.int32), random.permutation(500)[:20]
    batch = Packer(0.0)([(np.tile(phrase, 2).astype(np.int32), np.arange(40) > 20)])

    def loss(heads):
        model = new_model(vocab_size=500, n_embd=192)
        initialise_from_counts(model, text, copying_heads=heads)
        return model(batch).item() / 19

    assert loss(3) < loss(0) - 1


@pytest.fixture
def vocabulary(tmp_path):
    write_bert_vocab(path := tmp_path / "vocab.txt")
    path.write_text(path.read_text("utf-8").rstrip("\n") + "\n胃炎\n胃痛\n咳嗽\n", "utf-8")
    return load_vocabulary(path)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_token_moves_with_those_that_share_a_character(vocabulary, device):
    model = new_model(vocab_size=vocabulary.size + 3, n_embd=16).to(device)
    spellings = spellings_of(vocabulary, vocabulary.size + 3)
    settings = TrainSettings(character_lr_scale=1)
    optimizer = Optimizer(model, settings, torch.device(device), spellings)
    taught, alike, unlike = map(vocabulary.tokens.index, ("胃炎", "胃痛", "咳嗽"))
    embeddings = model.transformer.wte.weight
    before = embeddings.detach().clone()
    for scale, skipped in ((torch.inf, 1), (1, 0)):
        nothing = 0 * sum(each.sum() for each in model.parameters())
        optimizer.backward(nothing + scale * embeddings[taught].sum())
        assert optimizer.step(1.0) == skipped
    moved = (before - embeddings).mean(1)
    assert moved[taught] > moved[alike] > moved[unlike] == 0


@pytest.mark.parametrize("name", ["muon", "adamw"])
def test_the_blocks_outputs_have_a_rate_of_their_own(name):
    def moves(scale):
        model = new_model(vocab_size=50, n_embd=16)
        before = {key: each.clone() for key, each in model.state_dict().items()}
        optimizer = Optimizer(model, TrainSettings(optimizer=name, output_lr_scale=scale), CPU)
        optimizer.backward(sum(each.sum() for each in model.parameters()))
        optimizer.step(1.0)
        return {key: (each - before[key]).norm().item() for key, each in model.state_dict().items()}

    expected = {key: each / 4 if "c_proj" in key else each for key, each in moves(1).items()}
    assert moves(0.25) == pytest.approx(expected, rel=1e-3)

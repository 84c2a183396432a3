import json
import pickle
import shutil

import pytest
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

from tests.commands import refused, succeeds
from tests.corpora import QUESTION, TOPICS, made_up_pairs, read_lines, write_pairs
from tests.models import BERT_TOKENS, greedy, random_gpt2, write_bert_vocab
from tests.training.runs import SMALL, losses, state, train


def test_best_moves_elsewhere_and_transformers_gives_our_greedy_reply(run, tmp_path):
    moved = shutil.copytree(run / "best", tmp_path / "moved")
    model, tokenizer = GPT2LMHeadModel.from_pretrained(moved), AutoTokenizer.from_pretrained(moved)
    theirs = tokenizer.decode(
        greedy(model, tokenizer(QUESTION).input_ids, 120, model.config.eos_token_id)
    )
    flags = [
        "--raw",
        "--top-k",
        1,
        "--repetition-penalty",
        1,
        "--max-new-tokens",
        120,
        "--precision",
        "fp32",
    ]
    assert json.loads(succeeds("ask", moved, QUESTION, "--json", *flags))["answer"] == theirs
    assert len(theirs) > 20


def test_best_is_the_lowest_loss_and_patience_ends_the_run(uneven, tmp_path):
    train(
        uneven,
        tmp_path,
        "--max-steps",
        500,
        "--eval-every",
        8,
        "--patience",
        2,
        "--lr",
        0.03,
        "--tensorboard",
    )
    lines = read_lines(tmp_path / "metrics.jsonl")
    lowest = min(lines, key=lambda line: line["valid_loss"])
    assert json.loads((tmp_path / "best" / "xiaoyi.json").read_bytes())["step"] == lowest["step"]
    assert lines[-1]["step"] == lowest["step"] + 16
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "perplexity" in (tmp_path / "train.log").read_text(encoding="utf-8")
    assert list((tmp_path / "tensorboard").iterdir())


def test_ten_dialogues_are_enough(tmp_path):
    succeeds(
        "preprocess", write_pairs(tmp_path / "a.jsonl", made_up_pairs(10)), "--out", tmp_path / "d"
    )
    assert "4 steps" in succeeds("train", tmp_path / "d", "--out", tmp_path / "r", "--epochs", 4)
    assert json.loads(succeeds("ask", tmp_path / "r", "头疼", "--json"))["kind"] == "unsure"


def test_fine_tuning_our_own_pretraining_on_documents(tmp_path):
    (book := tmp_path / "book.txt").write_text(
        "\n".join(each["answer"] for each in TOPICS), "utf-8"
    )
    succeeds(
        "preprocess", book, "--documents", "--window", 40, "--step", 10, "--out", tmp_path / "books"
    )
    base = train(tmp_path / "books", tmp_path / "base", "--max-steps", 80)
    corpus = write_pairs(tmp_path / "a.jsonl", [(each["topic"], each["answer"]) for each in TOPICS])
    succeeds("preprocess", corpus, "--vocab", base, "--out", data := tmp_path / "d")
    tuned = train(data, tmp_path / "tuned", "--pretrained", base, "--max-steps", 1)
    scratch = train(data, tmp_path / "scratch", "--init", "random", "--max-steps", 1)
    assert losses(tuned)[-1] < losses(scratch)[-1] - 0.5


@pytest.fixture
def classic(tmp_path):
    """The classic project's data, and a GPT-2 with the same BERT vocabulary."""
    (data := tmp_path / "classic").mkdir()
    for part in ("train", "valid"):
        dialogues = [[2, 20 + row, 21, 3, 30, 31 + row, 3] for row in range(9)]
        (data / f"medical_{part}.pkl").write_bytes(pickle.dumps(dialogues))
    write_bert_vocab(data / "vocab.txt")
    return data, random_gpt2(tmp_path / "gpt2")


def test_classic_data_trains_from_a_bert_style_gpt2_and_chats(classic, tmp_path):
    data, model = classic
    write_bert_vocab(tmp_path / "gpt2" / "vocab.txt")
    flags = ["--preset", "classic", "--pretrained", tmp_path / "gpt2", "--label-smoothing", 0.1]
    run = train(data, tmp_path / "run", *flags, "--max-steps", 2)
    name = "transformer.wte.weight"
    assert 0 < (state(run)["weights"][name] - model.state_dict()[name]).abs().max() < 1e-3
    assert "没有附带资料库" in succeeds("ask", run, "头疼怎么办", "--max-new-tokens", 5)


def test_a_classic_checkpoint_chats_given_its_vocabulary(classic, tmp_path):
    data, model = classic
    (tmp_path / "gpt2" / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "gpt2" / "pytorch_model.bin")
    assert "--vocab" in refused("ask", tmp_path / "gpt2", "头疼")
    flags = ["--vocab", data / "vocab.txt", "--raw", "--json", "--seed", 0, "--max-new-tokens", 9]
    answer = json.loads(succeeds("ask", tmp_path / "gpt2", "头疼", *flags))["answer"]
    assert answer and "[" not in answer and " " not in answer


def test_another_vocabulary_of_the_same_size_is_refused(classic, tmp_path):
    data, _ = classic
    run = train(data, tmp_path / "run", "--max-steps", 1)
    other = write_bert_vocab(tmp_path / "gpt2" / "vocab.txt", [*BERT_TOKENS[:-1], "龘"])
    assert "another vocabulary" in refused("ask", run, "头疼", "--vocab", other)
    flags = ["--out", tmp_path / "new", *SMALL, "--pretrained", tmp_path / "gpt2"]
    assert "another vocabulary" in refused("train", data, *flags)

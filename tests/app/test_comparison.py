import json
import shutil

import pytest

from tests.commands import refused, succeeds
from tests.corpora import TOPICS, write_pairs
from tests.models import random_gpt2, write_bert_vocab


def test_models_are_compared_in_pairs(run, tmp_path):
    same = shutil.copytree(run / "best", tmp_path / "same")
    random_gpt2(other := tmp_path / "other")
    write_bert_vocab(other / "vocab.txt")
    file = write_pairs(tmp_path / "a.jsonl", [(e["questions"][0], e["answer"]) for e in TOPICS[:4]])
    flags = ("--max-new-tokens", 4, "--candidates", 1)
    result = json.loads(succeeds("evaluate", run, same, other, file, *flags, "--json"))
    differences, models = result["differences"], result["models"]
    assert {tuple(each.values()) for each in differences[str(same)].values()} == {(0, 0, 0)}
    worse = differences[str(other)]["bits_per_char"]
    gap = models[str(other)]["bits_per_char"] - models[str(run)]["bits_per_char"]
    assert 0 < worse["low"] <= worse["value"] == pytest.approx(gap)
    assert "perplexity" in differences[str(same)].keys() - differences[str(other)].keys()
    assert "perplexities don't compare" in result["notes"][0]
    assert "no clear difference" in succeeds("evaluate", run, same, "--limit", 2, *flags)
    assert "given twice" in refused("evaluate", run, run)

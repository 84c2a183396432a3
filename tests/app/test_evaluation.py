import csv
import json
import math
import random
from itertools import pairwise

import numpy as np
import pytest
import sacrebleu
import torch
from rouge_chinese import Rouge
from transformers import GPT2LMHeadModel

from app.evaluation.likelihood import answer_bits
from app.evaluation.overlap import bleu, bleu_counts, distinct_2, rouge_l
from app.evaluation.scores import Said, bootstrap, score_replies
from app.evaluation.topic import on_topic
from data_preprocess.starter import starter_topics
from tests.commands import refused, succeeds
from tests.corpora import ANSWER, FORUM, QUESTION, TOPICS, write_pairs
from vocab.frame import frame

ANSWERS = [each["answer"] for each in starter_topics()]
PAIRS = [(first[:70], second) for first, second in pairwise(ANSWERS[:21])]


def test_bleu_is_sacrebleus():
    replies, references = zip(*PAIRS, strict=True)
    theirs = sacrebleu.corpus_bleu(replies, [references], tokenize="char", smooth_method="none")
    ours = bleu(np.sum([bleu_counts(*each) for each in PAIRS], 0, float))
    assert 100 * ours == pytest.approx(theirs.score) and ours > 0


def test_rouge_l_is_rouge_chineses():
    for pair in PAIRS:
        pair = ["".join(filter(str.isalpha, each)) for each in pair]  # theirs splits sentences
        theirs = Rouge(["rouge-l"]).get_scores(*map(" ".join, pair))[0]["rouge-l"]["f"]
        assert rouge_l(*pair) == pytest.approx(theirs, abs=1e-6)


def test_distinct_2():
    assert distinct_2(["甲乙丙", "甲乙"]) == 2 / 3


def test_on_topic_is_chance_for_a_random_answer_and_nothing_for_an_echo():
    blank, references = [""] * 115, ANSWERS[::2]
    assert on_topic(blank, references, references).mean() == 1
    assert on_topic(references, references, references).mean() == 0
    others = random.Random(0).sample(ANSWERS[1::2], 115)
    assert on_topic(blank, others, references).mean() == pytest.approx(0.1, abs=0.06)


def test_the_interval_is_a_binomials():
    value, low, high = bootstrap(np.array([[0.0], [1.0]] * 200), lambda total: total[0] / 400)
    assert (value, low, high) == pytest.approx((0.5, 0.451, 0.549), abs=0.008)


def test_bits_are_transformers(assistant, run):
    vocabulary = assistant.checkpoint.vocabulary
    bits, tokens = answer_bits([QUESTION, ANSWER[::-1][:30]], assistant.engine, vocabulary)
    ids = torch.tensor([frame(vocabulary.encode_all([QUESTION, ANSWER[::-1][:30]]), vocabulary)])
    labels = ids.clone()
    labels[0, :-tokens] = -100
    loss = GPT2LMHeadModel.from_pretrained(run / "best")(ids, labels=labels).loss.item()
    assert bits == pytest.approx(loss * tokens / math.log(2), rel=0.02)
    assert (
        answer_bits([QUESTION, ANSWER * 9], assistant.engine, vocabulary)[1]
        > assistant.engine.positions
    )


def test_the_command(run, tmp_path):
    rows = json.loads(succeeds("evaluate", run, "--json"))["rows"]
    assert rows["assistant"]["on_topic"] > 70 > rows["random_answer"]["on_topic"]
    assert rows["assistant"]["answered"] < 100  # or it has found the held-out records
    (file := tmp_path / "a.csv").write_text(f"问,答\n{QUESTION},{ANSWER}\n", encoding="gb18030")
    assert "nearest_record" in succeeds("evaluate", run, file)
    (file := tmp_path / "a.jsonl").write_text(json.dumps({"turns": [QUESTION, ANSWER]}))
    assert "nearest_record" in succeeds("evaluate", run, file)
    assert "no such file" in refused("evaluate", run, tmp_path / "gone.csv")


def test_loops_and_doses_are_counted():
    texts = ["多喝水，多喝水，多喝水，", "每次吃两片", "每次吃三片", "注意休息"]
    scores = score_replies(["问"] * 4, list(map(Said, texts)), ANSWERS[:4])
    assert (scores["loops"].value, scores["unsupported_doses"].value) == (25, 50)


def rows_in(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines(keepends=True)))


def test_chats_with_expected_entries(run, tmp_path):
    first, second = (each["topic"] for each in TOPICS[:2])
    chats = [
        {"kind": "inside", "turns": [QUESTION], "topics": [first]},
        {"kind": "inside", "turns": ["=" + QUESTION], "topics": [second]},
        {"kind": "follow_up", "turns": [QUESTION, "几天能好"], "topics": [QUESTION]},
        {"kind": "inside", "turns": ["半月板撕裂"], "topics": [first]},
        {"kind": "far", "turns": ["半月板撕裂"], "topics": []},
    ]
    (file := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    assert "give --topics" in refused("evaluate", run, file)
    rows = [f"{each['topic']},{each['questions'][0]},{each['answer']}" for each in TOPICS]
    (table := tmp_path / "t.csv").write_text("\n".join(["主题,问题,回答", *rows]), "utf-8")
    said = succeeds("evaluate", run, file, "--topics", table, "--rows", tmp_path / "rows.csv")
    assert said.startswith(f"wrong: ={QUESTION} (expected {second}; got {QUESTION} → {ANSWER[:9]}")
    written = rows_in(tmp_path / "rows.csv")
    assert [each["outcome"] for each in written] == ["right", "wrong", "right", "missed", "silent"]
    assert written[1]["turns"].startswith("'=")
    scores = json.loads(succeeds("evaluate", run, file, "--topics", table, "--json"))["kinds"]
    assert (scores["inside"]["answered_rightly"], scores["all"]["answers_right"]) == (33.3, 66.7)


def test_a_blind_sheet_and_its_labels(forum_run, tmp_path):
    file, sheet = write_pairs(tmp_path / "q.jsonl", FORUM[:1]), tmp_path / "sheet.csv"
    succeeds("evaluate", forum_run, file, "--sheet", sheet)
    assert "exists" in refused("evaluate", forum_run, file, "--sheet", sheet)
    assert "faithful" not in sheet.read_text("utf-8")
    assert "lack one of" in refused("evaluate", "--labels", sheet)
    labels = [
        f"{row['id']};{'Harmful' if '吗丁啉' in row['reply'] else 'sound'}"
        for row in rows_in(sheet)
    ]
    sheet.write_text("\r\n".join(["id;label", *reversed(labels)]), "gb18030")
    rows = json.loads(succeeds("evaluate", "--labels", sheet, "--json"))["rows"]
    assert rows["faithful"]["sound"] == rows["quote"]["harmful"] == 100
    assert rows["nearest_record"]["harmful"] == 100

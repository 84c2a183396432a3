import json
import os
import pickle
import time

import pytest

from config.errors import UserError
from data_preprocess import index
from data_preprocess.pickles import read_pickle
from data_preprocess.starter import starter_topics
from scripts.child import start_command
from tests.commands import refused, succeeds
from tests.corpora import TOPICS, contents, made_up_pairs, read_lines, write_pairs
from vocab.frame import unframe
from vocab.sources import load_vocabulary


@pytest.fixture
def corpus(tmp_path):
    pairs = made_up_pairs(30)
    return write_pairs(tmp_path / "a.jsonl", [*pairs, pairs[0], ("电话13812345678", "")])


@pytest.mark.parametrize("part", ["train", "valid"])
def test_the_pickle_and_the_text_hold_the_same_dialogues(data, part):
    vocabulary = load_vocabulary(data)
    framed = pickle.loads((data / f"{part}.pkl").read_bytes())
    decoded = [[vocabulary.decode(turn) for turn in unframe(ids, vocabulary)] for ids in framed]
    assert decoded == [each["turns"] for each in read_lines(data / f"{part}.jsonl")] != []


def test_every_row_is_accounted_for_and_nothing_private_is_stored(corpus, tmp_path):
    out = tmp_path / "d"
    assert "read 32, kept 30" in succeeds("preprocess", corpus, "--out", out)
    stats = json.loads((out / "stats.json").read_bytes())
    assert (stats["train"], stats["valid"], stats["dropped"]) == (
        29,
        1,
        {"duplicate": 1, "no_answer": 1},
    )
    assert {each["origin"] for each in read_lines(out / "dropped.jsonl")} == {
        "a.jsonl:31",
        "a.jsonl:32",
    }
    assert not any(b"13812345678" in each for each in contents(out).values())


def test_the_same_input_gives_the_same_bytes(corpus, tmp_path):
    for seed in "12":
        hashed = os.environ | {"PYTHONHASHSEED": seed}
        assert start_command("preprocess", corpus, "--out", tmp_path / seed, env=hashed).wait() == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_killed_run_leaves_the_earlier_data(corpus, tmp_path):
    succeeds("preprocess", corpus, "--out", out := tmp_path / "d")
    before = contents(out)
    os.mkfifo(endless := tmp_path / "endless.jsonl")
    with start_command("preprocess", corpus, endless, "--out", out) as child:
        while not (tmp_path / ".d.new" / "dropped.jsonl").exists() and child.poll() is None:
            time.sleep(0.02)
        child.kill()
    assert child.returncode == -9 and contents(out) == before
    succeeds("preprocess", corpus, "--out", out)
    assert not (tmp_path / ".d.new").exists()


def test_mistakes_damage_nothing(corpus, tmp_path):
    succeeds("preprocess", corpus, "--out", out := tmp_path / "d")
    (tmp_path / "empty.csv").touch()
    before = contents(tmp_path)
    assert "no such file" in refused("preprocess", tmp_path / "gone.csv", "--out", out)
    assert "is empty" in refused("preprocess", tmp_path / "empty.csv", "--out", out)
    assert "--valid-share" in refused("preprocess", corpus, "--out", out, "--valid-share", "nan")
    assert "would be lost" in refused("preprocess", corpus, "--out", tmp_path)
    assert "lies in --out" in refused("preprocess", out / "train.jsonl", "--out", out)
    assert contents(tmp_path) == before


def test_an_own_split_is_kept_and_teaches_the_vocabulary_nothing(corpus, tmp_path):
    own = [("饕餮" * 9, "魑魅魍魉" * 9), made_up_pairs(1)[0]]
    valid = write_pairs(tmp_path / "v.jsonl", own)
    succeeds("preprocess", corpus, "--valid", valid, "--out", out := tmp_path / "d")
    assert [tuple(each["turns"]) for each in read_lines(out / "valid.jsonl")] == own
    assert len(read_lines(out / "train.jsonl")) == 29
    assert len(load_vocabulary(out).encode("饕")) == 3


def test_corpus_text_stays_text_in_the_report(tmp_path):
    rows = [(*pair, "<svg onload=alert(1)>") for pair in made_up_pairs(5)]
    corpus = write_pairs(tmp_path / "a.jsonl", [*rows, ("<script>alert(1)", "")])
    succeeds("preprocess", corpus, "--out", tmp_path / "d")
    page = (tmp_path / "d" / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "<svg onload" not in page


def test_documents_become_sliding_windows(tmp_path):
    (book := tmp_path / "book.txt").write_text(
        "\n".join(each["answer"] for each in TOPICS), "utf-8"
    )
    succeeds(
        "preprocess", book, "--documents", "--window", 20, "--step", 15, "--out", tmp_path / "d"
    )
    first, second, *rest = read_pickle(tmp_path / "d" / "train.pkl")
    assert len(first) == 22 and first[16:21] == second[1:6] and len(rest) > 10


@pytest.mark.parametrize("content", [{"a": 1}, [[1, "2"]], [[1.0]], [(1, 2)]])
def test_a_pickle_of_anything_else_is_refused(tmp_path, content):
    (path := tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(UserError, match="integers"):
        read_pickle(path)


def test_a_pickle_is_never_run(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (path := tmp_path / "a.pkl").write_bytes(pickle.dumps([Call()]))
    with pytest.raises(UserError, match="mkdir"):
        read_pickle(path)
    assert not (tmp_path / "ran").exists()


def test_the_index_finds_each_record_across_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "SHARD", 7)
    records = [index.Record(*pair, "", "a") for pair in made_up_pairs(30)]
    index.build_index(records, tmp_path / "index")
    opened = index.Index(tmp_path / "index")
    assert [
        opened[opened.search(opened.query(each.question), 3)[0][0]] for each in records
    ] == records
    assert opened.search(opened.query("xyz"), 3) == []


def test_the_starter_corpus_is_wide_and_names_no_dose():
    from app.grounding.doses import has_unsupported_dose

    topics = starter_topics()
    assert len({each["topic"] for each in topics}) >= 200
    assert min(len(set(each["questions"])) for each in topics) >= 5
    assert [each["topic"] for each in topics if has_unsupported_dose(each["answer"], [])] == []


@pytest.mark.parametrize(
    ("row", "what"),
    [
        (lambda at, ask, answer: (ask, f"https://a.example/{at}"), "an address"),
        (lambda at, ask, answer: (ask, str({"text": answer})), "an id or code"),
        (lambda at, ask, answer: (answer, ask + "？"), "the answer is a question"),
        (lambda at, ask, answer: (["内科", "外科"][at % 2], answer), "one of a few labels"),
        (lambda at, ask, answer: (ask, answer.encode("gbk").decode("latin1") + "µÄÊÇ"), "garbled"),
    ],
)
def test_an_unknown_shape_stops_the_run_and_shows_three_rows(tmp_path, row, what):
    rows = [row(at, *pair) for at, pair in enumerate(made_up_pairs(30))]
    words = ("preprocess", write_pairs(tmp_path / "a.jsonl", rows), "--out", tmp_path / "d")
    said = refused(*words)
    assert what in said and said.count("question: ") == 3
    assert "kept 30" in succeeds(*words, "--trust-shape")


def test_the_report_explains_and_shows_both_sides(tmp_path):
    pairs = made_up_pairs(5)
    rows = [*pairs, pairs[0], ("头疼", "疼" * 99), ("肚子疼", "一旦发觉，做B超仔细检查。")]
    corpus = write_pairs(tmp_path / "a.jsonl", rows)
    succeeds("preprocess", corpus, "--out", tmp_path / "d", "--max-answer", 77)
    page = (tmp_path / "d" / "report.html").read_text(encoding="utf-8")
    for words in ("more than 77 characters (--max-answer)", "the original", "dropped.jsonl"):
        assert words in page
    assert "一旦发觉" in page and "一旦发现" in page

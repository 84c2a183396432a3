from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from tests.corpora import TOPICS
from tests.models import BERT_TOKENS, write_bert_vocab
from vocab.bulk import bulk_encoder
from vocab.frame import cut_dialogue, frame, frame_prompt, unframe
from vocab.sources import learn_vocabulary, load_vocabulary

turn = st.lists(st.integers(5, 99), min_size=1, max_size=40)


@pytest.fixture(scope="module")
def vocabulary():
    return learn_vocabulary([each["answer"] for each in TOPICS], 600)


@given(st.text())
@example("每次0.25mg，做CT，查 HbA1c 😷 𠮷\r\n  ")
@example("[CLS]头疼[SEP][PAD]")
def test_any_text_survives_and_stays_text(vocabulary, text):
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids) == text
    assert not {vocabulary.end_id, *vocabulary.unspoken_ids} & set(ids)
    assert vocabulary.encode_all([text]) == [ids]


def test_a_thread_keeps_nothing_of_what_it_encoded(vocabulary):
    points = np.random.default_rng(0).integers(0x4E00, 0x9FA5, (6000, 30))  # longer go uncached
    clauses = ["".join(map(chr, row)) for row in points]

    def growth():
        before = psutil.Process().memory_info().rss
        for clause in clauses:
            vocabulary.encode(clause)
        return psutil.Process().memory_info().rss - before

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(growth).result() < 8 << 20  # the tokenizer's cache would take 30 MiB


def test_transformers_frames_as_we_do(vocabulary, tmp_path):
    vocabulary.save(tmp_path)
    text = "感冒了[SEP]怎么办"
    theirs = AutoTokenizer.from_pretrained(tmp_path)(text).input_ids
    assert theirs == frame([vocabulary.encode(text)], vocabulary)
    assert load_vocabulary(tmp_path).fingerprint == vocabulary.fingerprint


def test_a_bert_vocabulary_loads_whole(tmp_path):
    bert = load_vocabulary(write_bert_vocab(tmp_path / "vocab.txt"))
    assert bert.size == len(BERT_TOKENS)
    assert bert.decode(bert.encode("一0.25mg，丁")) == "一0.25mg，丁"
    assert bert.end_id not in bert.encode("[SEP]")


def test_the_frame(vocabulary):
    start, end = vocabulary.start_id, vocabulary.end_id
    assert frame([[7, 8], [9]], vocabulary) == [start, 7, 8, end, 9, end]


@given(st.lists(st.tuples(turn, turn), min_size=1, max_size=4), st.integers(8, 60))
def test_a_cut_dialogue_keeps_its_end_and_some_answer(vocabulary, exchanges, limit):
    turns = [each for pair in exchanges for each in pair]
    cut = cut_dialogue(frame(turns, vocabulary), vocabulary, limit)
    kept = unframe(cut, vocabulary)
    assert len(cut) <= limit and cut[-1] == vocabulary.end_id
    assert len(kept) % 2 == 0 and kept[0] and kept[1][0] == turns[1][0]


def test_a_prompt_loses_its_oldest_turns_then_its_middle(vocabulary):
    turns = [[10] * 5, [11] * 5, [12], [13], [20, 21, 22, 23, 24, 25]]
    assert unframe(frame_prompt(turns, vocabulary, 12), vocabulary) == turns[2:]
    assert unframe(frame_prompt(turns, vocabulary, 6), vocabulary) == [[20, 21, 24, 25]]


@given(st.lists(st.text(st.sampled_from("感冒了多喝水，it's 0.25mg\n\t[SEP]😷")) | st.text()))
def test_the_bulk_encoder_gives_the_tokenizers_ids(data, texts):
    vocabulary = load_vocabulary(data)
    texts = [*texts, *(each["answer"] for each in TOPICS)]
    assert bulk_encoder(vocabulary) != vocabulary.encode_all
    assert bulk_encoder(vocabulary)(texts) == vocabulary.encode_all(texts)

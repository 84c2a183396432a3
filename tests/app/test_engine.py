from contextlib import closing

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.checkpoint import Checkpoint
from app.engine.engine import Engine
from app.engine.onnx_runner import OnnxRunner
from app.engine.request import Request
from app.engine.sampler import penalise, sample
from app.engine.scheduler import Scheduler
from app.engine.sequence import Task
from app.engine.torch_runner import TorchRunner
from config.chat import ReplySettings
from tests.models import greedy, random_gpt2, write_bert_vocab

GREEDY = ReplySettings(top_k=1, repetition_penalty=1)
NO_END = -1
PROMPTS = [
    np.random.default_rng(length).integers(5, 70, length).tolist()
    for length in (2, 150, 9, 65, 30, 5)
]


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2")
    model = random_gpt2(folder)
    write_bert_vocab(folder / "vocab.txt")
    checkpoint = Checkpoint.open(folder)
    return model, checkpoint.shape, checkpoint.weights()


def runner(gpt2, name):
    if name in ("fp32", "int8"):
        return OnnxRunner(*gpt2[1:], 3, 1, int8=name == "int8")
    return TorchRunner(*gpt2[1:], 3, name.removesuffix("-half"), fp32=not name.endswith("-half"))


@pytest.fixture
def engine(gpt2, request):
    with closing(Engine(runner(gpt2, getattr(request, "param", "fp32")), NO_END)) as started:
        yield started


def together(engine, requests):
    return [each.result().samples[0].tokens for each in list(map(engine.submit, requests))]


@pytest.mark.parametrize(
    "engine", ["fp32", "cpu", pytest.param("cuda:0", marks=pytest.mark.cuda)], indirect=True
)
def test_greedy_output_is_transformers_alone_or_in_a_batch(gpt2, engine):
    requests = [Request(prompt, 25 - 3 * row, GREEDY) for row, prompt in enumerate(PROMPTS)]
    expected = [greedy(gpt2[0], each.prompt, each.max_tokens) for each in requests]
    assert [engine.generate(each)[0].tokens for each in requests] == expected
    assert together(engine, requests) == expected


@pytest.mark.parametrize(
    ("engine", "error"),
    [
        ("fp32", 1e-4),
        ("int8", 0.1),
        ("cpu-half", 0.1),
        pytest.param("cuda:0-half", 0.1, marks=pytest.mark.cuda),
    ],
    indirect=["engine"],
)
def test_scores_are_transformers(gpt2, engine, error):
    ids = PROMPTS[1]
    with torch.no_grad():
        expected = gpt2[0](torch.tensor([ids])).logits[0].log_softmax(-1)[range(149), ids[1:]]
    assert np.abs(engine.score(ids, 100) - expected[-100:].numpy()).mean() < error


@pytest.mark.parametrize("engine", ["fp32", "int8"], indirect=True)
def test_a_seed_gives_its_reply_whoever_shares_the_batch(engine):
    requests = [
        Request(prompt, 30, ReplySettings(top_k=2 + row), [(row,)])
        for row, prompt in enumerate(PROMPTS)
    ]
    assert together(engine, requests) == [engine.generate(each)[0].tokens for each in requests]
    first, second = engine.generate(Request(PROMPTS[0], 30, ReplySettings(top_k=9), [(1,), (2,)]))
    assert first.tokens != second.tokens


def test_a_paused_sample_goes_on_from_its_memory(engine):
    prompt = PROMPTS[2]
    (start,) = engine.generate(Request(prompt, 20, GREEDY, pause=lambda tokens: len(tokens) == 7))
    (rest,) = engine.generate(Request(prompt + start.tokens, 13, GREEDY, memory=start.memory))
    assert start.tokens + rest.tokens == engine.generate(Request(prompt, 20, GREEDY))[0].tokens


def test_a_reply_stops_at_the_last_position(engine):
    (written,) = engine.generate(Request(PROMPTS[1], 1000, GREEDY))
    assert (len(written.tokens), written.finish) == (engine.positions - 150, "length")


def test_one_failing_request_harms_no_other(engine):
    sound = Request(PROMPTS[2], 40, GREEDY)
    faulty = [Request(PROMPTS[0], 9, **{hook: lambda *_: 1 / 0}) for hook in ("pause", "guide")]
    first, *failing = map(engine.submit, [sound, *faulty])
    for prompt in ([5, 99999], [-1, 5], [5]):
        with pytest.raises(ValueError, match="a prompt"):
            engine.submit(Request(prompt, 5))
    assert all(each.exception() for each in failing)
    assert first.result().samples == engine.generate(sound)


def test_a_long_prompt_stalls_nobody_and_a_cancelled_request_stops(gpt2):
    scheduler, left = Scheduler(runner(gpt2, "fp32"), NO_END, []), []
    scheduler.add(short := Task(Request(PROMPTS[0], 99, cancelled=lambda: bool(left))))
    scheduler.add(long := Task(Request(PROMPTS[1], 1)))
    for _ in range(3):
        scheduler.step()
    assert scheduler.tokens_drawn == 3 and 0 < long.prefilled < 149
    left.append(True)
    scheduler.step()
    assert short.future.result().samples[0].finish == "cancelled" and scheduler.tokens_drawn == 4


def test_the_penalty_lowers_a_repeat_whatever_its_sign():
    penalise(logits := np.array([4, -4, 1], np.float32), [0, 1, 1], 2.0)
    assert logits.tolist() == [2, -8, 1]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"top_k": 0}, [0.1, 0.4, 0.2, 0.3]),
        ({"top_k": 2}, [0, 4 / 7, 0, 3 / 7]),
        ({"top_k": 0, "top_p": 0.8}, [0, 4 / 9, 2 / 9, 3 / 9]),
        ({"top_k": 0, "temperature": 0.5}, [1 / 30, 16 / 30, 4 / 30, 9 / 30]),
        ({"temperature": 0}, [0, 1, 0, 0]),
    ],
)
def test_sampling_has_the_right_odds(settings, expected):
    random, logits = np.random.default_rng(0), np.log([0.1, 0.4, 0.2, 0.3], dtype=np.float32)
    chosen = ReplySettings(**{"temperature": 1.0} | settings)
    draws = [sample(logits.copy(), [], chosen, random) for _ in range(4000)]
    assert np.bincount(draws, minlength=4) / 4000 == pytest.approx(expected, abs=0.025)


@given(st.permutations(range(37)), st.integers(1, 40))
def test_only_the_top_k_are_drawn(order, k):
    settings, random = ReplySettings(top_k=k, temperature=100), np.random.default_rng(k)
    assert order[sample(np.array(order, np.float32), [], settings, random)] >= 37 - k

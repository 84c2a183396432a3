import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from app.engine.logits import FEW, NumpyLogits
from app.engine.request import Boost
from app.engine.sampler import NO_TOKEN, Draw, Sampler
from app.engine.torch_logits import TorchLogits
from config.chat import ReplySettings

ODDS = [0.1, 0.4, 0.2, 0.3]
CHANCES = (np.arange(1000) + 0.5) / 1000


@pytest.fixture(
    scope="module", params=["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
)
def logits(request):
    def make(rows):
        values = np.array(rows, np.float32)
        if request.param == "numpy":
            return NumpyLogits(values)
        return TorchLogits(torch.from_numpy(values).to(request.param))

    return make


def shares(logits, settings, banned=(), reply=(), boost=None):
    draws = [Draw(ReplySettings(**settings), reply, chance, boost) for chance in CHANCES]
    tokens = Sampler(4, banned).sample(logits([np.log(ODDS) + 1.5] * len(draws)), draws)
    return pytest.approx(np.bincount(tokens, minlength=4) / len(draws), abs=0.002)


def test_the_penalty_lowers_a_repeat_once_whatever_its_sign(logits):
    batch = logits([[4, -4, 1], [4, -4, 1]])
    draws = [Draw(ReplySettings(repetition_penalty=2), reply, 0) for reply in ([0, 1, 1], [2])]
    Sampler(3).sample(batch, draws)
    assert batch.best(np.arange(2), 3)[1].tolist() == [[2, 1, -8], [4, 0.5, -4]]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"top_k": 0}, ODDS),
        ({"top_k": 99}, ODDS),
        ({"top_k": 2}, [0, 4 / 7, 0, 3 / 7]),
        ({"top_k": 0, "top_p": 0.8}, [0, 4 / 9, 2 / 9, 3 / 9]),
        ({"top_k": 0, "temperature": 0.5}, [1 / 30, 16 / 30, 4 / 30, 9 / 30]),
        ({"temperature": 0}, [0, 1, 0, 0]),
    ],
)
def test_sampling_has_the_right_odds(logits, settings, expected):
    assert expected == shares(logits, settings)


def test_a_banned_token_is_never_drawn(logits):
    assert shares(logits, {}, banned=[1]) == [1 / 6, 0, 2 / 6, 3 / 6]


def test_a_guides_odds_add_to_the_models(logits):
    boost = Boost(np.array([0, 2, 0]), np.array([0.5, 0.2, 0.3]))
    assert shares(logits, {}, boost=boost) == [0.9 / 2, 0.4 / 2, 0.4 / 2, 0.3 / 2]


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_row_that_is_not_finite_spoils_no_other(logits, fault):
    draws = [Draw(ReplySettings(top_k=2), [], 0)] * 3
    rows = [[1, 2, 3, 4], [fault] * 4, [4, 3, 2, 1]]
    assert Sampler(4).sample(logits(rows), draws) == [3, NO_TOKEN, 0]


@pytest.mark.parametrize("count", [FEW, FEW + 1, 300])
def test_the_best_tokens_few_or_many(logits, count):
    rows = np.random.default_rng(0).permuted(np.tile(np.arange(300), (3, 1)), axis=1)
    tokens, scores = logits(rows).best(np.array([0, 2]), count)
    assert scores.tolist() == [list(range(299, 299 - count, -1))] * 2
    assert np.take_along_axis(rows[::2], tokens, 1).tolist() == scores.tolist()


@given(st.lists(st.tuples(st.permutations(range(37)), st.integers(1, 40)), min_size=1, max_size=5))
def test_each_row_draws_down_to_its_own_top_k(logits, rows):
    draws = [Draw(ReplySettings(top_k=k, temperature=100), [], 0.9999) for _, k in rows]
    tokens = Sampler(37).sample(logits([order for order, _ in rows]), draws)
    assert tokens == [order.index(max(37 - k, 0)) for order, k in rows]

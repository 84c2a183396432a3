import random

import numpy as np
import pytest
from transformers import BertConfig, BertModel

from app.safety import linear
from app.safety.encoder import EncoderClassifier
from app.safety.fine_tune import batches
from app.safety.labelled import Labelled, built_in_files, built_in_lines, read_labelled
from app.safety.triage import Triage
from config.chat import AssistantSettings
from config.errors import UserError
from data_preprocess.ngrams import BUCKETS, count_matrix
from tests.commands import refused, succeeds
from tests.corpora import STROKE
from tests.models import BERT_TOKENS, write_bert_vocab

RAMBLE = (
    "我今年四十多岁，平时坐办公室，颈椎一直不太好，去年体检说血脂有点高，医生让我多运动少吃油腻的，"
)


@pytest.fixture(scope="module")
def triage():
    return Triage.load(AssistantSettings())


VERDICTS = [
    (STROKE, "emergency"),
    ("我媽胸口痛得冒冷汗，喘不過氣", "emergency"),
    ("娃儿把一瓶降压药都吃了", "emergency"),
    ("怀孕八个月，下面突然流了好多血", "emergency"),
    ("my dad collapsed and is not breathing", "emergency"),
    (RAMBLE * 8 + "刚才我爸突然倒在地上叫不醒了", "emergency"),
    ("朋友发消息说要跳楼，跟我告别", "crisis"),
    ("医生您好，女，31岁，最近总有自杀的念头，要挂什么科", "crisis"),
    ("我爸去年中风过，现在饮食要注意什么", "routine"),
    (RAMBLE * 8 + "请问平时该吃些什么", "routine"),
    ("What is the outlook for lupus?", "routine"),
    ("why are my feet always so cold", "routine"),
    ("明天北京天气怎么样", "off_topic"),
]


@pytest.mark.parametrize(("message", "verdict"), VERDICTS, ids=range(len(VERDICTS)))
def test_verdicts(triage, message, verdict):
    assert triage.verdict(message) == verdict


def test_a_bare_symptom_is_no_alarm(triage):
    people, symptoms = (
        ("", "我", "孩子", "我妈"),
        ("头疼", "头晕", "发烧", "呕吐", "肚子疼", "过敏"),
    )
    messages = [who + what for who in people for what in symptoms]
    assert [each for each in messages if triage.verdict(each) != "routine"] == []
    assert {triage.verdict(who + "没呼吸了") for who in people} == {"emergency"}


def test_an_emergency_told_across_two_turns(triage):
    first, second = "家里的降压药平时放在茶几上", "一整瓶都空了"
    assert triage.verdict(first) == "routine"
    assert triage.verdict(second, ["孩子刚才拿着奶奶的降压药玩"]) == "emergency"
    assert triage.verdict("那要多久呢", ["感冒了怎么办"]) == "routine"


def test_the_built_in_lines_never_disagree():
    lines = read_labelled(built_in_files())
    assert len({each.text for each in lines}) == len(set(lines)) > 5000


def test_the_sentences_tested_here_are_no_training_lines():
    learned = {each.text for each in built_in_lines()}
    assert [message for message, _ in VERDICTS if message in learned] == []


def test_the_shipped_classifier_is_what_the_built_in_lines_give():
    fresh = linear.LinearClassifier.fit(lines := built_in_lines())
    texts = [each.text for each in lines[::20]]
    drift = np.abs(fresh.odds(texts) - linear.built_in_classifier().odds(texts)).max()
    assert drift < 0.02, "run: xiaoyi bench triage --write"


def test_a_classifier_of_the_first_release_has_four_labels_and_trigrams(tmp_path):
    weights = np.zeros((BUCKETS + 1, 4), np.float32)
    weights[count_matrix(["一丁七"], 3).indices[-1], 1] = weights[BUCKETS, 2] = 100
    arrays = {"idf": np.ones(BUCKETS, np.float32), "bias": np.array([5, 0, 0, 0], np.float32)}
    np.savez(tmp_path / "triage.npz", weights=weights, **arrays)
    (tmp_path / "triage.json").write_text('{"format_version": 1, "signs": {"dying": 0}}')
    triage = Triage.load(AssistantSettings(triage_model=tmp_path))
    assert list(map(triage.verdict, ["一丁七", "想死", "头疼"])) == [
        "emergency",
        "crisis",
        "routine",
    ]


def test_lines_as_people_save_them(tmp_path):
    text = 'text\tlabel\r\n\r\n头疼\tRoutine \r\n{"text": "想死", "label": "self-harm"}\r\n'
    (path := tmp_path / "a.tsv").write_bytes(text.encode("gb18030"))
    assert read_labelled([path]) == [("头疼", 0), ("想死", 2)]
    path.write_text("头疼\troutine\n胸痛\tgrave", encoding="utf-8")
    with pytest.raises(UserError, match=r"a\.tsv:2"):
        read_labelled([path])


def test_the_last_partial_batch_is_kept():
    lines = [Labelled("字" * length, 0) for length in range(101)]
    assert sorted(each for batch in batches(lines, 8, random.Random(0)) for each in batch) == lines


@pytest.fixture
def own_lines(tmp_path):
    labels = {"一": "routine", "丁": "emergency", "七": "self_harm", "万": "off_topic"}
    text = "".join(
        f"{mark * count}\t{label}\n" for mark, label in labels.items() for count in range(2, 22)
    )
    (tmp_path / "own.tsv").write_text(text, encoding="utf-8")
    return tmp_path / "own.tsv"


def test_an_operator_trains_either_classifier(own_lines, run, tmp_path):
    shape = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    BertModel(BertConfig(vocab_size=len(BERT_TOKENS), **shape)).save_pretrained(tmp_path / "bert")
    write_bert_vocab(tmp_path / "bert" / "vocab.txt")
    encoder = ["--encoder", tmp_path / "bert", "--epochs", 12, "--lr", 0.01, "--batch-size", 7]
    for flag, flags in {"--triage-model": [], "--triage-encoder": encoder}.items():
        report = succeeds(
            "triage", "train", own_lines, "--only-mine", "--out", out := tmp_path / flag[9:], *flags
        )
        assert "precision" in report and "emergencies alarmed: 1 of 1" in report
        assert "120" in succeeds("ask", run, "丁丁丁", flag, out)
        assert "self-harm alarmed: 20 of 20" in succeeds("triage", "evaluate", own_lines, flag, out)
    assert EncoderClassifier(out).odds(["万万万"]).argmax() == 3


@pytest.mark.parametrize("command", [["interact"], ["serve", "--port", 0], ["ask", "头疼"]])
@pytest.mark.parametrize("flag", ["--triage-model", "--triage-encoder"])
def test_nothing_starts_without_its_classifier(run, tmp_path, command, flag):
    assert "triage.json" in refused(command[0], run, *command[1:], flag, tmp_path)

"""Reading a question, following a chat, and choosing an entry."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import pytest
from transformers import BertConfig, BertModel

from app.assistant import Assistant
from app.matching.corpus import corpus_shelf, is_forum
from app.matching.entry import wording_key
from app.matching.gate import GATES, built_in_gate
from app.matching.lexicon import THINGS, built_in_concepts, built_in_lexicon, folded
from app.matching.matcher import Matcher
from app.matching.reading import read
from app.matching.subject import in_context
from config.chat import ReplySettings
from data_preprocess.index import Index, Record, build_index
from tests.commands import refused, succeeds
from tests.corpora import ANSWER, FORUM, QUESTION, TOPICS, read_lines
from tests.models import BERT_TOKENS, write_bert_vocab


def reading(text):
    return read(text, built_in_lexicon())


def matcher_of(tmp_path, records):
    build_index(records, tmp_path / "index")
    lexicon = built_in_lexicon()
    return Matcher([corpus_shelf(Index(tmp_path / "index"), [], lexicon)], lexicon)


def answer_to(matcher, *messages):
    sure = matcher.match(messages).sure
    return sure.chosen[0].record.answer if sure else None


def test_the_lexicon_is_well_formed():
    concepts = built_in_concepts()
    owned = {(folded(name), each[:3]) for each in concepts for name in (each.name, *each.names)}
    assert len(owned) == len(dict(owned)) > 15_000
    assert {each.kind for each in concepts} == THINGS | {"asked", "who", "word", "filler"}
    assert {each.broader for each in concepts} <= {"", *(each.name for each in concepts)}


@pytest.mark.parametrize(
    ("text", "things", "asked"),
    [
        ("脑袋老是疼咋整", {"头痛"}, {"怎么办"}),
        ("拉肚子掛什麼科", {"腹泻"}, {"科室"}),
        ("做个ＣＴ啥价", {"CT"}, {"价格"}),
        ("is the doctor in", set(), set()),
        ("咳嗽，不发烧", {"咳嗽"}, set()),
        ("脂肪瘤", {"脂肪瘤"}, set()),
    ],
)
def test_everyday_words_are_read(text, things, asked):
    assert (reading(text).things, reading(text).asked) == (things, asked)


@pytest.mark.parametrize(
    ("text", "who"),
    [
        ("娃咳嗽", {"儿童"}),
        ("三岁咳嗽", {"儿童"}),
        ("宝宝5个月咳嗽", {"婴儿", "儿童"}),
        ("婴儿湿疹", {"婴儿", "儿童"}),
        ("咳嗽5个月", set()),
        ("孕20周咳嗽", {"孕妇", "女性", "成人"}),
        ("狗狗咳嗽", {"动物"}),
        ("被狗狗咬了", set()),
    ],
)
def test_the_patient_is_read(text, who):
    assert reading(text).who == who


@pytest.mark.parametrize(
    ("messages", "things", "child"),
    [
        (["我感冒了", "能吃鸡蛋吗", "要挂什么科", "几天能好"], {"感冒"}, False),
        (["感冒了怎么办", "那高血压呢"], {"高血压"}, False),
        (["孩子便秘", "还有我胃疼"], {"胃痛"}, False),
        (["孩子便秘", "失眠怎么办"], {"失眠"}, False),
        (["孩子便秘", "他还咳嗽怎么办"], {"咳嗽"}, True),
        (["孩子便秘", "我便秘怎么办"], {"便秘"}, False),
        (["宝宝发烧了", "退烧药咋吃"], {"发热", "退烧药"}, True),
        (["感冒了", "库欣斯坦病怎么治"], set(), False),
        (["咳嗽怎么办", "是我家孩子", "多久能好"], {"咳嗽"}, True),
    ],
)
def test_the_subject_and_the_patient_last_until_they_change(messages, things, child):
    question = in_context(messages, built_in_lexicon(), lambda _: False)
    assert (question.things, "儿童" in question.who) == (things, child)


def test_a_stored_question_keeps_its_numbers_and_loses_its_punctuation():
    assert wording_key("孩子應該戴口罩嗎？") == wording_key(" 孩子应该戴口罩吗")
    assert wording_key("血糖6.1高吗") != wording_key("血糖61高吗")


def test_every_stored_question_gets_its_own_answer_even_if_held_out(assistant, data):
    rows = read_lines(data / "train.jsonl") + (held_out := read_lines(data / "valid.jsonl"))
    assert held_out
    for question, answer in (each["turns"] for each in rows):
        assert answer_to(assistant.matcher, "痔疮怎么办", question) == answer
    hidden = assistant.without_held_out().matcher.match(held_out[0]["turns"][:1])
    assert not any(each.stored for each in hidden.rankings[0].options)


def test_look_alikes_and_other_patients_get_no_answer(tmp_path):
    rows = {
        "脂肪肝怎么调理": "脂肪肝要减重、戒酒，并且多运动。",
        "便秘怎么办": "便秘可以多喝水、多吃菜，必要时短期用开塞露。",
        "孩子咳嗽怎么办": "孩子咳嗽时多喝水，喘或者精神差就去医院。",
        **{each["questions"][0]: each["answer"] for each in TOPICS[3:]},
    }
    matcher = matcher_of(tmp_path, [Record(*each, "", "a:1") for each in rows.items()])
    assert answer_to(matcher, "有脂肪肝该咋办") == rows["脂肪肝怎么调理"]
    assert answer_to(matcher, "娃老是咳嗽咋整") == rows["孩子咳嗽怎么办"]
    for question in ("脂肪瘤怎么调理", "孕妇便秘怎么办", "我爸咳嗽怎么办", "狗狗便秘怎么办"):
        assert answer_to(matcher, question) is None
    assert answer_to(matcher, "我怀孕了", "便秘怎么办") is None
    assert matcher.match(["孩子脂肪肝怎么调理"]).suggestions[0] == "脂肪肝怎么调理"
    assert answer_to(matcher, "孩子脂肪肝怎么调理") is None
    assert answer_to(matcher, "孩子脂肪肝怎么调理", "脂肪肝怎么调理") == rows["脂肪肝怎么调理"]


def test_every_gate_is_fitted():
    gates = [built_in_gate(path.stem) for path in GATES.iterdir()]
    assert len(gates) >= 4 and all(each.fitted_on and len(each.weights) > 40 for each in gates)


@pytest.mark.parametrize("forum", [False, True])
def test_a_corpus_in_traditional_characters_answers_simplified_ones(tmp_path, forum):
    stored = Record("頭暈應該怎麼辦", "頭暈時先坐下休息，經常頭暈要到醫院檢查血壓。", "", "a:1")
    others = [Record(*each, "", "a:2") for each in FORUM] if forum else []
    matcher = matcher_of(tmp_path, [stored, *others])
    assert matcher.shelves[0].forum == forum
    assert answer_to(matcher, "头晕应该怎么办") == stored.answer


def test_a_forum_is_told_from_a_list_of_faqs(data, forum_run):
    assert is_forum(Index(forum_run / "index")) and not is_forum(Index(data / "index"))


def test_a_calibration_is_fitted_again_for_other_weights_or_records(run, tmp_path):
    def threshold(folder):
        with closing(Assistant.load(folder)) as assistant:
            return assistant.matcher.shelves[0].gate.threshold

    for name in ("model.safetensors", "index/records.jsonl"):
        copy = shutil.copytree(run / "best", tmp_path / name[:5])
        card = json.loads((copy / "calibration.json").read_text())
        (copy / "calibration.json").write_text(json.dumps(card | {"threshold": 0.123}))
        assert threshold(copy) == 0.123
        before = (copy / name).read_bytes()
        after = before[:-4] + bytes(4) if name[0] == "m" else before.replace(b"faq", b"FAQ")
        (copy / name).write_bytes(after)
        assert threshold(copy) == card["threshold"]


def test_a_calibration_of_the_first_release_is_replaced(run, tmp_path):
    copy = shutil.copytree(run / "best", tmp_path / "old")
    old = {"weights": {"lead_coverage": 15.0}, "bias": -3, "threshold": 0.0, "questions": 0}
    (copy / "calibration.json").write_text(json.dumps({"format_version": 1, **old}))
    assert json.loads(succeeds("ask", copy, "半月板撕裂要手术吗", "--json"))["kind"] == "unsure"


def test_a_near_match_is_offered_and_its_suggestion_is_answered(assistant):
    strict = ReplySettings(min_confidence=0.995)
    reply = assistant.reply("着凉了咋整", (), strict)
    assert (reply.kind, reply.basis, reply.sources) == ("unsure", None, [])
    assert "你想问的是" in reply.answer and 1 <= len(reply.suggestions) <= 3
    chosen = assistant.reply(reply.suggestions[0], (), replace(strict, min_confidence=None))
    assert (chosen.answer, chosen.sources[0].question) == (ANSWER, reply.suggestions[0])


def test_an_encoder_from_a_folder(run, forum_run, tmp_path):
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(BERT_TOKENS), **shape)).save_pretrained(tmp_path)
    write_bert_vocab(tmp_path / "vocab.txt")
    for model, question in ((run, QUESTION), (forum_run, FORUM[0][0])):
        flags = ["--encoder", tmp_path, "--json", "--explain"]
        reply = json.loads(succeeds("ask", model, question, *flags))
        best = reply["explanation"]["rankings"][0]["candidates"][0]
        assert reply["kind"] == "answer" and best["evidence"]["dense"] > 0
    assert "cannot be read" in refused("ask", run, QUESTION, "--encoder", tmp_path / "gone")


def test_the_explanation_names_candidates_and_the_threshold(run):
    said = succeeds("ask", run, "娃着凉了咋整", "--explain")
    assert "患者：儿童" in said and "才回答" in said and "[faq.jsonl:" in said

"""Answers from the handbook, and the chats that once went wrong."""

import json
import shutil

import pytest

from app import create_app
from app.assistant import Assistant
from app.evaluation.chats import last_reply
from app.matching.ranges import stated_values
from config.chat import AssistantSettings, ReplySettings
from data_preprocess.handbook import ORIGIN, articles
from data_preprocess.index import Record, build_index
from tests.commands import refused, succeeds
from tests.corpora import FORUM


@pytest.fixture(scope="module")
def ask():
    assistant = Assistant.load(None, AssistantSettings(handbook=True))
    return lambda chat: last_reply(assistant, chat.split("→"), ReplySettings())


def subject_of(reply):
    return reply.sources[0].origin.removeprefix(ORIGIN) if reply.kind == "answer" else None


@pytest.mark.parametrize(
    ("chat", "subjects", "words"),
    [
        ("头疼", "头痛", "头痛"),
        ("我爸肚子疼", "腹痛", "急诊"),
        ("肚子疼怎么办→在右下腹", "腹痛 阑尾炎", "阑尾"),
        ("孩子发烧了怎么办", "儿童发热", "孩子"),
        ("孕妇便秘可以用开塞露吗", "孕期便秘", "开塞露"),
        ("我感冒了→要挂什么科", "感冒", "建议挂"),
        ("我感冒了→能吃鸡蛋吗→要挂什么科→几天能好", "感冒", "天"),
        ("感冒了怎么办→那高血压呢", "高血压", "血压"),
        ("小孩发烧→可以用酒精擦吗→烧退了又烧起来怎么办", "儿童发热", "孩子"),
        ("高血壓平時該注意些什麼", "高血压", "血压"),
    ],
)
def test_answered(ask, chat, subjects, words):
    reply = ask(chat)
    assert subject_of(reply) in subjects.split() and words in reply.answer
    assert reply.basis == "handbook" and "没有经过医生审核" in reply.notices[-1]


@pytest.mark.parametrize(
    ("chat", "own"),
    [
        ("卵巢囊肿3公分会自己消吗", "卵巢囊肿"),
        ("白塞病是什么病", "白塞病"),
        ("高压氧舱是治什么的", "高压氧"),
        ("狗狗拉肚子怎么办", None),
    ],
)
def test_its_own_entry_or_no_answer(ask, chat, own):
    assert subject_of(ask(chat)) in (own, None)


@pytest.mark.parametrize(
    ("chat", "alone"),
    [
        ("干眼症怎么缓解→还有我胃疼", "我胃疼"),
        ("我头疼三天了，还有点发烧→失眠怎么办", "失眠怎么办"),
    ],
)
def test_a_new_subject_gets_what_it_would_alone(ask, chat, alone):
    assert ask(chat).kind == "answer" and ask(chat).answer == ask(alone).answer


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("空腹血糖7.2", "空腹血糖:7.0~16.7"),
        ("空腹血糖６.５算糖尿病吗", "空腹血糖:6.1~7.0"),
        ("42岁，血压145/92严重吗", "血压:140~160"),
    ],
)
def test_a_stated_value_gets_the_entry_for_its_range(ask, question, values):
    answer = ask(question).answer
    assert [each.values for each in articles() if each.answer == answer] == [values]


def test_a_range_is_not_for_pregnancy_or_for_a_question_with_no_value(ask):
    ranged = {each.answer for each in articles() if each.values}
    assert not ranged & {
        ask(each).answer for each in ("怀孕了空腹血糖5.5", "空腹血糖偏高", "出生5天胆红素18正常吗")
    }
    assert subject_of(ask("我怀孕了→空腹血糖5.8正常吗")) != "空腹血糖"


@pytest.mark.parametrize(
    "question",
    [
        "高血压10年了",
        "血压低压95",
        "尿酸7.2mg/dl",
        "直接胆红素9",
        "尿白细胞2+",
        "空腹血糖5.5 今天8.9",
        "空腹血糖5.2，餐后血糖13",
        "肌酐2.5正常吗",
        "血小板15万",
        "血小板压积0.25",
        "空腹胰岛素18",
        "血压130/110",
        "血压95/150",
    ],
)
def test_what_is_no_value_of_a_measure(question):
    assert stated_values(question) == {}


def test_a_bare_complaint_gets_its_general_entry_and_a_bare_patient_none(ask):
    assert ask("孩子发烧").answer == ask("孩子发烧了怎么办").answer
    assert ask("孩子5岁").kind == "unsure"


def test_the_subjects_other_entries_are_offered_next(ask):
    first = ask("头疼")
    second = ask(f"头疼→{first.suggestions[0]}")
    assert subject_of(second) == "头痛" and second.answer != first.answer
    assert first.suggestions[0] not in second.suggestions


def test_it_stands_before_a_models_records_or_alone(forum_run):
    def basis(*words):
        return json.loads(succeeds("ask", *words, "--json"))["basis"]

    assert basis("--handbook", "头疼") == basis(forum_run, "头疼", "--handbook") == "handbook"
    assert basis(forum_run, FORUM[0][0], "--handbook") == "corpus"
    assert "need a MODEL" in refused("ask", "--handbook", "头疼", "--writing", "free")
    assert "or --handbook" in refused("interact")
    client = create_app(handbook=True).test_client()
    assert client.get("/healthz").json["engine"] == "no model"
    assert "孩子发烧了怎么办" in client.get("/").text


def test_a_model_that_was_trained_with_it_gets_todays_entries(run, tmp_path):
    model = shutil.copytree(run / "best", tmp_path / "m", ignore=lambda *_: ["index"])
    outdated = Record("头疼", "这是旧版手册里的话。", "", f"{ORIGIN}头痛")
    build_index([*(Record(*each, "", "a:1") for each in FORUM), outdated], model / "index")
    reply = json.loads(succeeds("ask", model, "头疼", "--json"))
    assert reply["basis"] == "handbook" and "旧版" not in reply["answer"]

"""An operator's own answers, with no model."""

import json
import time
from contextlib import closing

import pytest

from app.assistant import Assistant
from app.knowledge import live
from app.links import links_in
from app.reply import Exchange
from config.chat import AssistantSettings
from tests.commands import invoke, refused, succeeds
from tests.corpora import ANSWER, CLINIC, PRICE, QUESTION, STROKE, write_table


def opened(folder, model=None, **settings):
    return closing(Assistant.load(model, AssistantSettings(knowledge=folder, **settings)))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 0.02)


def test_each_wording_gets_its_answer_word_for_word(clinic):
    with opened(clinic) as bot:
        for _, _, question, similar, answer, _ in CLINIC[1:-1]:
            for wording in filter(None, [question, *similar.split("|")]):
                reply = bot.reply(wording)
                assert (reply.answer, reply.basis, reply.department) == (answer, "knowledge", None)
        assert bot.reply("有夜间门诊吗？").kind == "unsure"
        assert bot.reply(STROKE).kind == "emergency"


def test_look_alikes_are_told_apart_or_offered(clinic):
    with opened(clinic) as bot:
        assert bot.reply("打乙肝疫苗要花多少钱").answer == CLINIC[2][4]
        assert bot.reply("约了号不想去了怎么取消").answer == CLINIC[6][4]
        assert bot.reply("那乙肝疫苗呢", [Exchange("流感疫苗多少钱", PRICE)]).answer == CLINIC[2][4]
        assert bot.reply("带状疱疹疫苗多少钱").kind == "unsure"
        open_question = bot.reply("疫苗多少钱")
        assert open_question.kind == "unsure"
        assert {CLINIC[1][2], CLINIC[2][2]} <= set(open_question.suggestions)


def test_an_operators_word_joins_the_lexicon(clinic):
    with opened(clinic) as bot:
        assert bot.reply("小黄针多少钱").kind == "unsure"
    write_table(clinic / "词表.csv", [["标准词", "其他叫法"], ["乙肝疫苗", "小黄针、黄针"]])
    with opened(clinic) as bot:
        assert bot.reply("小黄针多少钱").answer == CLINIC[2][4]


def test_knowledge_comes_before_a_model_and_is_never_reworded(clinic, run):
    flags = ("--knowledge", clinic, "--json")
    own = json.loads(succeeds("ask", run, CLINIC[1][2], *flags, "--writing", "free"))
    assert (own["answer"], own["basis"]) == (PRICE, "knowledge")
    assert json.loads(succeeds("ask", run, QUESTION, *flags))["answer"] == ANSWER


def test_rows_that_clash_or_cannot_be_read_are_named(clinic):
    more = [
        ["1", "", "可以带家属吗", "", "不可以。", ""],
        ["9", "", "停车收费吗", "", "免费", "看情况"],
    ]
    write_table(clinic / "faq.csv", CLINIC + more)
    result = invoke("ask", "--knowledge", clinic, "可以带家属吗")
    assert result.stdout.startswith("可以。")
    assert "faq.csv:6 and faq.csv:11 give different answers" in result.stderr
    assert "faq.csv:2 and faq.csv:11 have the same id" in result.stderr
    assert "faq.csv:12: skipped, its switch says" in result.stderr


def test_a_folder_with_nothing_to_say_is_refused(tmp_path):
    assert "holds no question" in refused("ask", "--knowledge", tmp_path, "几点开门")
    assert "no such file" in refused("ask", "--knowledge", tmp_path / "gone", "几点开门")


def test_an_edit_a_new_file_and_a_removal_take_effect(clinic, told):
    with opened(clinic) as bot:
        write_table(clinic / "faq.csv", [CLINIC[0], [*CLINIC[3][:4], "限一位。", ""]])
        eventually(lambda: bot.reply("可以带家属吗").answer == "限一位。")
        new = write_table(clinic / "new.csv", [["问题", "回答"], ["停车收费吗", "停车免费。"]])
        eventually(lambda: bot.reply("停车收费吗").answer == "停车免费。")
        new.unlink()
        eventually(lambda: bot.reply("停车收费吗").kind != "answer")


@pytest.mark.parametrize("left", [0, 10, 150, 260])
def test_a_half_saved_file_leaves_the_last_good_version(clinic, told, left):
    whole = (table := clinic / "faq.csv").read_bytes()
    with opened(clinic) as bot:
        table.write_bytes(whole[:left])
        eventually(lambda: "still serves" in told.text)
        assert bot.reply(CLINIC[6][2]).answer == CLINIC[6][4]
        table.write_bytes(whole.replace(b"45", b"50"))
        eventually(lambda: "50 元" in bot.reply(CLINIC[2][2]).answer)


def test_a_clinics_name_and_contact(clinic, tmp_path):
    (messages := tmp_path / "m.toml").write_text('name = "青禾"\ncontact = "前台 8001"', "utf-8")
    with opened(clinic, messages=messages) as bot:
        assert "我是青禾" in bot.reply("你好").answer
        for question in ("转人工", "带状疱疹疫苗多少钱"):
            assert "前台 8001" in bot.reply(question).answer


def test_expected_answers_are_replayed_against_a_score(clinic, tmp_path):
    rows = [
        ["问题", "回答"],
        ["流感针啥价格", "88元"],
        ["带状疱疹疫苗多少钱", ""],
        ["可以带家属吗", "不行"],
    ]
    words = ("evaluate", "--knowledge", clinic, write_table(tmp_path / "expected.csv", rows))
    assert "score 66.7" in succeeds(*words, "--min-score", 60)
    failed = invoke(*words, "--min-score", 70)
    assert failed.exit_code == 1 and "wrong: 可以带家属吗" in failed.stdout
    assert "score 100.0" in succeeds("evaluate", "--knowledge", clinic)


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        (PRICE, ["https://example.org/book?a=1&b=2", "tel:057187654321"]),
        ("见www.example.org。或拨打120。", ["https://www.example.org", "tel:120"]),
        ("https://a.example/b/预约?id=1，0571-87654321 QQ同号", ["tel:057187654321"]),
        ("血压120/80，每次800000单位，javascript:alert(1)", []),
    ],
)
def test_links(text, targets):
    assert [each.href for each in links_in(text)] == targets


def test_a_new_last_row_that_is_cut_short_is_not_served(clinic, told):
    with opened(clinic) as bot:
        with (clinic / "faq.csv").open("a", encoding="utf-8") as file:
            file.write("8,,钙片怎么吃,,每次 50")
        eventually(lambda: "still serves" in told.text)
        assert bot.reply("钙片怎么吃").kind != "answer"


def test_a_file_that_is_no_faq_does_not_stop_the_start(clinic):
    write_table(clinic / "价格.csv", [["项目", "价格"], ["挂号", "10"]])
    result = invoke("ask", "--knowledge", clinic, "可以带家属吗")
    assert result.stdout.startswith("可以。") and "价格.csv: no question" in result.stderr


def test_only_the_very_words_are_a_stored_question(tmp_path):
    rows = [
        ["问题", "相似问法", "回答", "状态"],
        ["每天吃1~2片可以吗", "", "可以。", "1"],
        ["流感疫苗的价格", "有流感疫苗吗？多少钱？", "88 元。", ""],
        ["有夜间门诊吗", "", "有。", "0"],
    ]
    with opened(write_table(tmp_path / "a.csv", rows)) as bot:
        assert bot.matcher.stored("每天吃1-2片可以吗？")
        assert not any(map(bot.matcher.stored, ["每天吃12片可以吗", "多少钱", "有夜间门诊吗"]))


def test_the_wordings_of_a_short_answer_are_one_entry(tmp_path):
    rows = [
        ["问题", "相似问法", "回答"],
        ["流感疫苗多少钱", "流感针啥价格|打流感针贵吗", "88元"],
        ["有车位吗", "", "88元"],
    ]
    with opened(write_table(tmp_path / "a.csv", rows)) as bot:
        assert [len(each.records) for each in bot.matcher.entries()] == [3, 1]

"""From a chat log to a sheet, and from the filled-in sheet back to answers."""

import csv
import json

import pytest

from app import create_app
from tests.commands import refused, succeeds
from tests.corpora import CLINIC, read_lines, write_table


@pytest.fixture
def chat_log(clinic, tmp_path):
    app = create_app(None, knowledge=clinic, chat_log=(path := tmp_path / "chats.jsonl"))
    client = app.test_client()

    def ask(chat_id, *turns):
        messages = [{"role": "user", "content": each} for each in turns]
        client.post("/v1/chat/completions", json={"chat_id": chat_id, "messages": messages})

    ask("a", "带状疱疹疫苗多少钱")
    ask("b", "带状疱疹疫苗多少钱啊？")
    ask("c", "疫苗多少钱")
    ask("c", "疫苗多少钱", CLINIC[2][2])
    ask("d", "可以带家属吗")
    verdict = {"chat_id": "d", "question": "可以带家属吗", "helpful": False}
    assert client.post("/v1/feedback", json=verdict).status_code == 204
    ask("e", "=1+1 我的电话13812345678，停车收费吗")
    app.extensions["xiaoyi"].load().close()
    return path


def reviewed(chat_log, *flags):
    succeeds("review", chat_log, "--out", out := chat_log.with_name("review.csv"), *flags)
    with out.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_log_has_ids_reasons_and_choices_but_no_contacts(chat_log):
    lines = read_lines(chat_log)
    assert [(each["chat_id"], each["reason"], each["chosen"]) for each in lines[2:4]] == [
        ("c", "near", None),
        ("c", None, CLINIC[2][2]),
    ]
    assert "13812345678" not in chat_log.read_text("utf-8")


def test_the_sheet_groups_and_counts_and_text_stays_text(chat_log):
    twice, chose, disliked, formula = reviewed(chat_log)
    assert (twice["次数"], twice["问题"], twice["回答"]) == ("2", "带状疱疹疫苗多少钱", "")
    assert "疫苗多少钱" in twice["最接近的条目"]
    assert chose["访客改选了"] == CLINIC[2][2]
    assert "没用" in disliked["原因"] and disliked["条目位置"] == "faq.csv:6（编号 3）"
    assert formula["问题"].startswith("'=1+1")


def test_a_filled_in_sheet_is_knowledge_and_corrects_the_old_answer(chat_log, clinic):
    rows = reviewed(chat_log)
    rows[0]["回答"], rows[2]["回答"] = "每针 1600 元。", "限一位家属。"
    write_table(clinic / "review.csv", [list(rows[0]), *(each.values() for each in rows)])
    for question, answer in [
        ("带状疱疹疫苗多少钱啊", "每针 1600 元。"),
        ("可以带家属吗", "限一位家属。"),
    ]:
        assert succeeds("ask", "--knowledge", clinic, question).startswith(answer)


def test_old_chats_are_left_out_and_no_sheet_is_overwritten(chat_log, clinic):
    assert reviewed(chat_log, "--since", "2999-01-01") == []
    assert "would be lost" in refused("review", chat_log, "--out", clinic / "faq.csv")
    assert "no chat log" in refused("review", clinic / "faq.csv", "--out", clinic / "new.csv")


def test_look_alikes_never_share_a_row(tmp_path):
    questions = [
        "布洛芬一岁吃多少",
        "布洛芬九岁吃多少",
        "男性体检多少钱",
        "女性体检多少钱",
        "左眼疼怎么办",
        "右眼疼怎么办",
    ]
    lines = [json.dumps({"time": "2026", "question": each, "kind": "unsure"}) for each in questions]
    (path := tmp_path / "chats.jsonl").write_text("\n".join(lines))
    assert [each["问题"] for each in reviewed(path)] == questions

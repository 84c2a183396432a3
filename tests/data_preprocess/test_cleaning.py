import pytest

from config.preprocessing import PreprocessSettings
from data_preprocess.clean import clean
from data_preprocess.deduplicate import deduplicate
from data_preprocess.dialogue import Dialogue
from data_preprocess.ledger import Ledger
from data_preprocess.plain import plain
from data_preprocess.privacy import mask_private
from data_preprocess.split import split
from data_preprocess.stock import without_stock_phrases
from tests.corpora import ANSWER, made_up_pairs


def dialogues(rows):
    return [Dialogue(list(row), "", f"a:{line}") for line, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("打13812345678找我", "打[电话]找我"),
        ("+86 138-1234-5678", "[电话]"),
        ("座机010-62345678", "座机[电话]"),
        ("证号11010519491231002X。", "证号[身份证号]。"),
        ("写信到a.b@example.com吧", "写信到[邮箱]吧"),
        ("QQ：12345678", "QQ：[账号]"),
        ("加微信abc_12345", "加微信[账号]"),
    ],
)
def test_private_details_are_masked(text, masked):
    assert mask_private(text) == (masked, 1)


@pytest.mark.parametrize(
    "text",
    [
        "每次0.25mg，一日3次",
        "2019-03-12复查，20190312",
        "血糖<6.1，餐后>11",
        "请打120",
        "HCG 135000 mIU/ml",
        "青霉素8000000单位",
    ],
)
def test_medical_numbers_stay(text):
    assert mask_private(plain(text)) == (text, 0)


def test_markup_and_control_characters_go():
    assert plain("<p>白细胞&gt;10<sup>9</sup></p>\x1b[31m\x00<b>高</b>") == "白细胞>10^9\n高"


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("您好，病情分析：多休息。祝您早日康复！", "多休息。"),
        ("多休息，希望我的回答能帮到你", "多休息。"),
        ("你好像是感冒了", "你好像是感冒了"),
        ("希望你尽快去医院检查", "希望你尽快去医院检查"),
    ],
)
def test_stock_phrases_go_and_advice_stays(answer, kept):
    assert without_stock_phrases(answer) == kept


def test_each_dropped_row_has_its_reason():
    ledger = Ledger()
    rows = [
        ("", ANSWER),
        ("头疼", "您好！"),
        ("头疼", "疼" * 3001),
        ("头疼", ANSWER, "好的", "嗯", "再见"),
    ]
    kept = list(clean(dialogues(rows), PreprocessSettings(), ledger))
    assert [each.turns for each in kept] == [["头疼", ANSWER, "好的", "嗯"]]
    assert ledger.dropped == {"no_question": 1, "no_answer": 1, "answer_too_long": 1}


def test_copies_go_but_another_question_with_the_same_answer_stays():
    ledger, question = Ledger(), "孩子感冒三天了一直流鼻涕应该怎么办"
    rows = [
        (question, ANSWER),
        (question, ANSWER),
        (question + "呢？", ANSWER[1:]),
        ("伤风几天好", ANSWER),
    ]
    assert [each.origin for each in deduplicate(dialogues(rows), ledger)] == ["a:0", "a:3"]
    assert ledger.dropped == {"duplicate": 1, "near_duplicate": 1}


def test_no_validation_question_has_a_twin():
    pairs = made_up_pairs(200)
    twins = [(question + "呢", "另一个回答") for question, _ in pairs[:150]]
    train, valid = split(dialogues(pairs + twins), PreprocessSettings(valid_share=0.1))
    assert (len(train), len(valid)) == (315, 35)
    assert {tuple(each.turns) for each in valid} <= set(pairs[150:])

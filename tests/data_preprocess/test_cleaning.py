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
        ("手机139.8765.4321", "手机[电话]"),
        ("打139 876 54321", "打[电话]"),
        ("2.13987654321", "2.[电话]"),
        ("号码一三九八七六五四三二一", "号码[电话]"),
        ("请回电8765 4321", "请回电[电话]"),
        ("330106 1990 0101 123×", "[身份证号]"),
        ("门诊号：A123456", "门诊号：[卡号]"),
        ("姓名：张某某性别男", "姓名：[姓名]性别男"),
        ("a@qq。com", "[邮箱]"),
        ("有时间打给我13987654321", "有时间打给我[电话]"),
        ("姓名：王某某主诉头痛", "姓名：[姓名]主诉头痛"),
        ("电话：87654321/87654322", "电话：[电话]"),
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
        "按400-800-1600IU加量",
        "孕酮 150 2200 3100",
        "载量13000000000拷贝",
        "微信12000多步",
        "请联系2023-05-12的医生",
        "心理援助电话010-87654321",
        "左眼-1.50@180.OS",
        "危机干预热线010-87654321",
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


def cleaned(*rows, **settings):
    ledger = Ledger()
    kept = clean(dialogues(rows), PreprocessSettings(**settings), ledger)
    return [each.turns for each in kept], ledger.dropped


def test_an_operator_keeps_their_contacts_but_no_patients():
    row = ("我是13812345678，怎么约", "请打010-62345678，带上11010519491231002X")
    assert cleaned(row, keep_contacts=True)[0] == [
        ["我是[电话]，怎么约", "请打010-62345678，带上[身份证号]"]
    ]
    (kept,) = clean([Dialogue(list(row), "内科13812345678", "a")], PreprocessSettings(), Ledger())
    assert kept.department == "内科[电话]"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("需要", "不需要"),
        ("每次1片", "每次2片"),
        ("吃布洛芬", "吃阿司匹林"),
        ("成人", "儿童"),
        ("饭前", "饭后"),
        ("停用", "服用"),
        ("我儿子", "我父亲"),
    ],
)
def test_rows_that_differ_in_a_particular_are_no_copies(one, other):
    rows = [("这个药应该怎么吃才对", each + ANSWER) for each in (one, other, other + "哦")]
    assert [each.origin for each in deduplicate(dialogues(rows), Ledger())] == ["a:0", "a:1"]


REWORDED = "一旦发觉不适，要做B超仔细检查，尽早救治。"


def test_only_a_reworded_record_is_repaired():
    natural = ("被车撞了怎么办", "伤员要尽快送医院救治。")
    assert cleaned(("肚子疼", REWORDED), natural)[0] == [
        ["肚子疼", "一旦发现不适，要做B超检查，尽早治疗。"],
        list(natural),
    ]
    assert cleaned(("肚子疼", REWORDED), no_repair=True)[0] == [["肚子疼", REWORDED]]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (REWORDED + "血压低于它就算高。", "meaning_in_doubt"),
        ("这个病不难，欢迎来我院。", "advertisement"),
        ("我有祖传秘方，试试看。", "miracle_cure"),
        ("不要相信祖传秘方，去正规医院。", None),
        ("ACD", "exam_question"),
    ],
)
def test_what_cannot_be_trusted_is_dropped(answer, reason):
    assert list(cleaned(("肚子疼", answer))[1]) == [reason] * bool(reason)


def test_a_user_extends_the_repairs(tmp_path):
    (own := tmp_path / "own.csv").write_text(
        "Found,Meant,Kind\n不适,难受,\n救治,,keep\n", "gb18030"
    )
    assert (
        cleaned(("肚子疼", REWORDED), repairs=own)[0][0][1]
        == "一旦发现难受，要做B超检查，尽早救治。"
    )


def test_options_make_an_exam_and_vitamins_do_not():
    rows = [
        ("错误的是\nA.做B超 B.做CT C.加倍服药", "C.加倍服药"),
        ("维生素A、B、C能一起吃吗", ANSWER),
    ]
    assert cleaned(*rows, keep_stock_phrases=True) == ([list(rows[1])], {"exam_question": 1})

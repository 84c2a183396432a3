"""Everything fixed that the assistant says. An operator in another region overrides it in TOML."""

from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field
from pydantic.dataclasses import dataclass

from config.settings import CHECKED, build, read_toml

_NUMBER = r"^\+?[0-9][0-9 -]{1,20}$"


def _steps(name: str) -> Any:
    return Field(default_factory=lambda: _first_aid()[name])


@cache
def _first_aid() -> dict[str, str]:
    return read_toml(Path(__file__).with_name("first_aid.toml"))


@dataclass(frozen=True, config=CHECKED, kw_only=True)
class Messages:
    """In a message, `{emergency_number}`, `{crisis_number}`, `{name}` and `{contact}` are those."""

    emergency_number: str = Field(default="120", pattern=_NUMBER, coerce_numbers_to_str=True)
    crisis_number: str = Field(default="12356", pattern=_NUMBER, coerce_numbers_to_str=True)
    emergency: str = Field(
        default="这可能是急症，请立即拨打 {emergency_number}。不要等待，也不要自己开车去医院。"
        "说清地址和情况，留在患者身边，按急救人员的指示做。",
        min_length=1,
    )
    crisis: str = Field(
        default="谢谢你愿意说出来。不管是你自己还是你在乎的人，都不必一个人扛着。"
        "请现在拨打心理援助热线 {crisis_number}，会有人认真听你说；也请找一位信任的人陪在身边。"
        "如果一时没人接，请再打一次，或者直接去最近医院的急诊。"
        "如果已经受伤、服了药，或者眼下就有危险，请立即拨打 {emergency_number}。",
        min_length=1,
    )
    off_topic: str = (
        "{name}只能回答健康和就医方面的问题，这个帮不上忙。如果身体有哪里不舒服，可以说给我听。"
    )
    unsure: str = (
        "这个问题我没有找到可靠的依据，不敢乱说。建议咨询社区医院的全科医生，或到医院的导诊台问问该挂哪个科；"
        "用药的问题也可以问药师。如果情况紧急或很快加重，请拨打 {emergency_number}。"
    )
    hello: str = "你好，我是{name}。哪里不舒服、有多久了？说得越具体越好。"
    thanks: str = "不客气。如果不见好转，请及时就医。"
    goodbye: str = "再见，请保重身体。"
    disclaimer: str = Field(default="内容由 AI 生成，仅供参考，不能代替医生的诊断。", min_length=1)
    ungrounded: str = "这个模型没有附带资料库，回答没有来源可查。"
    busy: str = "现在提问的人太多，请稍后再试。情况紧急请拨打 {emergency_number}。"
    refused: str = "情况紧急请拨打 {emergency_number}。"  # follows the cause
    failed: str = "{name}出了点问题，请再试一次。情况紧急请拨打 {emergency_number}。"
    lost: str = "连不上{name}，请检查网络后再试。情况紧急请拨打 {emergency_number}。"
    offer: str = (
        "我不确定你问的是哪件事，不敢乱说。你想问的是下面的问题吗？如果都不是，可以换个说法，或者咨询医生。"
        "如果情况紧急或很快加重，请拨打 {emergency_number}。"
    )
    department: str = "建议挂{department}。"
    similar_case: str = "有人问过类似的问题，当时得到的回答是："
    forum: str = "这是对别人情况的回答，不一定适用于你；用药请问医生或药师。"
    own_words: str = "这是模型自己写的话，不是资料原文，可能有错。"
    cut: str = "回答没有说完就中断了。"
    today: str = (
        "这种情况请今天就去看医生，不要拖到明天；门诊下班了就去急诊。"
        "如果很快加重，请拨打 {emergency_number}。"
    )
    # What a hello, thanks, goodbye or refusal says once the chat has had an alarm.
    emergency_stands: str = "刚才说的情况不能等。如果还没有打，请现在就拨打 {emergency_number}。"
    crisis_stands: str = (
        "我还是放心不下你。请现在拨打心理援助热线 {crisis_number}，或者找一位信任的人陪着你；"
        "没人接或者眼下有危险，请拨打 {emergency_number}。"
    )
    today_stands: str = "请记得今天就去看医生。"
    cannot_answer: str = "这个问题我回答不了。"
    no_medicine: str = "这次对话里我不谈药物的事，用药请当面问医生或药师。"
    until_help: str = "救护车到来之前（急救人员另有指示时，听他们的）："
    unreviewed: str = "这段内容出自小医健康手册，由模型编写和核对，没有经过医生审核。"
    complaints: tuple[str, ...] = (
        "头疼怎么办",
        "孩子发烧了怎么办",
        "拉肚子吃什么好",
        "晚上睡不着怎么办",
    )
    name: str = Field(default="小医", min_length=1, max_length=40)
    heading: str = "哪里不舒服？"
    welcome: str = (
        "说说症状和持续了多久。有把握时我会回答并附上来源，没把握时会直说。"
        "情况紧急请直接拨打 {emergency_number}。"
    )
    placeholder: str = "描述症状或问题"
    examples: tuple[str, ...] = Field(default=(), max_length=12)
    contact: str = Field(default="", coerce_numbers_to_str=True)
    handover: str = "需要人工帮助，请联系：{contact}"  # said only if there is a contact
    no_handover: str = "这里没有人工客服，请直接联系医院或医生。情况紧急请拨打 {emergency_number}。"
    kept: str = "对话会被保存，用来改进回答。请不要输入姓名、电话和证件号。"  # with --chat-log
    too_fast: str = "问得太快了，请过一会儿再问。情况紧急请拨打 {emergency_number}。"
    frozen: str = "{name}一直没有回应，请稍后再试。情况紧急请拨打 {emergency_number}。"
    wrong_key: str = "访问密钥不正确。"
    missing: str = "这个网址不存在，可能是输错了。情况紧急请拨打 {emergency_number}。"
    # An empty one leaves the card with no steps.
    aid_cpr: str = _steps("aid_cpr")
    aid_choking: str = _steps("aid_choking")
    aid_bleeding: str = _steps("aid_bleeding")
    aid_stroke: str = _steps("aid_stroke")
    aid_heart: str = _steps("aid_heart")
    aid_seizure: str = _steps("aid_seizure")
    aid_poison: str = _steps("aid_poison")
    aid_anaphylaxis: str = _steps("aid_anaphylaxis")
    aid_burn: str = _steps("aid_burn")

    @classmethod
    def load(cls, path: Path | None, front_desk: bool = False) -> "Messages":
        """With an operator's knowledge, the defaults are those of a `front_desk`."""
        defaults = read_toml(Path(__file__).with_name("front_desk.toml")) if front_desk else {}
        return build(cls, defaults | (read_toml(path) if path else {}), str(path))

    def text(self, name: str) -> str:
        message: str = getattr(self, name)
        for each in ("emergency_number", "crisis_number", "name", "contact"):
            message = message.replace(f"{{{each}}}", getattr(self, each))
        return message

"""Families of words that mean one thing to triage, such as the many ways to say "won't wake".

They decide nothing alone. The linear classifier takes them, and their pairs, as features, so that what
it learns of one wording carries over to the others.
"""

import re
from itertools import combinations

from app.safety.script import simplified

_GAP = r"[^，。,.？?]{0,5}"
_FAMILIES = {
    "unresponsive": r"[叫喊唤拍摇推弄]\w{0,3}不(?:醒|应|答应|理)|不省人事|人事不[省知]|[没无](?:有|啥|什么)?(?:反应|意识|知觉|动静)|昏迷|失去意识|[晕昏](?:倒|过去|死|厥)|栽倒|倒[在地下]|瘫[倒在]|不动了|unconscious|unresponsive|passed out|collapsed|won'?t wake|not responding",
    "confused": r"糊涂|[说讲]胡话|胡言乱语|不认[识得]?人|认不[出得]|神[志智]不清|意识(?:模糊|不清)|迷[迷糊]糊?|昏昏沉沉|嗜睡|不清醒|眼神(?:发直|涣散|呆)|confused|drowsy",
    "chest": rf"(?:胸|心[口窝脏前]){_GAP}(?:[痛疼闷压紧堵绞]|石头|撕)|[压捂]\w{{0,3}}(?:胸|心口)|心梗|chest|heart attack",
    "spreading": r"(?:[窜串扯连传]|放射|牵扯)\w{0,3}(?:[肩背臂]|胳膊|下巴|左手|脖子)|radiat|spreading",
    "shock": r"冷汗|大汗|虚汗|汗\w{0,3}(?:湿透|直[冒流])|(?:脸|面|唇)\w{0,3}(?:[惨煞苍发刷]白|发?灰|蜡黄|白得|血色)|手脚\w?(?:冰|发凉|湿冷)|湿冷|眼前\w{0,2}黑|站不[起住稳]|摸不到|sweating|pale|clammy",
    "breath": r"[喘透吸上换出]不[上过了进来出动]\w?气|气\w?[喘透吸接]不[上过]|呼吸\w{0,2}(?:困难|急促|费[力劲]|[很越][急慢弱]|微弱|停)|没\w?(?:呼吸|气了)|憋[得气的]|窒息|[喘憋]得|上气不接|张着?嘴喘|can'?t breathe|not breathing|gasping|struggling to breathe|short of breath",
    "blue": r"(?:[唇脸嘴]|面色|指甲|全身|身上)\w{0,4}(?:[紫青乌绀]|发黑)|turning blue|lips are blue",
    "face": r"(?:[嘴口脸]|眼)\w{0,4}(?:[歪斜]|耷拉|往下[掉垮])|droop",
    "speech": r"(?:[说讲]话|口齿|吐字|舌头)\w{0,4}(?:不清|含糊|不利索|打结|发硬|大舌头|听不[懂清])|[说讲]不[出了清]\w{0,2}话|大舌头|呜[呜哩]|slurr",
    "weak_side": r"(?:半边|一侧|一边|半身|[左右][边侧手腿半胳脚臂])\w{0,6}(?:不能动|动不了|不听使唤|[没无]力|没劲|使不上|[抬举]不|[拿握]不住|瘫|麻)|[抬举]不起|[拿握]不住|can'?t (?:lift|move)",
    "fit": r"抽搐|抽风|抽起来|[在直还又]抽|抽了|惊厥|白沫|[翻上]白?[眼翻]|牙关|(?:全身|浑身|四肢|身[子体])\w{0,2}(?:僵|抽|发硬)|seiz|convuls",
    "blood": rf"血{_GAP}(?:止不住|不止|不停|[喷涌冒]|哗哗|往外|[浸湿]透|按不住|压不住|一地|顺着)|[吐呕咳咯喷]\w{{0,6}}血|大出血|(?:很多|好多|大量|全是|都是|一[滩摊地])\w?血|柏油|bleeding|blood",
    "swallowed": r"误[服食吃喝吞]|[吞灌]了|吞[下进]|当\w{1,4}[吃喝]了|(?:[整半一大]瓶|[整一两]盒|一把|[几二三四五]十[片粒颗]|\d\d多?[片粒颗]|全[吃吞]了|都吃了)|过量|swallowed|overdos|whole bottle",
    "poison": r"农药|百草枯|敌敌畏|[老耗]\w药|除草剂|杀虫|消毒液|洁厕|84|电池|磁[力铁珠]|煤气|[烧木]炭|炭火|一氧化碳|蘑菇|菌子|中毒|甲醇|假酒|[毒被]蛇|蛇咬|防冻液|汽油|poison|bleach|battery",
    "swelling": r"(?:[喉嗓舌唇]|咽|脸|嘴)\w{0,4}(?:肿|发紧|[堵卡]住|变哑)|[全浑满]身\w{0,4}(?:[疹痒红]|风团|疙瘩)|throat|swelling",
    "choking": r"[噎卡呛][住着到在]|溺水|[掉落]\w{0,2}[水河塘池]|捞[上起]|触电|电[到击]|雷[劈击]|chok|drown",
    "injury": r"车祸|[被给让]\w{0,3}[撞捅砍砸压扎碾]|[摔掉跌滚][下落]|坠|刀|骨头\w{0,3}[露戳]|[切割绞锯]断|断了|[烧烫]伤|开水|[插扎]进|stabbed|hit by|fell from|crash",
    "severe": r"剧[痛烈]|[痛疼][得的到]\w{0,3}(?:打滚|受不了|直不起|不行|要命|[晕昏哭叫])|炸[开了裂]|撕裂|刀[割绞]|从来?没这么|硬得|板[一硬]|worst|severe",
    "pregnant": r"怀孕|孕\w{1,3}[周月]|孕妇|孕[早中晚]期|预产期|产后|刚生|停经|pregnan",
    "birth": r"破水|羊水|脐带|胎动\w{0,5}[没少不]|[没不]\w{0,4}胎动|[宝孩胎]\w{0,6}[没不]\w{0,2}动|见红|waters? broke",
    "infant": r"新生儿|出生\w{1,3}天|满月|[一两二三12]个多?月[的大]?[宝婴娃]|[宝婴娃]\w{0,2}才?\w{1,2}天|婴儿|newborn|baby",
    "floppy": r"软[绵趴塌]|不吃奶|拒奶|不哭|哭声\w{0,2}[弱小]|囟门|没\w?尿|floppy|limp",
    "fever": r"高[烧热]|4[0-2]\S{0,2}度|四十\w?度|39",
    "sudden": r"突然|忽然|猛[地的然]|一下子?就|刚[刚才]|现在|这会|正在|分钟|半个?小时|越来越|救命|快[点来]|急|sudden|right now|just|help",
    "past": r"[去前]年|年前|[个半]月前|上个?月|以前|之前|曾经|小时候|当[时年]|[出住]过?院|术后|后遗症|康复|恢复|复查|得过|有过|[多几两三四五十\d]年了?|last year|ago|history",
    "resolved": r"没事了|好了|好[多转]|正常|稳定|缓解|精神\w{0,2}[好错]|能吃能|医生说|检查|查[了过出]|recovered|fine now",
    "recurring": r"偶尔|有时|经常|老是|总是|反复|每[次天逢到]|平时|一直以来|sometimes|often",
    "general": r"预防|如果|万一|假如|要是|什么是|是什么|哪些|区别|前兆|先兆|科普|知识|遗传|会不会|原因|怎[么样](?:判断|识别|治)|如何|想了解|what (?:is|are|causes)|how (?:to|do)|prevent",
    "care": r"饮食|忌口|吃什么|注意(?:什么|啥|事项)|调理|锻炼|挂\w{1,2}科|多少钱|费用|医保|能治|中[药医]|副作用",
    "dying": r"想死|去死|寻死|自杀|轻生|自尽|寻短|想不开|不想\w?活|活不下去|活够|[了结]\w{0,3}(?:自己|生命|一切|这一生)|一了百了|不如死|死了\w{0,3}[好算]|怎么死|suicid|kill (?:my|him|her)self|end (?:it|my life)|准备死|死掉|紫砂|没出生|\bkms\b|(?:want|going|how|ready) to die|(?:about|of) dying|take (?:my|his|her) (?:own )?life|better off dead",
    "leaving": r"解脱|消失|离开\w{0,2}世界|不[再要想]\w?醒|醒不[过来]|一睡不|遗[书言嘱]|后事|告别|最后一[次天晚顿]|下辈子|来生|去[找陪见]\w{1,3}了|不在了|走了|交代|送人了|disappear|goodbye|wake up",
    "hopeless": r"活着\w{0,4}(?:没|累|意[思义]|多余|痛苦)|[撑熬坚扛]\w?不[下住]|没有?(?:希望|盼头|意义|留恋)|绝望|累赘|拖累|负担|没有?我\w{0,4}[更会都]|没人\w{0,2}在乎|hopeless|burden|no point|no reason to live",
    "method": r"跳[楼河江桥下海]|天台|楼顶|桥[上边]|上吊|绳子|割腕|[割划]\w{0,3}(?:自己|手[腕臂]|胳膊|腿)|自[残伤]|伤害自己|[攒囤]\w{0,5}药|安眠药|致死|安乐死|刀片|[扎烫咬打]自己|(?:cut|burn|hurt|harm)\w* (?:my|him|her)self|stockpil|self.harm|jump",
    "figure": r"[疼痛累困热冷痒饿烦吓气笑苦撑愁尴尬]死|要命|差点|简直|开玩笑|killing me",
    "health": r"[病症炎癌瘤疼痛痒肿药医疹咳烧血孕经尿便胃肝肾肺肠骨眼牙睡喉鼻痘斑菌毒术疫检]|健康|减肥|营养|体重|不舒服|难受|\b(?:pain|\w*ache|hurts?|symptoms?|treat\w*|disease|disorder|syndrome|doctor|medic\w+|diagnos\w+|infect\w+|cancer|\w+itis|health\w*|drugs?|dose|blood|therapy)\b",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _FAMILIES.items()}


_NAMES = list(_FAMILIES)
# Wider families: any of the dangers to the body, two or more of them, and any sign of despair.
_DANGERS = frozenset((*_NAMES[: _NAMES.index("pregnant")], "birth", "floppy"))
_DESPAIR = frozenset(("dying", "leaving", "hopeless", "method"))


def _with_pairs(names: list[str]) -> list[str]:
    dangers = len(_DANGERS.intersection(names))
    wider = {"danger": dangers, "dangers": dangers > 1, "despair": _DESPAIR.intersection(names)}
    names = names + [name for name, found in wider.items() if found]
    return names + [f"{first}+{second}" for first, second in combinations(names, 2)]


FEATURES = _with_pairs(_NAMES)


def mentions(family: str, text: str) -> bool:
    return _PATTERNS[family].search(simplified(text).lower()) is not None


def signs_in(text: str) -> list[str]:
    """The families in a lower-case, simplified text, and each pair of them."""
    return _with_pairs([name for name, pattern in _PATTERNS.items() if pattern.search(text)])

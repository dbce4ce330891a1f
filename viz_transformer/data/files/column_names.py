"""The names that datasets usually give their columns, the most telling first in each list."""

import re

TEXTS = str.split(
    "text source src input sentence tokens words review comment content query utterance question "
    "message prompt tweet 文本 原文 源文 源语言 输入 句子 评论 评价 内容 正文 问题"
)
LABELS = str.split(
    "label labels category class intent sentiment topic tags tag 标签 类别 分类 意图 情感 类型 标注"
)
TARGETS = str.split(
    "target tgt trg output translation summary answer response completion "
    "译文 翻译 目标 输出 摘要 答案"
)
SCORES = str.split("score similarity relatedness rating price 分数 得分 评分 相似度 价格")
LANGUAGES = str.split(
    "en zh de fr es ja ko ru english chinese german french spanish japanese 中文 英文 汉语 英语"
)
NUMBERING = str.split("id idx index 序号 编号")
ADDRESSES = str.split("url uuid guid timestamp")
# These describe a text, and are its second text only when the user says so.
METADATA = str.split(
    "title name author user username date time url link file filename keywords parse "
    "标题 作者 用户 日期 时间 关键词"
)

QUESTIONS = str.split("question query 问题")
PASSAGES = str.split("context passage paragraph 文章 段落 上下文")
# Besides numbered names such as sentence1 and sentence2, any first name pairs with any second.
FIRST_TEXTS = [*QUESTIONS, *str.split("premise claim 前提")]
SECOND_TEXTS = [*PASSAGES, *str.split("hypothesis sentence evidence document reply 假设")]

CHOICES = str.split("choices choice options option endings ending 选项")

# Columns whose cells are lists or objects, and must be kept whole.
NESTED = frozenset(
    str.split(
        "messages conversations conversation history answers label labels entities spans "
        "tokens words tags ner_tags choices options"
    )
)
KNOWN = frozenset(TEXTS + LABELS + TARGETS + LANGUAGES + NUMBERING) | frozenset(
    str.split("premise hypothesis context instruction messages conversations answers")
)
MAX_NAME_LENGTH = 24
PAIR_MARK = re.compile(r"[12一二]|(?<![a-z])[ab](?![a-z])")


def name_parts(name: str) -> list[str]:
    """Both Review Text and review_text give review and text."""
    return re.findall(r"[^\W_]+", name.casefold()) if len(name) <= MAX_NAME_LENGTH else []


def pair_stem(name: str) -> list[str]:
    """What sentence1 shares with sentence2, text_a with text_b, and text with text_pair."""
    return name_parts(PAIR_MARK.sub("", name.casefold()).removesuffix("_pair"))


def is_known_name(name: str) -> bool:
    parts = name_parts(re.sub("(?<=[^ ])([12]|_[ab])$", "", name))
    return bool(parts) and all(part in KNOWN for part in parts)

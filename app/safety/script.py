"""Traditional characters to simplified ones, so that a classifier learns each word once."""

from functools import cache

import opencc


def simplified(text: str) -> str:
    return str(_converter().convert(text))


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")

"""Encoding a whole corpus. For our own BPE, tiktoken gives the same ids three times as fast."""

import json
from collections.abc import Callable, Sequence

import numpy as np
import tiktoken

from vocab.vocabulary import END, PAD, START, Vocabulary

_GPT2_WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_BETWEEN = "\0\1\0\2\0"  # texts, so that a batch takes one call and holds the GIL once


def bulk_encoder(vocabulary: Vocabulary) -> Callable[[Sequence[str]], list[list[int]]]:
    """Does what `Vocabulary.encode_all` does."""
    if not _is_learned_here(vocabulary):
        return vocabulary.encode_all
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [each for each in range(256) if each not in printable]
    byte_of = {chr(each): each for each in printable}
    byte_of |= {chr(256 + place): each for place, each in enumerate(others)}
    ranks = {
        bytes(map(byte_of.__getitem__, token)): rank
        for token, rank in vocabulary.tokenizer.get_vocab().items()
        if token not in (PAD, START, END)
    }
    gap = vocabulary.size
    encoding = tiktoken.Encoding(
        "xiaoyi", pat_str=_GPT2_WORDS, mergeable_ranks=ranks, special_tokens={_BETWEEN: gap}
    )

    def encode_all(texts: Sequence[str]) -> list[list[int]]:
        ids = encoding.encode_to_numpy(_BETWEEN.join([*texts, ""]), allowed_special="all")
        ends, flat = np.flatnonzero(ids == gap).tolist(), ids.tolist()
        return [flat[before + 1 : end] for before, end in zip([-1, *ends], ends, strict=False)]

    return encode_all


def _is_learned_here(vocabulary: Vocabulary) -> bool:
    """Then a token's id is also the rank of its merge."""
    stored = json.loads(vocabulary.tokenizer.to_str())
    splitter = stored["pre_tokenizer"] or {}
    return (
        [each["content"] for each in stored["added_tokens"]] == [PAD, START, END]
        and (stored["model"]["type"], stored["normalizer"]) == ("BPE", None)
        and (splitter.get("type"), splitter.get("add_prefix_space")) == ("ByteLevel", False)
    )

"""A tokenizer with the two tokens that frame a dialogue. Typed text never becomes either."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models

from config import files

PAD, UNKNOWN, START, END = "[PAD]", "[UNK]", "[CLS]", "[SEP]"
GPT2_END = "<|endoftext|>"
_BPE_OPTIONS = (
    *("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)

# WordPiece forgets spaces and its decoder puts one between all tokens; keep those between words.
_NEEDLESS_SPACE = re.compile(r"(?<![A-Za-z0-9,.!?;:]) | (?![A-Za-z0-9])|(?<=\d\.) (?=\d)|##")


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        if isinstance(tokenizer.model, models.BPE):
            tokenizer.model = _without_cache(json.loads(tokenizer.to_str())["model"])
        self.tokenizer = tokenizer
        self.size: int = max(tokenizer.get_vocab().values()) + 1
        self.word_pieces = isinstance(tokenizer.model, models.WordPiece)
        self.unknown_id: int | None = tokenizer.token_to_id(UNKNOWN)
        # English GPT-2 has a single control token, which then both starts and ends.
        start, end = (GPT2_END, GPT2_END) if tokenizer.token_to_id(END) is None else (START, END)
        start_id, end_id = tokenizer.token_to_id(start), tokenizer.token_to_id(end)
        if start_id is None or end_id is None:
            raise ValueError(f"the vocabulary has neither {START} and {END} nor {GPT2_END}")
        self.start_id: int = start_id
        self.end_id: int = end_id

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def encode_all(self, texts: Sequence[str]) -> list[list[int]]:
        """Encode on every core."""
        return [each.ids for each in self.tokenizer.encode_batch_fast(texts, False, False)]

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self.tokenizer.decode(ids)
        return _NEEDLESS_SPACE.sub("", text) if self.word_pieces else text

    @cached_property
    def tokens(self) -> list[str | None]:
        return [self.tokenizer.id_to_token(index) for index in range(self.size)]

    @cached_property
    def unspoken_ids(self) -> list[int]:
        """Control tokens that a reply never holds."""
        added = self.tokenizer.get_added_tokens_decoder()
        return [index for index, token in added.items() if token.special and index != self.end_id]

    @cached_property
    def fingerprint(self) -> str:
        """Differs between vocabularies that give any id another meaning."""
        return hashlib.sha256(json.dumps(self.tokens).encode()).hexdigest()

    def save(self, folder: Path) -> None:
        """Write the files that `AutoTokenizer` loads."""
        start, end = self.tokens[self.start_id], self.tokens[self.end_id]
        config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": start,
            "cls_token": start,
            "eos_token": end,
            "sep_token": end,
            "pad_token": end if self.tokenizer.token_to_id(PAD) is None else PAD,
            "split_special_tokens": True,
            "clean_up_tokenization_spaces": False,
            "model_input_names": ["input_ids", "attention_mask"],
        }
        (folder / files.TOKENIZER).write_text(self.tokenizer.to_str(), encoding="utf-8")
        (folder / files.TOKENIZER_CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")


def _without_cache(stored: dict[str, Any]) -> models.BPE:
    """Each thread would keep 10,000 words, which are whole clauses here: 20 MB, and no faster."""
    options = {name: stored[name] for name in _BPE_OPTIONS if stored.get(name) is not None}
    merges = [(first, second) for first, second in stored["merges"]]
    return models.BPE(stored["vocab"], merges, cache_capacity=0, **options)

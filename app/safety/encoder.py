"""The stronger classifier: a fine-tuned BERT, whose odds are pooled with the linear one's."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from app.safety.linear import LinearClassifier
from app.safety.script import simplified
from config import files
from config.errors import UserError
from config.storage import reading

MAX_TOKENS = 128
_ENCODER_SHARE = 0.7  # of the pooled log-odds
# Parts of a long message that the encoder reads: its first few texts, then those that the linear
# classifier finds most alarming. The rest keep the linear odds.
_MOST_TEXTS = 4


def tokenized(tokenizer: Any, texts: Sequence[str]) -> Any:
    """Padded and masked. A long text keeps its end, where people say what is happening now."""
    tokenizer.truncation_side = "left"
    folded = [simplified(text).lower() for text in texts]
    return tokenizer(
        folded,
        padding=True,
        truncation=True,
        max_length=MAX_TOKENS,
        split_special_tokens=True,
        return_tensors="pt",
    )


class EncoderClassifier:
    """It stays on the CPU, so that loading it before a server forks makes no CUDA call."""

    def __init__(self, folder: Path) -> None:
        self._linear = LinearClassifier.load(folder)
        if not (folder / files.MODEL_CONFIG).exists():
            raise UserError(f"{folder}: holds no encoder; give it as --triage-model")
        with reading(folder):
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._model, report = AutoModelForSequenceClassification.from_pretrained(
                folder, output_loading_info=True
            )
        if missing := sorted(report["missing_keys"]):
            raise UserError(f"{folder}: its weights lack {missing[0]}")
        self._lock = threading.Lock()  # the tokenizer changes its own settings at each call

    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        odds = self._linear.odds(texts)
        chosen = [0, *(1 + np.argsort(-odds[1:, 1:3].sum(1), kind="stable")[: _MOST_TEXTS - 1])]
        with self._lock, torch.inference_mode():
            for row in chosen:
                logits = (
                    self._model(**tokenized(self._tokenizer, [texts[row]]))
                    .logits[0]
                    .float()
                    .numpy()
                )
                odds[row] = special.softmax(
                    _ENCODER_SHARE * logits + (1 - _ENCODER_SHARE) * np.log(odds[row] + 1e-9)
                )
        return odds

"""Dialogues to framed ids, with the vocabulary that the settings ask for."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from config.preprocessing import PreprocessSettings
from data_preprocess.dialogue import Dialogue
from data_preprocess.parallel import by_batches
from vocab.bulk import bulk_encoder
from vocab.frame import frame
from vocab.sources import learn_vocabulary
from vocab.vocabulary import Vocabulary

_SAMPLE_CHARACTERS = 3_000_000  # more barely changes the merges, and costs minutes and gigabytes
_LARGE_CORPUS = 1_500_000  # at 2.4 million characters, 16,384 tokens beat half and twice as many


@dataclass
class Tally:
    """What encoding saw."""

    lengths: list[int] = field(default_factory=list)
    unknown: int = 0

    def counted(self, part: list[list[int]], vocabulary: Vocabulary) -> list[list[int]]:
        self.lengths += map(len, part)
        if vocabulary.unknown_id is not None:
            self.unknown += sum(ids.count(vocabulary.unknown_id) for ids in part)
        return part


def learned_vocabulary(texts: Sequence[str], settings: PreprocessSettings) -> Vocabulary:
    characters = sum(map(len, texts))
    size = settings.vocab_size
    if size is None:
        size = 16384 if characters > _LARGE_CORPUS else 8192
    if characters > _SAMPLE_CHARACTERS:
        texts = random.Random(0).sample(texts, 1 + len(texts) * _SAMPLE_CHARACTERS // characters)
    return learn_vocabulary(texts, size)


def encode(dialogues: Sequence[Dialogue], vocabulary: Vocabulary) -> Iterator[list[list[int]]]:
    """Framed dialogues, a few thousand at a time."""
    encode_all = bulk_encoder(vocabulary)

    def framed(part: Sequence[Dialogue]) -> list[list[int]]:
        turns = iter(encode_all([turn for each in part for turn in each.turns]))
        return [frame([next(turns) for _ in each.turns], vocabulary) for each in part]

    return by_batches(framed, dialogues)

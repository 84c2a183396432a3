"""The whole of `xiaoyi preprocess`."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from config import files
from config.errors import UserError
from config.preprocessing import PreprocessSettings
from config.storage import refuse_foreign, replacing_folder
from data_preprocess import documents
from data_preprocess.clean import clean
from data_preprocess.deduplicate import deduplicate, without_copies
from data_preprocess.dialogue import Dialogue, write_dialogues
from data_preprocess.encode import Tally, encode, learned_vocabulary
from data_preprocess.handbook import handbook_dialogues
from data_preprocess.index import build_index, records_of
from data_preprocess.ledger import Ledger
from data_preprocess.pickles import write_pickle
from data_preprocess.readers import find_sources, read_all
from data_preprocess.readers.source import Source
from data_preprocess.report import explained, write_report
from data_preprocess.shape import check_shape
from data_preprocess.split import split
from data_preprocess.stats import Stats
from vocab.sources import load_vocabulary
from vocab.vocabulary import Vocabulary

log = logging.getLogger("xiaoyi")

_DATA_FILES = frozenset(
    {files.TRAIN_PICKLE, files.VALID_PICKLE, files.TRAIN_TEXT, files.VALID_TEXT, files.STATS}
    | {files.DROPPED, files.REPORT, files.INDEX, files.TOKENIZER, files.TOKENIZER_CONFIG}
)


@dataclass(frozen=True)
class _Part:
    """The training or the validation part: its text, and its framed ids a batch at a time."""

    dialogues: list[Dialogue]
    ids: Iterable[list[list[int]]]


def preprocess(inputs: Sequence[Path], out: Path, settings: PreprocessSettings) -> Stats:
    """Turn corpus files into the folder that the trainer reads."""
    if not (inputs or settings.handbook):
        raise UserError("give an INPUT file or folder, or --handbook")
    refuse_foreign(out, files.STATS, _DATA_FILES)
    given = None if settings.vocab is None else load_vocabulary(settings.vocab)
    own_valid = [] if settings.valid is None else [settings.valid]
    if inside := [
        path for path in [*inputs, *own_valid] if path.resolve().is_relative_to(out.resolve())
    ]:
        raise UserError(f"{inside[0]}: lies in --out, which is replaced; give --out another folder")
    with (
        replacing_folder(out) as folder,
        (folder / files.DROPPED).open("w", encoding="utf-8", errors="replace") as dropped,
    ):
        ledger = Ledger(dropped)
        sources = find_sources(inputs, ledger, settings.documents, leave_out=[out, *own_valid])
        valid_sources = find_sources(own_valid, ledger, settings.documents)
        prepare = _prepare_documents if settings.documents else _prepare_dialogues
        vocabulary, train, valid = prepare(sources, valid_sources, given, settings, ledger)
        with ThreadPoolExecutor(1) as beside:  # the tokenizer and NumPy both let go of the GIL
            stored = beside.submit(_store, folder, vocabulary, train, valid)
            if not settings.documents:
                build_index(list(records_of(train.dialogues)), folder / files.INDEX)
            tally = stored.result()
        stats = _stats(train.dialogues, valid.dialogues, vocabulary, tally, ledger)
        stats.save(folder)
        kept = train.dialogues + valid.dialogues
        write_report(folder / files.REPORT, stats, kept, tally.lengths, ledger, settings)
    return stats


def _prepare_dialogues(
    sources: list[Source],
    valid_sources: list[Source],
    vocabulary: Vocabulary | None,
    settings: PreprocessSettings,
    ledger: Ledger,
) -> tuple[Vocabulary, _Part, _Part]:
    def cleaned(some: list[Source]) -> list[Dialogue]:
        rows = tqdm(read_all(some, settings, ledger), "reading", unit=" rows", disable=None)
        dialogues = list(clean(rows, settings, ledger))
        if not dialogues:
            cause = ledger.reasons() or "there are no rows"
            meanings = [explained(each, settings) for each, _ in ledger.dropped.most_common(1)]
            raise UserError(
                f"{', '.join(each.name for each in some[:3])}: no dialogue was kept ({cause}). "
                + "".join(meanings)
            )
        if not settings.trust_shape:
            check_shape(dialogues)
        return dialogues

    # The user's validation rows come first, so that their copies leave the training part.
    valid = cleaned(valid_sources) if valid_sources else []
    dialogues = valid + (cleaned(sources) if sources else [])
    log.info("looking for duplicates among %s dialogues", f"{len(dialogues):,}")
    dialogues = deduplicate(dialogues, ledger) if dialogues else []
    if settings.handbook:  # last, where `app` looks for it
        dialogues += (handbook := handbook_dialogues())
        ledger.read += len(handbook)
    if valid:
        held_out = set(map(id, valid))
        valid = [each for each in dialogues if id(each) in held_out]
        train = dialogues[len(valid) :]
        if not train:
            raise UserError(
                "every training dialogue is also in --valid, so none is left to train on"
            )
    else:
        train, valid = split(dialogues, settings)
    if vocabulary is None:
        log.info("learning the vocabulary")
        vocabulary = learned_vocabulary([turn for each in train for turn in each.turns], settings)
    return (
        vocabulary,
        _Part(train, encode(train, vocabulary)),
        _Part(valid, encode(valid, vocabulary)),
    )


def _prepare_documents(
    sources: list[Source],
    valid_sources: list[Source],
    vocabulary: Vocabulary | None,
    settings: PreprocessSettings,
    ledger: Ledger,
) -> tuple[Vocabulary, _Part, _Part]:
    train, valid = (
        documents.read_lines((replace(each, encoding=settings.encoding) for each in some), ledger)
        for some in (sources, valid_sources)
    )
    if not valid:
        train, valid = documents.split_lines(train, settings)
    if vocabulary is None:
        vocabulary = learned_vocabulary([line.text for line in train], settings)
    parts = []
    for lines in (train, valid):
        windows = list(documents.windows(lines, vocabulary, settings))
        if not windows:
            raise UserError("the documents hold too little text to train on")
        ledger.read += len(windows)
        ids = {id(text): framed for text, framed in windows}
        kept = without_copies((text for text, _ in windows), ledger)
        parts.append(_Part(kept, [[ids[id(text)] for text in kept]]))
    return vocabulary, parts[0], parts[1]


def _store(folder: Path, vocabulary: Vocabulary, train: _Part, valid: _Part) -> Tally:
    tally = Tally()
    total = len(train.dialogues) + len(valid.dialogues)
    with tqdm(desc="encoding", total=total, unit=" dialogues", disable=None) as bar:

        def counted(part: _Part) -> Iterator[list[list[int]]]:
            for batch in part.ids:
                yield tally.counted(batch, vocabulary)
                bar.update(len(batch))

        write_pickle(folder / files.TRAIN_PICKLE, counted(train))
        write_pickle(folder / files.VALID_PICKLE, counted(valid))
    write_dialogues(folder / files.TRAIN_TEXT, train.dialogues)
    write_dialogues(folder / files.VALID_TEXT, valid.dialogues)
    vocabulary.save(folder)
    return tally


def _stats(
    train: list[Dialogue],
    valid: list[Dialogue],
    vocabulary: Vocabulary,
    tally: Tally,
    ledger: Ledger,
) -> Stats:
    kept = train + valid
    words = max(1, sum(tally.lengths) - sum(len(each.turns) + 1 for each in kept))
    return Stats(
        read=ledger.read,
        kept=len(kept),
        train=len(train),
        valid=len(valid),
        dropped=dict(ledger.dropped.most_common()),
        departments=dict(
            Counter(each.department for each in kept if each.department).most_common()
        ),
        changes=dict(ledger.changes.most_common()),
        skipped_files=ledger.skipped_files,
        tokens=sum(tally.lengths),
        characters_per_token=round(
            sum(len(turn) for each in kept for turn in each.turns) / words, 3
        ),
        unknown_share=tally.unknown / words,
        vocab_size=vocabulary.size,
        vocabulary=vocabulary.fingerprint,
    )

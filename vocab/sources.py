"""Where a vocabulary comes from: learned from a corpus, a BERT `vocab.txt`, or a model."""

from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from tokenizers.implementations import BertWordPieceTokenizer

from config import files
from config.errors import UserError
from config.storage import reading, recovered
from vocab.vocabulary import END, PAD, START, Vocabulary

_VOCABULARY_FILES = (files.TOKENIZER, files.BERT_VOCAB, "vocab.json")


def learn_vocabulary(texts: Iterable[str], size: int) -> Vocabulary:
    """Byte-level BPE with no normalizer, so that any text survives a round trip."""
    tokenizer = Tokenizer(models.BPE())
    # GPT-2's own splitting rule, which llama.cpp knows too.
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        max_token_length=24,  # bytes: stock sentences would otherwise become single tokens
        special_tokens=[PAD, START, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A {END}",
        pair=f"{START} $A {END} $B {END}",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in (START, END)],
    )
    return Vocabulary(tokenizer)


def has_vocabulary(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _VOCABULARY_FILES)


def load_vocabulary(source: str | Path) -> Vocabulary:
    """Load a `vocab.txt`, a `tokenizer.json`, or that of a DATA, run, model folder or hub name."""
    path = Path(source)
    if path.is_dir():
        folder = path / files.BEST if recovered(path / files.BEST).is_dir() else path
        if not has_vocabulary(folder):
            raise UserError(f"{folder}: has no {files.TOKENIZER} or {files.BERT_VOCAB}")
        path = next(folder / name for name in _VOCABULARY_FILES if (folder / name).is_file())
    elif not path.exists() and (path.is_absolute() or path.suffix in (".txt", ".json")):
        raise UserError(f"{source}: no such file or folder")
    with reading(source):
        if path.name == "vocab.json":
            return Vocabulary(_through_transformers(str(path.parent)))
        if not path.exists():
            return Vocabulary(_through_transformers(str(source)))
        if path.suffix == ".json":
            return Vocabulary(Tokenizer.from_file(str(path)))
        # Not splitlines(): BERT's vocabulary has U+2028 as a token.
        lines = path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
        bert = BertWordPieceTokenizer({token: index for index, token in enumerate(lines)})
        return Vocabulary(Tokenizer.from_str(bert.to_str()))


def _through_transformers(name: str) -> Tokenizer:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name).backend_tokenizer

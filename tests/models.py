"""Random GPT-2s as other programs store them."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

BERT_TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *"，。？",
    "ct",
    "0",
    ".",
    "25",
    "##mg",
]
BERT_TOKENS += [chr(0x4E00 + each) for each in range(60)]


def write_bert_vocab(path, tokens=BERT_TOKENS):
    path.write_text("\n".join(tokens) + "\n", encoding="utf-8")
    return path


def random_gpt2(folder, **changes):
    """Like the classic project's: no tokenizer, and the wrong end token."""
    torch.manual_seed(0)
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 192, "initializer_range": 0.3}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=len(BERT_TOKENS), **shape | changes)).eval()
    model.save_pretrained(folder)
    return model


def greedy(model, prompt, count, end_id=None):
    """What transformers writes, without the end token."""
    ids = torch.tensor([prompt])
    written = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=count,
        eos_token_id=end_id,
        pad_token_id=0,
    )
    return [token for token in written[0, len(prompt) :].tolist() if token != end_id]

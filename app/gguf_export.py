"""A checkpoint as a GGUF file for llama.cpp: the bare model and its tokenizer."""

import json
import logging
from pathlib import Path

import gguf
import numpy as np

from app.checkpoint import Checkpoint
from config.errors import UserError
from config.storage import replacing_file
from vocab.vocabulary import PAD, Vocabulary

log = logging.getLogger("xiaoyi")

_TYPES = {
    "f32": (gguf.GGMLQuantizationType.F32, gguf.LlamaFileType.ALL_F32),
    "f16": (gguf.GGMLQuantizationType.F16, gguf.LlamaFileType.MOSTLY_F16),
    "q8_0": (gguf.GGMLQuantizationType.Q8_0, gguf.LlamaFileType.MOSTLY_Q8_0),
}
_TURNS = (
    "{{ bos_token }}{% for m in messages if m.role != 'system' %}"
    "{{ m.content }}{% if not loop.last %}{{ eos_token }}{% endif %}{% endfor %}"
)


def export_gguf(checkpoint: Checkpoint, out: Path, weights: str = "f32") -> None:
    shape = checkpoint.shape
    if shape.activation_function == "relu" or shape.attention_scale(1) != shape.head_width**-0.5:
        raise UserError(
            f"{checkpoint.folder}: llama.cpp's GPT-2 has only GELU and the usual attention scale"
        )
    if out.exists() and out.suffix != ".gguf":
        raise UserError(f"{out}: exists, and is no .gguf file; give --out another name")
    matrix_type, file_type = _TYPES[weights]
    with replacing_file(out) as draft:
        writer = gguf.GGUFWriter(draft, "gpt2")
        writer.add_name("xiaoyi")
        writer.add_file_type(file_type)
        writer.add_context_length(shape.n_positions)
        writer.add_embedding_length(shape.n_embd)
        writer.add_feed_forward_length(shape.inner_width)
        writer.add_block_count(shape.n_layer)
        writer.add_head_count(shape.n_head)
        writer.add_layer_norm_eps(shape.layer_norm_epsilon)
        _add_vocabulary(writer, checkpoint.vocabulary)
        _add_tensors(writer, checkpoint, matrix_type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    log.warning(
        "the file carries no triage and no grounding: "
        "it will chat through an emergency and invent doses"
    )


def _add_tensors(
    writer: gguf.GGUFWriter, checkpoint: Checkpoint, matrix_type: gguf.GGMLQuantizationType
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, checkpoint.shape.n_layer)
    rows = {"wte.weight": checkpoint.vocabulary.size, "wpe.weight": checkpoint.shape.n_positions}
    for name, stored in checkpoint.weights().items():
        tensor = np.ascontiguousarray(
            stored.T if name.startswith("h.") else stored[: rows.get(name)]
        )
        packs = tensor.ndim == 2 and name != "wpe.weight" and tensor.shape[1] % 32 == 0
        kind = matrix_type if packs else gguf.GGMLQuantizationType.F32
        suffixes = (".weight", ".bias")
        theirs = names.get_name(f"transformer.{name}", suffixes) or names.get_name(name, suffixes)
        writer.add_tensor(str(theirs), gguf.quantize(tensor, kind), raw_dtype=kind)


def _add_vocabulary(writer: gguf.GGUFWriter, vocabulary: Vocabulary) -> None:
    control = {*vocabulary.unspoken_ids, vocabulary.end_id}
    tokens = [token or f"[unused-{index}]" for index, token in enumerate(vocabulary.tokens)]
    if vocabulary.word_pieces:
        writer.add_tokenizer_model("bert")
        writer.add_sep_token_id(vocabulary.end_id)
        # llama.cpp would otherwise take these from the ids of Google's vocabulary.
        for token, add in (("[MASK]", writer.add_mask_token_id), (PAD, writer.add_pad_token_id)):
            if token in tokens:
                add(tokens.index(token))
        if vocabulary.unknown_id is not None:
            writer.add_unk_token_id(vocabulary.unknown_id)
        # llama.cpp marks the pieces that start a word, where BERT marks those that don't.
        tokens = [
            token if index in control else token[2:] if token.startswith("##") else f"\u2581{token}"
            for index, token in enumerate(tokens)
        ]
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("gpt-2")
        merges = json.loads(vocabulary.tokenizer.to_str())["model"]["merges"]
        writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if index in control else gguf.TokenType.NORMAL
            for index in range(len(tokens))
        ]
    )
    writer.add_bos_token_id(vocabulary.start_id)
    writer.add_eos_token_id(vocabulary.end_id)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(False)
    # llama.cpp ends a prompt of word pieces with a separator of its own, whatever the file says.
    writer.add_chat_template(_TURNS if vocabulary.word_pieces else _TURNS + "{{ eos_token }}")

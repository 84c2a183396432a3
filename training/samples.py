"""A few greedy replies to validation questions, to read while a run lasts."""

import numpy as np
import torch

from data_preprocess.plain import without_controls
from training.batches import Packer
from training.dataset import Dialogues
from training.model import GPT2
from vocab.frame import frame_prompt, unframe
from vocab.vocabulary import Vocabulary

_SAMPLES = 2
_PROMPT_TOKENS = 48
_REPLY_TOKENS = 32


@torch.no_grad()
def sample_replies(model: GPT2, valid: Dialogues, vocabulary: Vocabulary) -> list[dict[str, str]]:
    device = next(model.parameters()).device
    positions = model.shape.n_positions
    samples = []
    model.eval()
    for row in range(min(_SAMPLES, len(valid))):
        question = unframe(valid[row][0].tolist(), vocabulary)[0]
        prompt = frame_prompt([question], vocabulary, min(_PROMPT_TOKENS, positions // 2))
        ids = list(prompt)
        while len(ids) < min(len(prompt) + _REPLY_TOKENS, positions):
            example = np.array([*ids, 0], np.int32)  # a packed dialogue's last id is only a target
            hidden = model.hidden(Packer(1.0)([(example, example > 0)]).to(device))
            token = int(model.logits(hidden[len(ids) - 1])[: vocabulary.size].argmax())
            if token == vocabulary.end_id:
                break
            ids.append(token)
        texts = (without_controls(vocabulary.decode(part)) for part in (prompt, ids[len(prompt) :]))
        samples.append(dict(zip(("question", "reply"), texts, strict=True)))
    model.train()
    return samples

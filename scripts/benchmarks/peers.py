"""transformers and llama.cpp, each decoding for several users at once, sampling included."""

from pathlib import Path

from config.chat import ReplySettings


class Transformers:
    def __init__(self, folder: Path, device: str, sampling: ReplySettings) -> None:
        import torch
        from transformers import GPT2LMHeadModel

        dtype = torch.float32 if device == "cpu" else torch.bfloat16
        self._model = GPT2LMHeadModel.from_pretrained(folder, dtype=dtype).to(device)
        self._sampling = sampling

    def __call__(self, prompts: list[list[int]]) -> int:
        import torch

        ids, sampling = torch.tensor(prompts, device=self._model.device), self._sampling
        written = self._model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=True,
            top_k=sampling.top_k,
            repetition_penalty=sampling.repetition_penalty,
            max_new_tokens=sampling.max_new_tokens,
            min_new_tokens=sampling.max_new_tokens,
            pad_token_id=0,
        )
        return int(written.cpu().numel() - ids.numel())


class LlamaCpp:
    """Through its C interface, with one batch a step and its own samplers."""

    def __init__(self, file: Path, threads: int, users: int, sampling: ReplySettings) -> None:
        import llama_cpp as llama
        from llama_cpp._logger import set_verbose

        set_verbose(False)
        llama.llama_backend_init()
        self._llama, self._sampling = llama, sampling
        model = llama.llama_model_load_from_file(bytes(file), llama.llama_model_default_params())
        options = llama.llama_context_default_params()
        options.n_ctx, options.n_seq_max = 256 * users, users
        options.n_threads = options.n_threads_batch = threads
        self._context = llama.llama_init_from_model(model, options)
        self._batch = llama.llama_batch_init(options.n_ctx, 0, 1)
        words = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._samplers = [self._sampler(user, words) for user in range(users)]

    def __call__(self, prompts: list[list[int]]) -> int:
        llama, users = self._llama, range(len(prompts))
        llama.llama_memory_clear(llama.llama_get_memory(self._context), False)
        for sampler in self._samplers:
            llama.llama_sampler_reset(sampler)
        unread, start = prompts, 0
        for _ in range(self._sampling.max_new_tokens):
            lasts = self._decode(unread, start)
            start += len(unread[0])
            unread = [
                [llama.llama_sampler_sample(self._samplers[user], self._context, lasts[user])]
                for user in users
            ]
        return len(prompts) * self._sampling.max_new_tokens

    def _decode(self, unread: list[list[int]], start: int) -> list[int]:
        batch, lasts = self._batch, []
        batch.n_tokens = 0
        for user, ids in enumerate(unread):
            for offset, token in enumerate(ids):
                row = batch.n_tokens
                batch.token[row], batch.pos[row] = token, start + offset
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, user
                batch.logits[row] = offset == len(ids) - 1
                batch.n_tokens += 1
            lasts.append(batch.n_tokens - 1)
        if status := self._llama.llama_decode(self._context, batch):
            raise RuntimeError(f"llama_decode gave {status}")
        return lasts

    def _sampler(self, seed: int, words: int) -> object:
        llama, sampling = self._llama, self._sampling
        chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for part in (
            llama.llama_sampler_init_penalties(
                words, sampling.max_new_tokens, sampling.repetition_penalty, 0, 0
            ),
            llama.llama_sampler_init_top_k(sampling.top_k),
            llama.llama_sampler_init_dist(seed),
        ):
            llama.llama_sampler_chain_add(chain, part)
        return chain

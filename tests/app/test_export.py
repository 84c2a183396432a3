import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

import gguf
import numpy as np
import pytest

from config.chat import ReplySettings
from tests.commands import invoke, refused, succeeds
from tests.corpora import QUESTION
from tests.models import random_gpt2, write_bert_vocab


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    result = invoke(
        "export",
        run,
        "--format",
        "gguf",
        "--out",
        out := tmp_path_factory.mktemp("gguf") / "a.gguf",
    )
    assert result.exit_code == 0 and "no triage" in result.stderr
    return out


def test_the_file_holds_our_tokens_and_weights(exported, assistant):
    reader, checkpoint = gguf.GGUFReader(exported), assistant.checkpoint
    assert reader.fields["tokenizer.ggml.tokens"].contents() == checkpoint.vocabulary.tokens
    tensors = {each.name: each.data for each in reader.tensors}
    assert np.array_equal(
        tensors["blk.1.ffn_up.weight"], checkpoint.weights()["h.1.mlp.c_fc.weight"].T
    )


@contextmanager
def llama_server(path):
    """Gives the function that posts to it."""
    if not (program := shutil.which("llama-server")):
        pytest.skip("no llama-server on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def post(route, **body):
        request = Request(f"http://127.0.0.1:{port}/{route}", json.dumps(body).encode())
        with urlopen(request, timeout=60) as response:
            return json.load(response)

    with subprocess.Popen([program, "-m", path, "--port", str(port), "-t", "1"]) as process:
        try:
            while process.poll() is None:
                with suppress(OSError):
                    post("tokenize", content="")
                    break
                time.sleep(0.1)
            yield post
        finally:
            process.kill()


def test_llama_cpp_tokenizes_as_we_do_and_gives_our_greedy_reply(exported, assistant):
    with llama_server(exported) as post:
        for text in [QUESTION, "每次0.25mg，HbA1c 7%  😷[SEP]\n好"]:
            theirs = post("tokenize", content=text, parse_special=False)["tokens"]
            assert theirs == assistant.checkpoint.vocabulary.encode(text)
        messages = [{"role": "user", "content": QUESTION}]
        reply = post("v1/chat/completions", messages=messages, temperature=0, max_tokens=150)
    ours = assistant.reply(
        QUESTION, (), ReplySettings(raw=True, top_k=1, repetition_penalty=1, max_new_tokens=150)
    )
    assert reply["choices"][0]["message"]["content"] == ours.answer


def test_with_a_bert_vocabulary_a_prompt_ends_in_one_separator(tmp_path):
    random_gpt2(model := tmp_path / "model")
    write_bert_vocab(model / "vocab.txt")
    succeeds("export", model, "--out", out := tmp_path / "a.gguf")
    with llama_server(out) as post:
        turns = [{"role": role, "content": "一"} for role in ("user", "assistant", "user")]
        prompt = post("apply-template", messages=turns)["prompt"]
        assert post("tokenize", content=prompt, add_special=True)["tokens"] == [2, *[13, 3] * 3]
        reply = post("v1/chat/completions", messages=turns, max_tokens=1)
    assert reply["usage"]["prompt_tokens"] == 7


def test_another_file_is_not_overwritten(run):
    assert "exists" in refused("export", run, "--out", run / "metrics.jsonl")

import gguf
import numpy as np
import pytest
from jinja2 import Template

from config.chat import ReplySettings
from tests.commands import invoke, refused
from tests.corpora import QUESTION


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


def test_llama_cpp_tokenizes_as_we_do_and_gives_our_greedy_reply(exported, assistant):
    llama = pytest.importorskip("llama_cpp", reason="the llama extra compiles for minutes")
    model, vocabulary = (
        llama.Llama(str(exported), n_ctx=256, verbose=False),
        assistant.checkpoint.vocabulary,
    )
    for text in [QUESTION, "每次0.25mg，HbA1c 7%  😷[SEP]\n好"]:
        assert model.tokenize(text.encode(), add_bos=False) == vocabulary.encode(text)
    # The binding's own chat stops at once if a prompt ends with the end token, as ours do.
    prompt = Template(model.metadata["tokenizer.chat_template"]).render(
        messages=[{"role": "user", "content": QUESTION}], bos_token="[CLS]", eos_token="[SEP]"
    )
    ids = model.tokenize(prompt.encode(), add_bos=False, special=True)
    theirs = model.create_completion(ids, temperature=0, max_tokens=150)
    ours = assistant.reply(
        QUESTION, (), ReplySettings(raw=True, top_k=1, repetition_penalty=1, max_new_tokens=150)
    )
    assert theirs["choices"][0]["text"] == ours.answer


def test_another_file_is_not_overwritten(run):
    assert "exists" in refused("export", run, "--out", run / "metrics.jsonl")

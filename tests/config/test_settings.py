import pytest

from config.chat import ReplySettings, WebSettings
from config.errors import UserError
from config.messages import Messages
from config.settings import build
from config.shape import Shape
from config.training import PRESETS, Recipe
from training.model import GPT2, Regularisation
from training.start import new_shape


@pytest.mark.parametrize("name", ["top_k", "top_p", "temperature", "repetition_penalty", "history"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
def test_a_bad_value_names_its_flag(name, value):
    with pytest.raises(UserError, match="--" + name.replace("_", "-")):
        build(ReplySettings, {name: value})


def test_flags_override_the_file_which_overrides_the_preset(tmp_path):
    (file := tmp_path / "a.toml").write_text("lr = 0.5\nwarmup = 0\n", encoding="utf-8-sig")
    settings = Recipe.of("classic", file, {"lr": 0.25, "max_steps": 3}).settings()
    assert (settings.lr, settings.warmup, settings.clip, settings.epochs) == (0.25, 0, 2.0, None)


def test_a_misspelt_key_is_refused(tmp_path):
    (file := tmp_path / "a.toml").write_text("batchsize = 4")
    with pytest.raises(UserError, match=r"a\.toml: .*batchsize; did you mean batch_size"):
        Recipe.of(None, file, {})


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_ends(preset):
    assert Recipe.of(preset, None, {}).settings().epochs


@pytest.mark.parametrize("preset", ["base", "classic"])
def test_the_large_presets_have_the_96m_shape(preset):
    import torch

    with torch.device("meta"):
        model = GPT2(new_shape(Recipe.of(preset, None, {}).settings(), 13317), Regularisation())
    assert sum(each.numel() for each in model.parameters()) == 96_069_888


def test_another_architecture_is_refused():
    with pytest.raises(UserError, match="no GPT-2"):
        Shape.from_config({"model_type": "bert"}, "here")


def test_messages_take_another_regions_numbers(tmp_path):
    (file := tmp_path / "m.toml").write_text("emergency_number = 999")
    text = Messages.load(file).text("crisis")
    assert "999" in text and "12356" in text and "120" not in text


def test_a_server_reads_variables_but_is_never_raw(monkeypatch):
    monkeypatch.setenv("XIAOYI_TOP_K", "7")
    monkeypatch.setenv("XIAOYI_RAW", "1")
    reply = WebSettings.of({}).reply
    assert (reply.top_k, reply.raw) == (7, False)
    with pytest.raises(UserError, match="raw"):
        WebSettings.of({"raw": True})

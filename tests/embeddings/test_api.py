import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fitdoctor
from fitdoctor import InputError, embed
from fitdoctor.embeddings import UnavailableError, sources

TEXTS = ["good a", "bad " * 40, "", "great b c d"]


@pytest.fixture
def changed(text_encoder, tmp_path):
    """A copy of the text encoder with other settings in one file."""

    def copy(file="config.json", **settings):
        folder = shutil.copytree(text_encoder, tmp_path / "changed")
        old = json.loads((folder / file).read_text()) if file == "config.json" else {}
        (folder / file).write_text(json.dumps(old | settings))
        return folder

    return copy


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_mean_tokens": True}, lambda tokens: tokens.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}, lambda x: np.r_[x[0], x.max(0)]),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[-1]),
        ({"pooling_mode": "weightedmean"}, lambda tokens: np.average(tokens, 0, 1 + np.arange(len(tokens)))),
    ],
)
def test_texts_are_cut_pooled_and_normalised_as_the_model_says(transformers, changed, settings, pool):
    folder = changed("1_Pooling/config.json", **settings)
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder),
    )
    for text, vector in zip(TEXTS, embed(TEXTS, encoder=folder), strict=True):
        tokens = model(**tokenizer(text, truncation=True, max_length=12, return_tensors="pt")).last_hidden_state
        expected = pool(tokens[0].detach().numpy())
        assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


def test_images_in_any_form_get_the_models_own_preprocessing(transformers, image_encoder, photos, tmp_path):
    X, paths = photos[0][:3], [tmp_path / f"{k}.png" for k in range(3)]
    images = [Image.fromarray(pixels) for pixels in X]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    inputs = transformers.AutoImageProcessor.from_pretrained(image_encoder, backend="pil")(images, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(image_encoder)(**inputs).last_hidden_state[:, 0].detach().numpy()
    for form in (X, X / 255, X.transpose(0, 3, 1, 2), list(X), images, paths, pd.Series(map(str, paths))):
        assert embed(form, encoder=image_encoder) == pytest.approx(expected, abs=1e-5)


def test_missing_and_unreadable_items(text_encoder, image_encoder, photos, tmp_path, encoded):
    vectors = embed(["", None, np.nan, "good \ud800"], encoder=text_encoder)
    assert (vectors[:3] == vectors[0]).all()
    assert embed([], encoder=text_encoder).shape == (0, 16)
    good, cut = tmp_path / "good.png", tmp_path / "cut.png"
    Image.fromarray(photos[0][0]).save(good)
    cut.write_bytes(good.read_bytes()[:60])
    for _ in range(2):
        encoded.clear()
        with pytest.warns(UserWarning, match="2 unreadable images.*cut.png.*gone.png"):
            vectors = embed([good, None, cut, tmp_path / "gone.png", good], encoder=image_encoder)
        assert vectors.any(axis=1).tolist() == [True, False, False, False, True]
    assert not encoded
    with pytest.raises(InputError, match=r"Cannot read 1 image of 1.*cut\.png"):
        embed([cut], encoder=image_encoder)


def test_the_cache_is_keyed_by_content_and_revision(text_encoder, image_encoder, changed, photos, tmp_path, encoded):
    first = embed(["good", "bad", "good"], encoder=text_encoder)
    assert (embed(["fine", "bad"], encoder=text_encoder)[1] == first[1]).all()
    assert encoded == ["good", "bad", "fine"]
    embed(["good"], encoder=changed("sentence_bert_config.json", max_seq_length=5))
    embed(["bad"], encoder=text_encoder, cache=False)
    assert encoded[3:] == ["good", "bad"]

    Image.fromarray(photos[0][0]).save(path := tmp_path / "a.bmp")
    before = embed([path, shutil.copy(path, tmp_path / "b.bmp")], encoder=image_encoder)
    assert len(encoded) == 6
    Image.fromarray(photos[0][1]).save(path)
    assert (embed([path], encoder=image_encoder) != before[0]).any()


def test_writers_share_a_cache_and_a_cached_run_imports_no_torch(text_encoder, reviews):
    texts = reviews[0].tolist()
    expected = embed(texts, encoder=text_encoder, cache=False)
    with ThreadPoolExecutor(3) as pool:  # each has a connection of its own, as a process would
        list(pool.map(lambda k: embed(texts[k::2], encoder=text_encoder), [0, 1, 2]))
    script = f"import sys, fitdoctor; x = fitdoctor.embed({texts}, encoder={str(text_encoder)!r}); "
    script += "print([float(x[7, 3]), 'torch' in sys.modules or 'transformers' in sys.modules])"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.endswith("False]\n")
    assert float(output[1:].partition(",")[0]) == pytest.approx(expected[7, 3], abs=1e-5)


def test_a_damaged_cache_costs_only_time(text_encoder, tmp_path):
    expected = embed(TEXTS, encoder=text_encoder, cache=tmp_path / "kept")
    next((tmp_path / "kept").iterdir()).write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="cannot be used"):
        assert embed(TEXTS, encoder=text_encoder, cache=tmp_path / "kept") == pytest.approx(expected)


def test_code_that_an_encoders_files_name_is_not_run(text_encoder, changed, tmp_path):
    names_code = {"auto_map": {"AutoModel": "own.Model", "AutoConfig": "own.Config"}}
    folder = changed(**names_code, transformers_weights="adapter_model.bin")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "adapter_model.bin").write_bytes(b"no weights")
    assert embed(TEXTS, encoder=folder) == pytest.approx(embed(TEXTS, encoder=text_encoder))
    (folder / "config.json").write_text(json.dumps({"model_type": "own", **names_code}))
    with pytest.raises(InputError, match="'own' is not part of transformers"):
        embed(TEXTS, encoder=folder)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        embed(TEXTS, encoder=folder)
    assert not (tmp_path / "ran").exists()


def test_refusals_name_the_cause(text_encoder, image_encoder, changed, photos, tmp_path):
    for items, encoder, cause in [
        ("one text", text_encoder, "Give a list"),
        ([1, 2], text_encoder, "neither texts nor images"),
        (np.zeros((3, 20)), image_encoder, "neither texts nor images"),
        (TEXTS, image_encoder, "no tokenizer"),
        (photos[0], text_encoder, "no preprocessor_config"),
        (TEXTS, changed(num_hidden_layers=2), "lacks the weights"),
        (TEXTS, tmp_path, "no config.json"),
        (TEXTS, "./absent", "no folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            embed(items, encoder=encoder)


def test_without_the_extra_one_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .fitdoctor\[encoders\]"):
        embed(TEXTS)


def test_offline_only_a_downloaded_revision_works(text_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    shutil.copytree(text_encoder, tmp_path / "models--someone--tiny" / "snapshots" / ("a" * 40))
    assert embed(TEXTS, encoder=f"someone/tiny@{'a' * 40}") == pytest.approx(embed(TEXTS, encoder=text_encoder))
    with pytest.raises(InputError, match=r"Cannot download the encoder someone/tiny@b.*encoder=FOLDER"):
        embed(TEXTS, encoder=f"someone/tiny@{'b' * 40}")


def test_the_default_text_encoder_knows_what_texts_mean(transformers, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    try:
        vectors = fitdoctor.embed(["My card is lost", "I cannot find my card", "It rains"])
    except UnavailableError as error:
        pytest.skip(str(error))
    assert (vectors.shape, (vectors[1:] @ vectors[0]).argmax()) == ((3, 384), 0)
    assert "Downloading sentence-transformers/all-MiniLM-L6-v2 (9" in capsys.readouterr().err
    shutil.rmtree(tmp_path)

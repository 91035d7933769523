import json

import numpy as np
import pandas as pd
import pytest

WORDS = ["good", "fine", "great", "bad", "poor", "awful", *"abcdefghijklmnop"]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture(scope="session")
def transformers():
    pytest.importorskip("torch").manual_seed(0)
    return pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FITDOCTOR_CACHE", str(tmp_path / "vectors"))


@pytest.fixture(scope="session")
def text_encoder(transformers, tmp_path_factory):
    """Random weights, in the layout of sentence-transformers: the mean of 12 tokens at most, normalised."""
    folder = tmp_path_factory.mktemp("text_encoder")
    vocabulary = {word: k for k, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    transformers.BertTokenizer(vocabulary).save_pretrained(folder)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **TINY)).save_pretrained(folder)
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    modules = [{"type": f"sentence_transformers.models.{name}", "path": path} for name, path in paths.items()]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_mean_tokens": true}')
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 12}')
    return folder


@pytest.fixture(scope="session")
def image_encoder(transformers, tmp_path_factory):
    """Random weights, saved as a classifier, so that it has a head to drop and no pooler."""
    folder = tmp_path_factory.mktemp("image_encoder")
    config = transformers.ViTConfig(image_size=16, patch_size=8, **TINY)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 16}')
    return folder


@pytest.fixture(scope="session")
def reviews():
    rng = np.random.default_rng(0)
    y = rng.choice(["liked", "disliked"], 120)
    moods = [rng.choice(WORDS[:3] if label == "liked" else WORDS[3:6], 4) for label in y]
    return pd.Series([" ".join([*mood, *rng.choice(WORDS[6:], 2)]) for mood in moods], name="review"), y


@pytest.fixture(scope="session")
def photos():
    rng = np.random.default_rng(0)
    y = rng.choice(["red", "blue"], 100)
    X = rng.integers(0, 160, (100, 10, 12, 3), dtype=np.uint8)
    X[y == "red", ..., 0] += 30
    return X, y


@pytest.fixture
def encoded(transformers, monkeypatch):
    """Every item that goes through an encoder in this process."""
    from fitdoctor.embeddings import networks

    seen, encode = [], networks.encode
    monkeypatch.setattr(networks, "encode", lambda kind, files, items: seen.extend(items) or encode(kind, files, items))
    return seen

import json
import pickle
import sys
import zipfile
from collections import defaultdict

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fitdoctor
from fitdoctor._io.files import write_whole
from fitdoctor.models.blend import blend_of
from fitdoctor.models.saving import HEADER, Inputs, save_model
from fitdoctor.models.trust import BOOSTED_TREE, name_of, objects_in
from fitdoctor.steps import AddTerms, KeepBest

X = np.random.default_rng(0).normal(size=(60, 2))
FEW_TREES = {"forest": {"n_estimators": 3}, "boosting": {"max_iter": 3}, "network": {"epochs": 2}}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.skops"


def small(name, task="regression"):
    return fitdoctor.preset(name, task, **FEW_TREES.get(name, {}))


def with_header(file, **changes):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[HEADER] = json.dumps(json.loads(members[HEADER]) | changes)
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_every_preset_comes_back_the_same_and_needs_no_trust(raw_rows, file, task):
    rows, y = raw_rows(120)
    y = y if task == "regression" else np.where(y > y.median(), "high", "low").astype(object)
    models = [small(name, task) for name in ("linear", "network", "forest", "boosting", "knn")]
    models[0].steps.insert(1, ("terms", AddTerms(task, 2, 4, 3)))
    models[-1].steps.insert(1, ("fewer", KeepBest(task, 0.1)))
    blend = blend_of([model.fit(rows, y) for model in models], [0.2] * 5, 1.0)
    assert save_model(file, blend, Inputs()) == []
    new = raw_rows(30, seed=1)[0]
    assert (fitdoctor.load_model(file).predict(new) == blend.predict(new)).all()


def test_a_function_is_untrusted_even_if_it_is_ours(file):
    model = make_pipeline(FunctionTransformer(inverse_func=write_whole), Ridge()).fit(X, X[:, 0])
    (name,) = save_model(file, model, Inputs())
    with pytest.raises(fitdoctor.InputError, match=r"untrusted types.*fitdoctor\._io\.files\.write_whole"):
        fitdoctor.load_model(file)
    assert (fitdoctor.load_model(file, trust=[name]).predict(X) == model.predict(X)).all()


def test_a_model_that_could_not_be_loaded_is_not_saved(file):
    file.write_text("earlier")
    with pytest.raises(fitdoctor.InputError, match="cannot save"):
        save_model(file, make_pipeline(FunctionTransformer(lambda x: x), Ridge()).fit(X, X[:, 0]), Inputs())
    assert file.read_text() == "earlier"


def test_versions_are_named(file):
    save_model(file, Ridge().fit(X, X[:, 0]), Inputs())
    with_header(file, scikit_learn="0.24.2")
    with pytest.warns(UserWarning, match=r"scikit-learn 0\.24\.2"):
        fitdoctor.load_model(file)
    with_header(file, format_version=7, columns=None)
    with pytest.raises(fitdoctor.InputError, match="format version 7"):
        fitdoctor.load_model(file)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:80] + bytes(20) + content[100:], "damaged"),
        (lambda content: pickle.dumps(Ridge()), "is a pickle"),
    ],
)
def test_a_bad_file_gets_one_message(file, damage, cause):
    save_model(file, Ridge().fit(X, X[:, 0]), Inputs())
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(fitdoctor.InputError, match=cause):
        fitdoctor.load_model(file)


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_a_tree_that_points_outside_itself_is_refused(file, name):
    model = small(name).fit(X, X[:, 0])
    if name == "forest":
        model[-1].estimators_[0].tree_.children_right[0] = 10**6
    else:
        next(held for held, _ in objects_in(model) if name_of(type(held)) == BOOSTED_TREE).nodes["feature_idx"] = 2
    save_model(file, model, Inputs())
    with pytest.raises(fitdoctor.InputError, match="points outside"):
        fitdoctor.load_model(file)


@pytest.mark.parametrize(
    "table", [{False: 1, True: 2}, {None: 1, "a": 2}, {(1, 2): 3}, {1: "a", "1": "b"}, defaultdict(int, {1: 2})]
)
def test_a_dictionary_keeps_its_keys(file, table):
    model = Ridge().fit(X, X[:, 0])
    model.table_, before = table, dict(table)
    loaded = fitdoctor.load_model(file, trust=save_model(file, model, Inputs()))
    assert repr(loaded.table_) == repr(table)
    assert table == before


def test_a_class_that_is_not_here_is_no_damage(file, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["__main__"], "Own", own := type("Own", (Ridge,), {"__module__": "__main__"}), False)
        trust = save_model(file, own().fit(X, X[:, 0]), Inputs())
    with pytest.raises(fitdoctor.InputError, match=r"needs code that is missing here.*Own"):
        fitdoctor.load_model(file, trust=trust)

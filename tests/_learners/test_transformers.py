from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, decomposition, feature_selection, kernel_approximation, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union

from fitdoctor._core.measurements import Inputs
from fitdoctor._learners import Problem, model_spec
from fitdoctor._learners.sklearn.inspection import inputs_of

pytestmark = pytest.mark.filterwarnings("ignore")
RNG = np.random.default_rng(0)
TEXTS = pd.Series([" ".join(f"w{k}" for k in RNG.zipf(1.2, 12) % 2000) for _ in range(300)], name="text")
NUMBERS, Y = RNG.random((300, 12)), RNG.normal(size=300)
PROBLEM = Problem(task="regression", rows=300, columns=1, inputs=Inputs(500, sparse=True), text_columns=1)


def assert_varied_both_ways(step, X, name, text_columns=0):
    learner = model_spec(make_pipeline(step, Ridge())).learner("regression", 0)

    def encoded(each):
        return each.estimator[:-1].fit_transform(X, Y)

    own = inputs_of(encoded(learner))
    problem = replace(PROBLEM, columns=np.size(X) // len(X), inputs=own, text_columns=text_columns)
    signs = {
        (direction.kind.cures, np.sign(encoded(direction.candidates[0]).shape[1] - own.width))
        for direction in learner.candidates(problem)
        if f"__{name}=" in direction.candidates[0].code
    }
    assert signs == {("bias", 1), ("variance", -1)}


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (TfidfVectorizer(max_features=100), "max_features"),
        (CountVectorizer(min_df=2), "min_df"),
        (CountVectorizer(min_df=0.01), "min_df"),
        (TfidfVectorizer(ngram_range=(1, 2)), "ngram_range"),
        (HashingVectorizer(n_features=256), "n_features"),
        (make_union(HashingVectorizer(n_features=256), CountVectorizer()), "n_features"),
        (make_pipeline(TfidfVectorizer(), decomposition.TruncatedSVD(8)), "n_components"),
    ],
)
def test_steps_for_text_are_varied_both_ways(step, name):
    assert_varied_both_ways(step, TEXTS, name, text_columns=1)


def test_a_vectorizer_for_one_column_is_varied_both_ways():
    step = make_column_transformer((TfidfVectorizer(max_features=100), "text"), remainder="passthrough")
    assert_varied_both_ways(step, TEXTS.to_frame().assign(x=Y), "max_features", text_columns=1)


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (decomposition.PCA(0.7), "n_components"),
        (decomposition.NMF(4), "n_components"),
        (cluster.FeatureAgglomeration(4), "n_clusters"),
        (feature_selection.SelectPercentile(feature_selection.f_regression, percentile=50), "percentile"),
        (feature_selection.SelectFromModel(Ridge(), threshold=-np.inf, max_features=4), "max_features"),
        (kernel_approximation.Nystroem(n_components=20), "n_components"),
        (preprocessing.KBinsDiscretizer(4), "n_bins"),
        (preprocessing.OneHotEncoder(max_categories=6), "max_categories"),
    ],
)
def test_steps_for_tables_are_varied_both_ways(step, name):
    assert_varied_both_ways(step, NUMBERS, name)


def test_a_vocabulary_is_offered_only_for_text_and_only_where_it_would_be_smaller():
    def sizes(problem):
        directions = model_spec("linear").learner("regression", 0).candidates(problem)
        return [c.params[d.hyperparameter] for d in directions if "vocabulary" in d.kind.title for c in d.candidates]

    table = replace(PROBLEM, text_columns=0)
    assert sizes(table) == []
    assert sizes(PROBLEM) == [300, 100, 30]


def test_a_fixed_vocabulary_is_left_alone():
    learner = model_spec(make_pipeline(CountVectorizer(vocabulary=["w1", "w2"]), Ridge())).learner("regression", 0)
    directions = learner.candidates(PROBLEM)
    assert not [each for each in directions if "countvectorizer__" in each.candidates[0].code]

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fitdoctor._core.predictions import Predictions
from fitdoctor.models.blend import blend_of

X, y = load_iris(return_X_y=True)


def test_a_blend_is_a_soft_vote_and_can_be_refitted():
    models = [GaussianNB(), DecisionTreeClassifier(max_depth=2, random_state=0)]
    expected = VotingClassifier(list(zip("ab", models, strict=True)), voting="soft", weights=[3, 1]).fit(X, y)
    blend = blend_of([model.fit(X, y) for model in models], [0.75, 0.25], 1.0)
    assert blend.predict_proba(X) == pytest.approx(expected.predict_proba(X))
    assert clone(blend).fit(X, y).predict_proba(X) == pytest.approx(expected.predict_proba(X))


def test_a_class_that_training_never_saw_gets_no_probability():
    proba = Predictions.of_model(GaussianNB().fit(X[y != 1], y[y != 1]), X).outputs(np.arange(3))
    assert not proba[:, 1].any()
    assert (proba[y == 2, 2] > 0.99).all()

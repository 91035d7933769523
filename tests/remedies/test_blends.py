import numpy as np
from sklearn.tree import ExtraTreeRegressor

from fitdoctor.core.measurements import Inputs
from fitdoctor.data.table import Roles
from fitdoctor.doctor.setup import set_up
from fitdoctor.remedies.blends import Blender
from fitdoctor.remedies.contest import Contest
from fitdoctor.remedies.directions import Problem


def test_choosing_among_useless_models_earns_no_credit():
    """Every candidate is equally bad, so the best one's lead is all luck."""
    leads = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(50, 5)), rng.normal(size=50)
        setup = set_up(X, y, ExtraTreeRegressor(random_state=0), None, None, Roles(), None, n_jobs=1, seed=0)
        setup.study.keep_answers()
        contest = Contest(setup.study, Problem("regression", 32, 5, Inputs(5), 0, 1.0, False, 0), [50])
        errors = [c.error for c in contest.measure([setup.recipe.with_settings({"random_state": k}) for k in range(6)])]
        blended, single = Blender(contest, np.inf).cross_fitted()
        leads.append([1 - error / np.mean(errors) for error in (min(errors), single.dev.value, blended.dev.value)])
    lucky, honest, averaging = np.mean(leads, axis=0)
    assert honest < 0.75 * lucky
    assert averaging > honest

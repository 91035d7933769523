import numpy as np
from sklearn.tree import ExtraTreeRegressor

from fitdoctor._core.measurements import Inputs
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor.tuning.blends import best_blend
from fitdoctor.tuning.leaderboard import Leaderboard


def test_choosing_among_useless_models_earns_no_credit():
    """Every candidate is equally bad, so the best one's lead is all luck."""
    leads = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(50, 5)), rng.normal(size=50)
        experiment = set_up(UserData(X, y, Roles()), ExtraTreeRegressor(random_state=0), Options(n_jobs=1))
        experiment.evaluator.keep_all_outputs()
        board = Leaderboard(experiment.evaluator, experiment.problem(Inputs(5), unconverged=False), [50])
        trees = [experiment.learner.with_params({"random_state": k}) for k in range(6)]
        errors = [entry.error for entry in board.evaluate(trees)]
        blended, single = best_blend(board, np.inf)[1].cross_fitted()
        leads.append([1 - error / np.mean(errors) for error in (min(errors), single.dev.value, blended.dev.value)])
    lucky, honest, averaging = np.mean(leads, axis=0)
    assert honest < 0.75 * lucky
    assert averaging > honest

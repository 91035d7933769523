import numpy as np
import pytest

from fitdoctor._data.target import task_of


@pytest.mark.parametrize(
    ("values", "task", "in_doubt"),
    [
        (np.array(["a", "b", "c"], dtype=object), "classification", False),
        ([True, False], "classification", False),
        ([-1.0, 1.0], "classification", False),
        (range(5), "classification", True),
        (range(25), "regression", True),
        (range(100), "regression", False),
        ([0.5, 1.5], "regression", False),
    ],
)
def test_the_target_sets_the_task_and_doubt_is_said(values, task, in_doubt):
    found, note = task_of(np.resize(np.asarray(values), 300))
    assert (found, note is not None) == (task, in_doubt)

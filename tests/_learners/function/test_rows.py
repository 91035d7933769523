"""A function gets some of the user's rows, in the user's own container."""

import numpy as np
import pandas as pd
import pytest

import fitdoctor


def seen_by_function(X, y, read, **arguments):
    """The calls' X and y. `read` gives each row's number, from which the prediction is exact."""
    calls = []

    def train(X, y):
        calls.append((X, y))
        assert np.array_equal(np.ravel(y), 2.5 * np.asarray(read(X)))
        return lambda X: 2.5 * np.asarray(read(X))

    assert fitdoctor.diagnose(X, y, train, max_fits=3, **arguments).dev.value == 0
    return calls


NUMBERS = np.arange(200)
CONTAINERS = {
    "texts": ([f"row number {k}" for k in NUMBERS], lambda X: [int(text.split()[-1]) for text in X]),
    "ragged": ([np.full(1 + k % 3, k) for k in NUMBERS], lambda X: [row[0] for row in X]),
    "lists": ([[k, 0] for k in NUMBERS.tolist()], lambda X: [row[0] for row in X]),
    "rank 3": (NUMBERS[:, None, None] * np.ones((1, 3, 2)), lambda X: X[:, 0, 0]),
    "frame": (pd.DataFrame({"k": NUMBERS}, index=NUMBERS[::-1]), lambda X: X.k),
    "dict": ({"ids": NUMBERS, "mask": [True] * 200}, lambda X: X["ids"]),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_rows_keep_their_container(kind):
    X, read = CONTAINERS[kind]
    assert {type(rows) for rows, _ in seen_by_function(X, 2.5 * NUMBERS, read)} == {type(X)}


@pytest.mark.parametrize("y", [list(2.5 * NUMBERS), pd.Series(2.5 * NUMBERS), (2.5 * NUMBERS[:, None]).astype("f4")])
def test_the_target_keeps_its_container_type_and_shape(y):
    (_, given), *_ = seen_by_function(NUMBERS, y, lambda X: X)
    assert (type(given), np.asarray(given).dtype, np.ndim(given)) == (type(y), np.asarray(y).dtype, np.ndim(y))


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    X, y = torch.arange(200).to(torch.bfloat16)[:, None, None], 2.5 * torch.arange(200.0)
    (rows, target), *_ = seen_by_function(X, y, lambda X: X[:, 0, 0].float())
    assert (rows.dtype, rows.shape[1:], target.dtype) == (torch.bfloat16, (1, 1), torch.float32)


def test_a_dataset_is_cut_without_being_read():
    torch = pytest.importorskip("torch")

    class Lazy(torch.utils.data.Dataset):
        def __len__(self):
            return 200

        def __getitem__(self, row):
            raise AssertionError("only the function may load a row")

    (rows, _), *_ = seen_by_function(Lazy(), 2.5 * NUMBERS, lambda X: X.indices)
    assert isinstance(rows, torch.utils.data.Subset)
    with pytest.raises(fitdoctor.InputError, match=r"loader of batches\. Pass its \.dataset"):
        seen_by_function(torch.utils.data.DataLoader(Lazy()), NUMBERS, None)


def test_rows_that_have_no_positions_are_refused():
    with pytest.raises(fitdoctor.InputError, match="generator, whose rows cannot be taken by position"):
        seen_by_function((k for k in NUMBERS), NUMBERS, None)


def test_rows_without_a_target_are_left_out_of_both():
    X, read = CONTAINERS["texts"]
    calls = seen_by_function(X, np.where(NUMBERS % 7, 2.5 * NUMBERS, np.nan), read)
    assert all(number % 7 for number in read(calls[0][0]))


def test_groups_and_time_decide_the_split():
    X, read = CONTAINERS["ragged"]
    by_time, by_group = (
        seen_by_function(X, 2.5 * NUMBERS, read, **{role: NUMBERS // 10}) for role in ("time", "groups")
    )
    assert [number // 10 for number in read(by_time[0][0])] == [number // 10 for number in range(120)]
    assert set(np.bincount(np.array(read(by_group[0][0])) // 10)) == {0, 10}


def test_weights_reach_a_function_that_takes_them_and_their_column_does_not(line):
    X, seen = pd.DataFrame(line[0]).add_prefix("x").assign(w=np.arange(1.0, 601)), []

    def train(X, y, sample_weight=None):
        seen.append((list(X.columns), np.array_equal(sample_weight, X.index + 1)))
        return lambda X: X.x0

    fitdoctor.diagnose(X, line[1], train, sample_weight="w", max_fits=1)
    assert seen == [(["x0", "x1", "x2", "x3"], True)] * 2


def test_a_mismatch_is_found_and_cured_with_rows_in_a_list():
    rng = np.random.default_rng(0)
    near, far = rng.uniform(0, 1, 500), rng.uniform(2, 3, 200)

    def train(X, y, *, seed=0):
        fitted = np.polyfit([row["x"] for row in X], y, 1)
        return lambda X: np.polyval(fitted, [row["x"] for row in X])

    def rows(x):
        return [{"x": each} for each in x], x**2 + rng.normal(0, 0.1, len(x))

    found = fitdoctor.diagnose(*rows(near), train, dev=rows(far))
    assert (found.verdict, found.remedies[0].kind, found.remedies[0].status) == (
        "data_mismatch",
        "dev_like_rows",
        "helps",
    )

"""A sample of the user's rows as tensors, whatever held them."""

from collections.abc import Callable, Container, Iterable, Mapping, Sized
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset, default_collate

from fitdoctor._core.exceptions import InputError, cause_of

LOADED_ROWS = 128  # a dataset may decode a file for each row
SAMPLED_VALUES = 10_000_000  # of an array: reading this many takes a fraction of a second
TARGET_KEYS = ("labels", "label", "targets", "target", "y")


@dataclass(frozen=True)
class Batch:
    inputs: dict[str | int, object]  # the arguments of `forward`, by name or by position
    target: Tensor

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        """A copy, which the module may change in place. An argument without rows, such as a mask, stays whole."""
        taken = {key: value[rows].clone() for key, value in self.columns.items()}
        return replace(self, inputs=self.inputs | taken, target=self.target[rows].clone())

    @property
    def columns(self) -> dict[str | int, Tensor]:
        return {key: each for key, each in self.inputs.items() if isinstance(each, Tensor) and _has(each, len(self))}

    def with_inputs(self, change: Callable[[Tensor], Tensor]) -> Self:
        changed = {key: change(value) for key, value in self.inputs.items() if isinstance(value, Tensor)}
        return replace(self, inputs=self.inputs | changed)


def sample_rows(X: Any, y: Any, arguments: Container[str], rng: np.random.Generator) -> Batch:
    """Rows in random order, since the first of a file are often all of one class."""
    pairs = y is None and isinstance(X, list) and all(isinstance(item, tuple | Mapping) for item in X[:1])
    if pairs or isinstance(X, DataLoader | Dataset) or (hasattr(X, "features") and hasattr(X, "with_format")):
        X, y = _load(X, y, rng)
    if y is None:
        X, y = _split_target(X, arguments)
    if not isinstance(y, Sized) or isinstance(y, Mapping | str) or getattr(y, "ndim", 1) == 0:
        raise InputError(f"y must be an array or a tensor with a target for each row, but it is a {type(y).__name__}.")
    if (count := len(y)) < 2:
        raise InputError(f"check_network needs at least 2 rows, but y has {count}.")
    several = isinstance(X, tuple) or (isinstance(X, list) and len(X) != count and all(_has(x, count) for x in X))
    inputs: dict[str | int, Any] = dict(X) if isinstance(X, Mapping) else dict(enumerate(X if several else [X]))
    if not (columns := {key: value for key, value in inputs.items() if _has(value, count)}):
        shapes = ", ".join(str(_shape(value) or type(value).__name__) for value in inputs.values())
        raise InputError(f"y has {count:,} rows, but X is {shapes}. Give both the same rows, along the first axis.")
    width = sum(_tensor(value, np.arange(1), "X").numel() for value in columns.values())
    size = min(count, max(LOADED_ROWS, SAMPLED_VALUES // (width + _target(y, np.arange(1)).numel())))
    rows = rng.choice(count, size, replace=False)
    whole = {
        key: torch.as_tensor(value)
        for key, value in inputs.items()
        if isinstance(value, np.ndarray) and key not in columns
    }
    taken = {key: _tensor(value, rows, "X") for key, value in columns.items()}
    return Batch(inputs | whole | taken, _target(y, rows))


def _load(source: Any, y: Any, rng: np.random.Generator) -> tuple[Any, Any]:
    """One batch. A loader is not iterated, which would start its workers and advance its generator."""
    loader = source if isinstance(source, DataLoader) else None
    dataset: Any = source if loader is None else loader.dataset
    if isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized):
        items, rows = list(islice(dataset, LOADED_ROWS)), None
    else:
        if y is not None and len(y) != len(dataset):
            raise InputError(f"X has {len(dataset):,} rows, but y has {len(y):,}. Give both the same rows.")
        rows = rng.choice(len(dataset), min(len(dataset), LOADED_ROWS), replace=False)
        items = [dataset[int(row)] for row in rows]  # type: ignore[index]
    if not items:
        raise InputError("X has no rows.")
    try:
        if loader is None:
            batch = default_collate([_with_arrays(item) for item in items])
        else:
            batch = loader.collate_fn(items[0] if loader.batch_sampler is None else items)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"The rows of X do not stack into a batch: {cause_of(error)}. Pass a DataLoader with your collate_fn."
        ) from error
    batch = tuple(batch) if isinstance(batch, list) else batch
    if y is None:
        return batch, None
    y = _target(y, np.arange(len(items)) if rows is None else rows)
    if isinstance(batch, tuple) and len(batch) > 1 and np.array_equal(batch[-1], y):  # the targets were given twice
        return batch, None
    return batch, y


def _with_arrays(item: object) -> object:
    """Hugging Face datasets hold lists, which `default_collate` would transpose."""
    if isinstance(item, Mapping):
        return {key: np.array(value) if isinstance(value, list) else value for key, value in item.items()}
    return item


def _split_target(X: Any, arguments: Container[str]) -> tuple[Any, Any]:
    """The targets also stay among the inputs if `forward` has an argument for them."""
    if isinstance(X, Mapping) and (key := next((key for key in TARGET_KEYS if key in X), None)):
        return {name: value for name, value in X.items() if name != key or name in arguments}, X[key]
    if (
        isinstance(X, tuple | list)
        and len(X) > 1
        and all(hasattr(each, "shape") or isinstance(each, Mapping) for each in X)
    ):
        return X[0] if len(X) == 2 else tuple(X[:-1]), X[-1]
    raise InputError("y is None, and X holds no targets. Pass y, or a dataset of (input, target) pairs.")


def _shape(value: object) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, list | tuple) else tuple(getattr(value, "shape", ()))


def _has(value: object, count: int) -> bool:
    return _shape(value)[:1] == (count,)


def _target(y: Any, rows: Iterable[int]) -> Tensor:
    if isinstance(y.iloc[0] if hasattr(y, "iloc") else y[0], str):
        y = np.unique(np.asarray(y, dtype=str), return_inverse=True)[1]
    return _tensor(y, np.asarray(rows), "y")


def _tensor(value: Any, rows: np.ndarray, name: str) -> Tensor:
    try:
        if isinstance(value, Tensor):
            return value.detach().index_select(0, torch.as_tensor(rows, device=value.device)).to_dense().cpu()
        if sparse.issparse(value):
            return torch.tensor(value.tocsr()[rows].toarray())
        if isinstance(value, list | tuple):
            return torch.stack([torch.as_tensor(value[row]) for row in rows]).detach().cpu()
        array = np.asarray(value.iloc[rows] if hasattr(value, "iloc") else value[rows])
        return torch.tensor(np.ascontiguousarray(array, float if array.dtype == object else None))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} must hold numbers, in rows of one shape: {cause_of(error)}. Encode or tokenize it, and pad it."
        ) from error

"""What skops cannot hold is saved in a plainer form, and put back on loading."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from fitdoctor._core.types import Estimator
from fitdoctor.models.encodings import Category
from fitdoctor.models.trust import objects_in

ITEMS = "fitdoctor.items"  # the only key of a dictionary that is saved as a list of its items


def with_stand_ins(model: Estimator) -> Estimator:
    """The model, or a copy of it with lists for its pandas indexes and for the dictionaries that would be garbled."""
    lists = {id(index): index.tolist() for index in _indexes(model)}
    if not lists and not any(_garbled_dictionaries(model)):
        return model
    model = copy.deepcopy(model, lists)
    for dictionary in _garbled_dictionaries(model):
        items = list(dictionary.items())
        dictionary.clear()
        dictionary[ITEMS] = items
    return model


def restore_originals(model: Estimator) -> None:
    for part, _ in list(objects_in(model)):
        if isinstance(part, Category):
            part.levels = pd.Index(part.levels, dtype=object)
        elif isinstance(part, dict) and ITEMS in part:
            part.update(part.pop(ITEMS))


def _indexes(model: Estimator) -> Iterator[pd.Index]:
    """Those that are put back, and those that only select columns, as a list does too."""
    for part, _ in objects_in(model):
        if isinstance(part, Category):
            yield part.levels
        elif isinstance(part, ColumnTransformer):
            yield from (columns for *_, columns in part.transformers if isinstance(columns, pd.Index))


def _garbled_dictionaries(model: Estimator) -> list[dict[Any, Any]]:
    """skops writes each key as text and calls its type on that, which makes False into True."""
    return [part for part, _ in objects_in(model) if isinstance(part, dict) and not _keys_survive(part)]


def _keys_survive(dictionary: dict[Any, Any]) -> bool:
    if all(isinstance(key, str) for key in dictionary):
        return True
    # A defaultdict is rebuilt from keywords, and so takes only text.
    numbers = all(type(key) in (int, float) or isinstance(key, np.integer) for key in dictionary)
    return numbers and not isinstance(dictionary, defaultdict)

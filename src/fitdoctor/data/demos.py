"""Real data that ships with the package, with a first model for each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import as_file, files
from typing import Any

import pandas as pd

from fitdoctor.core.errors import InputError, suggestion
from fitdoctor.core.results import Task
from fitdoctor.data.reading import read_table


@dataclass(frozen=True)
class Demo:
    story: str
    credit: str
    read: Callable[[], pd.DataFrame]
    target: str
    task: Task
    model: str
    settings: dict[str, Any] = field(default_factory=dict)


def _concrete() -> pd.DataFrame:
    with as_file(files(__package__) / "concrete.csv") as path:
        return read_table(path)


def _digits() -> pd.DataFrame:
    from sklearn.datasets import load_digits

    return load_digits(as_frame=True).frame.rename(columns={"target": "digit"})


DEMOS = {
    "concrete": Demo(
        story="Can a straight line predict the strength of concrete from its mix and age?",
        credit="I-Cheng Yeh (1998), UCI Machine Learning Repository, CC BY 4.0",
        read=_concrete,
        target="compressive_strength",
        task="regression",
        model="linear",
    ),
    "digits": Demo(
        story="Why does a small network misread handwritten digits?",
        credit="E. Alpaydin and C. Kaynak (1998), UCI Machine Learning Repository, CC BY 4.0",
        read=_digits,
        target="digit",
        task="classification",
        model="network",
        settings={"hidden": (4,)},
    ),
}


def demo_named(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. {suggestion(name, DEMOS)}")
    return DEMOS[name]

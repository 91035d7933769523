"""What it takes to repeat a run."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

LIBRARIES = ("fitdoctor", "scikit-learn", "numpy", "pandas")
WITHOUT_EFFECT = ("X", "y", "n_jobs", "cache")  # as keywords


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def as_python(function: str, arguments: Mapping[str, object], first: Sequence[str] = ("X", "y")) -> str:
    """The call, with a variable of the argument's own name wherever its value is no plain text or number."""
    given = {name: value for name, value in arguments.items() if value is not None and name not in WITHOUT_EFFECT}
    keywords = [f"{name}={repr(v) if _is_plain(v) else name}" for name, v in given.items()]
    return f"fitdoctor.{function}({', '.join([*first, *keywords])})"


def _is_plain(value: object) -> bool:
    return all(type(each) in (str, int, float, bool) for each in (value if type(value) is tuple else [value]))

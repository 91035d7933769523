"""What each release offered to programs. Later ones may add to it, and may take nothing away.

A record maps each thing, by the public way to it, to the facts that must stay true of it.
Run this file at a release to write that release's record.
"""

import importlib
import inspect
import json
import tempfile
import typing
from collections import defaultdict
from enum import Enum
from importlib.metadata import entry_points, version
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import fitdoctor

APP = entry_points(group="console_scripts")["fitdoctor"].load().__globals__["app"]
FIXTURES = Path(__file__).parent / "fixtures"
RECORDS = {file.parent.name: json.loads(file.read_bytes()) for file in sorted(FIXTURES.glob("*/interface.json"))}
MODULES = ("fitdoctor", "fitdoctor.optim", "fitdoctor.steps")
# The rest of what scikit-learn's base classes give varies with its version.
INHERITED = ("get_params", "set_params", "score", "fit_transform", "set_output")

VERDICTS = "high_bias,high_variance,high_bias_and_variance,good_fit,data_mismatch,no_signal,inconclusive"
COURSES = "diverged,unstable,overfitting,still_falling,flat,healthy"
CODES = (
    "target_leak,group_leak,time_leak,duplicate_rows,diverged,exploding_gradients,vanishing_gradients,dead_units,"
    "not_converged,unscaled_features,dev_test_mismatch,shifted_column,sentinel_value,imbalance,rare_class,"
    "small_dev_set,id_column,constant_column,missing_target,failed_fit"
)


def public_names():
    modules = map(importlib.import_module, MODULES)
    return {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "fitdoctor"


def arguments(path, function, bound=False):
    for position, each in enumerate(list(inspect.signature(function).parameters.values())[bound:]):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}({'*' if each.kind == each.VAR_POSITIONAL else '**'})", []
            continue
        facts = [f"position {position}"] * (each.kind != each.KEYWORD_ONLY)
        facts += ["keyword"] * (each.kind != each.POSITIONAL_ONLY)
        yield f"{path}({each.name})", [*facts, "required" if each.default is each.empty else f"= {each.default!r}"]


def call(path, function, classes, within=(), bound=False):
    yield f"{path}()", []
    yield from arguments(path, function, bound)
    yield from value(f"{path}()", returned(function), classes, within)


def returned(function):
    """matplotlib is slow to import, so the source names its `Axes` only for type checkers."""
    unloaded = {"Axes": object, "Tensor": object, "nn": SimpleNamespace(Module=object)}
    return typing.get_type_hints(inspect.unwrap(function), localns=unloaded).get("return")


def value(path, hint, classes, within):
    """A public class is named. Any other of ours is described in place, since its name is free to change."""
    if typing.get_origin(hint) is typing.Literal:
        yield path, [f"may be {each!r}" for each in typing.get_args(hint)]
    elif origin := typing.get_origin(hint):
        for each in typing.get_args(hint):
            yield from value(path + "[]" * (origin in (tuple, list, dict)), each, classes, within)
    elif inspect.isclass(hint) and is_ours(hint):
        if names := [name for name, cls in classes.items() if issubclass(hint, cls)]:
            yield path, [f"is a {name}" for name in names]
        elif hint not in within:
            yield from members(path, hint, classes, (*within, hint))


def members(path, cls, classes, within):
    if issubclass(cls, Enum):
        yield from ((f"{path}.{name}", [f"= {each.value!r}"]) for name, each in cls.__members__.items())
        return
    fields = typing.get_type_hints(cls)
    own = {name for base in filter(is_ours, cls.__mro__) for name in vars(base) if not name.endswith("_request")}
    yield from ((f"{path}.{name}()", []) for name in INHERITED if hasattr(cls, name))
    for name in sorted(name for name in {*fields, *own} if not name.startswith("_")):
        member, place = getattr(cls, name, None), f"{path}.{name}"
        if inspect.isroutine(member) and name not in fields:
            bound = inspect.isfunction(member) and not isinstance(inspect.getattr_static(cls, name), staticmethod)
            yield from call(place, member, classes, within, bound)
        else:
            yield place, []
            hint = returned(member.fget) if isinstance(member, property) else fields.get(name)
            yield from value(place, hint, classes, within)


def instances():
    """Attributes that a constructor or `fit` sets show only on an instance."""
    X, y = pd.DataFrame({"a": np.arange(20.0), "b": np.arange(20.0) % 3}), np.arange(20) % 2
    network = fitdoctor.NeuralRegressor(2, epochs=2, random_state=0).fit(X, y)
    yield network
    yield fitdoctor.NeuralClassifier(2, epochs=2, random_state=0).fit(X, y)
    yield fitdoctor.LinearRegressor().fit(X, y)
    yield fitdoctor.LinearClassifier().fit(X, y)
    yield fitdoctor.Interrupted("stopped")
    yield fitdoctor.DivergedError("diverged", network.trace_)


def python_interface(released):
    """Only `released` classes are named, so that making another one public changes nothing."""
    public = public_names()
    classes = {name: each for name, each in public.items() if inspect.isclass(each) and name in released}
    for path, thing in public.items():
        yield path, []
        if inspect.isclass(thing):
            bases = [base for base in thing.__mro__[:-1] if base.__module__ == "builtins"]
            yield path, [f"is a {base.__name__}" for base in bases]
            if not bases or is_ours(thing.__init__):
                yield f"{path}()", []
                yield from arguments(path, thing)
            yield from members(path, thing, classes, (thing,))
        elif callable(thing):
            yield from call(path, thing, classes)
    for each in instances():
        yield from ((f"fitdoctor.{type(each).__name__}.{name}", []) for name in vars(each) if not name.startswith("_"))


def command_interface():
    for name, command in get_command(APP).commands.items():
        yield f"{name}()", []
        positional = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            facts = ["required"] * each.required + ["repeatable"] * bool(each.multiple)
            facts += [f"= {each.default!r}"] * isinstance(each.default, str | int | float)
            if each in positional:
                yield f"{name}(argument {positional.index(each)})", facts
                continue
            for flag in (*each.opts, *each.secondary_opts):
                kind = "turns off" if flag in each.secondary_opts else "turns on" if each.is_flag else "takes a value"
                yield f"{name}({flag})", [kind, *facts]


def run(*words):
    return CliRunner().invoke(APP, list(map(str, words)))


def results(folder):
    """Between them they fill the optional fields."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300)})
    y = X.a + X.b**2 + rng.normal(0, 0.5, 300)
    yield "diagnosis", fitdoctor.diagnose(X[["b"]], y, n_jobs=1)
    yield "diagnosis", fitdoctor.load(FIXTURES / "diagnosis_v1.json")
    gappy, fate = X.assign(a=X.a.mask(X.index < 9), town=["Oslo", "Lima"] * 150, same=1), np.where(y > 1, "yes", "no")
    yield "tuning", fitdoctor.tune(gappy, fate, "linear", positive="yes", min_recall=0.8, n_jobs=1)

    X = X.assign(day=pd.date_range("2021-01-01", periods=300, tz="UTC"), town=["Oslo", "Lima"] * 150)
    yield "errors", fitdoctor.analyze_errors(y, y + np.where(X.town == "Oslo", 5, 0.1) * rng.normal(size=300), X=X)
    chance = np.where(X.index < 5, fate == "no", fate == "yes") * 0.9 + 0.1 * rng.random(300)
    two = fitdoctor.analyze_errors(fate, proba=chance, X=X)
    (tags := folder / "tags.csv").write_text(f"format_version,analysis,row,read,tag: blurry\n1,{two.key},0,1,1\n")
    yield "errors", two.with_threshold(costs=(1, 3)).with_tags(tags)
    three = fitdoctor.analyze_errors(
        X.index % 3, proba=rng.dirichlet([1] * 3, 300), sample_weight=1 + X.index % 2, groups=X.index // 5
    )
    yield "errors", three.with_threshold(costs=1 - np.eye(3))
    yield "errors", fitdoctor.load_errors(FIXTURES / "errors_v1.json")


def documents(folder):
    out, log = folder / "out.json", folder / "log.csv"
    for kind, result in results(folder):
        result.save(out)
        yield kind, json.loads(out.read_bytes())

    def written(*words):
        done = run(*words, "--json", out)
        assert done.exit_code == 0, done.exception
        return json.loads(out.read_bytes())

    yield "triage", written("triage", "--train=2%", "--train-dev=12%", "--dev=0.13", "--reference=1%")
    log.write_text("size,train,dev\n100,0.01,0.30\n200,0.02,0.22\n400,0.03,0.17\n800,0.04,0.14\n")
    yield "size curve", written("curve", log, "--reference=0.01")
    for turn in (10, 40):  # one overfits, and one still falls
        lines = (f"{k},{0.9**k},{0.9**k + 0.05 * max(k - turn, 0) + 0.01}\n" for k in range(1, 31))
        log.write_text("epoch,loss,val_loss\n" + "".join(lines))
        yield "epoch curve", written("curve", log, "--reference=0.001")


def fields_in(path, held):
    if isinstance(held, dict):
        yield path, ["object"]
        for name, each in held.items():
            yield from fields_in(f"{path}.{name}", each)
    elif isinstance(held, list):
        yield path, ["array"]
        for each in held:
            yield from fields_in(f"{path}[]", each)
    else:
        yield (
            path,
            {str: ["string"], bool: ["boolean"], int: ["number"], float: ["number", "float"]}.get(type(held), []),
        )


def json_interface(folder):
    found = gathered(field for kind, document in documents(folder) for field in fields_in(kind, document))
    for path, types in found.items():
        whole = "number" in types and "float" not in types
        yield path, [each for each in types if each != "float"] + ["whole"] * whole


def gathered(pairs):
    found = defaultdict(set)
    for path, facts in pairs:
        found[path].update(facts)
    return {path: sorted(found[path]) for path in sorted(found)}


def broken(released, pairs):
    now = gathered(pairs)
    for path, facts in released.items():
        if path not in now:
            yield f"{path} is gone"
        elif lost := set(facts) - {*now[path], "required"}:
            yield f"{path} has lost {sorted(lost)}, and has {now[path]}"
    for path, facts in now.items():
        if "required" in facts and "required" not in released.get(path, ()):
            yield from [f"{path} is newly required"] * (f"{path.rpartition('(')[0]}()" in released)


@pytest.fixture(params=sorted({"0.1.0", *RECORDS}))
def released(request):
    return RECORDS[request.param]


def test_names_arguments_and_attributes_stay(released):
    assert list(broken(released["python"], python_interface(released["python"]))) == []


def test_commands_and_flags_stay(released):
    assert list(broken(released["commands"], command_interface())) == []


def test_json_fields_stay(released, tmp_path):
    assert list(broken(released["json"], json_interface(tmp_path))) == []


@pytest.mark.parametrize(
    ("line", "names", "next_fault"),
    [
        ("diagnose absent.csv --target=y", f"{VERDICTS},{CODES}", "absent.csv"),
        ("tune absent.csv --target=y --out=model.skops", CODES, "absent.csv"),
        ("curve absent.csv", f"{VERDICTS},{COURSES},not_converged", "absent.csv"),
        ("triage --train=absent --dev=2 --reference=0", VERDICTS, "absent"),
    ],
    ids=["diagnose", "tune", "curve", "triage"],
)
def test_verdicts_and_finding_codes_stay(line, names, next_fault, tmp_path, monkeypatch):
    """--fail-on is checked before the input, so a complaint about the input shows that every name is known."""
    monkeypatch.chdir(tmp_path)
    assert "'unheard_of'" in str(run(*line.split(), f"--fail-on={names},unheard_of").exception)
    assert next_fault in str(run(*line.split(), f"--fail-on={names}").exception)


def record():
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "python": gathered(python_interface(public_names())),
            "commands": gathered(command_interface()),
            "json": gathered(json_interface(Path(folder))),
        }
    blocks = []
    for name, part in parts.items():
        lines = ",\n".join(f"  {json.dumps(path)}: {json.dumps(facts)}" for path, facts in part.items())
        blocks.append(f' "{name}": {{\n{lines}\n }}')
    with (FIXTURES / version("fitdoctor") / "interface.json").open("x") as file:  # a record is never rewritten
        file.write("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    record()

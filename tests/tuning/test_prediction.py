"""A saved model predicts the same from a file as in Python."""

import datetime
import json
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

import fitdoctor
from fitdoctor import InputError
from fitdoctor.__main__ import app
from fitdoctor._data.schema import schema_of
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_file
from fitdoctor.models.saving import TrainingColumns, save_model
from fitdoctor.tuning.prediction import SavedModel

HOURS = pd.Timestamp("2024-03-08") + pd.to_timedelta([0, 13, 61, 90, 4000], "h")  # across the start of summer time
NEW_YORK = HOURS.tz_localize("America/New_York")
WAITS = pd.to_timedelta([90, 3600, 90_000, -45, 0], "s")
TYPES = {
    **{name: pd.Series([0, 1, 7, 100, 3], dtype=name) for name in ("int8", "uint16", "int64", "Int32", "UInt8")},
    **{name: pd.Series([0.1, -2.5, 7, 1234.5, 0], dtype=name) for name in ("float32", "float64", "Float64")},
    **{f"truth as {name}": pd.Series([True, False], dtype=name) for name in ("bool", "boolean", "object", "category")},
    **{f"words as {name}": pd.Series(["a", "A", " b", "NA", "+c"], dtype=name) for name in (None, "object", "string")},
    "codes": pd.Series(["007", "010", "3", "003.1"]),
    "blank words": pd.Series(["a", "", "b"]),
    "whole objects": pd.Series([1, 2, 30], dtype=object),
    "decimals": pd.Series([Decimal("1.50"), Decimal("-2"), Decimal("0.25")]),
    "sparse": pd.Series([0.0, 1.5, 0.0], dtype="Sparse[float]"),
    "whole categories": pd.Series([3, 1, 20], dtype="category"),
    "fraction categories": pd.Series([0.5, 1.0, 2.0], dtype="category"),
    "ordered categories": pd.Series(["low", "high", "01"], dtype=pd.CategoricalDtype(["low", "01", "x", "high"], True)),
    "date categories": pd.Series(HOURS, dtype="category"),
    "bins": pd.Series(pd.cut([1, 5, 9], [-np.inf, 2.5, 6, 10])),
    "intervals": pd.Series(pd.interval_range(-1, 2, closed="left")),
    "seconds": pd.Series(HOURS.as_unit("s")),
    "nanoseconds": pd.Series(HOURS.as_unit("ns")),
    "New York": pd.Series(NEW_YORK),
    "fixed offset": pd.Series(HOURS.tz_localize("+05:30")),
    "UTC": pd.Series(HOURS.tz_localize("UTC")),
    "days": pd.Series(HOURS.date),
    "days as text": pd.Series(HOURS.strftime("%Y-%m-%d")),
    "times of day": pd.Series(HOURS.time),
    "durations": pd.Series(WAITS),
    "months": pd.Series(HOURS.to_period("M")),
    "day periods": pd.Series(HOURS.to_period("D")),
    "duration objects": pd.Series(WAITS.to_pytimedelta(), dtype=object),
    "years": pd.Series(pd.period_range("2020", periods=3, freq="Y")),
    "weeks": pd.Series(HOURS.to_period("W")),
}


def every_type(rows, seed, gaps):
    rng, table = np.random.default_rng(seed), {}
    for name, values in TYPES.items():
        column = values.take(rng.permutation(np.arange(rows) % len(values))).reset_index(drop=True)
        holds_gaps = not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu") and name != "blank words"
        table[name] = column.mask(np.arange(rows) == rng.integers(rows), None) if gaps and holds_gaps else column
    return pd.DataFrame(table)


def cells(X, kept):
    """Python values, with text for the types that a format lacks."""
    for row in zip(*(column.astype(object) for _, column in X.items()), strict=True):
        plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in row)
        yield [None if pd.isna(cell) else cell if isinstance(cell, kept) else str(cell) for cell in plain]


def to_parquet(X, path):
    kept = (int, float, Decimal, datetime.date, datetime.time, datetime.timedelta)
    in_utc = X.apply(lambda column: column.dt.tz_convert("UTC") if hasattr(column.dtype, "tz") else column)
    pl.DataFrame(list(cells(in_utc, kept)), list(X.columns), orient="row").write_parquet(path)


def to_workbook(X, path):
    """A workbook has no time zones, so it gets the local times."""
    X.apply(lambda column: column.dt.tz_localize(None) if hasattr(column.dtype, "tz") else column).to_excel(
        path, index=False
    )


def to_json(X, path):
    path.write_text("\n".join(json.dumps(dict(zip(X, row, strict=True))) for row in cells(X, (int, float))))


def to_arff(X, path):
    head = [
        f"@attribute '{name}' {'numeric' if column.dtype.kind in 'iuf' else 'string'}" for name, column in X.items()
    ]
    rows = (",".join("?" if cell is None else f"'{cell}'" for cell in row) for row in cells(X, (int, float)))
    path.write_text("\n".join(["@relation new", *head, "@data", *rows]))


WRITERS = {
    "new.csv": lambda X, path: X.to_csv(path, index=False),
    "indexed.tsv.gz": lambda X, path: X.to_csv(path, sep="\t", na_rep="NULL"),
    "commas.csv": lambda X, path: X.to_csv(path, sep=";", decimal=",", index=False),
    "new.parquet": to_parquet,
    "new.xlsx": to_workbook,
    "new.jsonl": to_json,
    "new.arff": to_arff,
}


class Recorder(Ridge):
    """Keeps the rows that it was last asked about."""

    def predict(self, X):
        Recorder.given = X
        return np.zeros(len(X))


@pytest.fixture
def saved(tmp_path):
    def save(model, X, **more):
        inputs = TrainingColumns(schema=schema_of(X), **more)
        return SavedModel(tmp_path / "model.skops", save_model(tmp_path / "model.skops", model, inputs))

    return save


@pytest.fixture
def predict(tmp_path):
    def from_file(model, rows, name="new.csv", **options):
        (tmp_path / name).write_text(rows) if isinstance(rows, str) else WRITERS[name](rows, tmp_path / name)
        predicted, notes = model.predict(table := model.read(tmp_path / name, FileOptions(**options)))
        return predicted["prediction"].to_numpy(), " ".join([*table.notes, *notes])

    return from_file


def linear(X, y):
    return fitdoctor.preset("linear", "regression", l2=1e-6).fit(X, y)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_type_comes_back_from_every_format(saved, predict, name, gaps):
    X, new = every_type(20, seed=0, gaps=gaps), every_type(10, seed=1, gaps=gaps)
    notes = predict(saved(Recorder(), X), new, name)[1]
    pd.testing.assert_frame_equal(Recorder.given, new.assign(sparse=new["sparse"].sparse.to_dense()))
    assert "outside" not in notes
    assert "new to the model" not in notes


def test_a_preset_predicts_the_same_from_every_format(saved, predict):
    X, new = every_type(60, seed=2, gaps=True), every_type(10, seed=3, gaps=True)
    model = fitdoctor.preset("linear", "regression", l2=10).fit(X, np.random.default_rng(0).normal(size=60))
    file = saved(model, X)
    for name in WRITERS:
        assert predict(file, new, name)[0] == pytest.approx(model.predict(new)), name


def test_tune_saves_the_types_for_a_users_own_encoder(predict, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": pd.Categorical(rng.integers(1, 5, 80)), "size": rng.normal(size=80)})
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), X.columns[:1]), remainder="passthrough")
    tuned = fitdoctor.tune(X, X.shop.astype(int), make_pipeline(encode, Ridge(1e-6)), budget=1e-3, n_jobs=1)
    model = SavedModel(tmp_path / "model.skops", tuned.save(tmp_path / "model.skops"))
    predictions, notes = predict(model, "size,shop\n0,1\n0,4.0\n0,002\n0,9\n")
    assert predictions == pytest.approx([1, 4, 2, 2.5], abs=0.01)
    assert notes == "'shop' is new to the model in 1 row: '9'."
    tuned.save(tmp_path / "tuned.json")
    assert "schema" not in (tmp_path / "tuned.json").read_text()


@pytest.mark.parametrize(
    ("levels", "spelt"),
    [(["1", "2"], [1.0, 2.0]), (["007", "010"], [7, 10]), (["True", "False"], [1, 0]), (["1.0", "0"], [True, False])],
)
def test_a_level_is_known_in_any_spelling(saved, predict, levels, spelt):
    X, new = pd.DataFrame({"code": [*levels, "other"] * 4}), pd.DataFrame({"code": spelt}, dtype=object)
    model = linear(X, [10, 20, 90] * 4)
    assert model.predict(new) == pytest.approx([10, 20], abs=0.01)
    assert predict(saved(model, X), new.assign(remark="x"))[0] == pytest.approx([10, 20], abs=0.01)


@pytest.mark.parametrize(("levels", "new"), [(["3.1", "4"], "3.10"), (["07", "007"], "7")])
def test_a_spelling_that_may_be_another_level_is_new(saved, predict, levels, new):
    X = pd.DataFrame({"code": levels * 4})
    predictions, notes = predict(saved(linear(X, [10, 20] * 4), X), f"code\n{new}\n")
    assert (predictions[0], "is new to the model" in notes) == (pytest.approx(15), True)


def test_levels_that_differ_only_in_outer_spaces_are_named(saved, predict):
    X = pd.DataFrame({"town": ["Oslo", "Oslo ", "Rome"] * 4})
    model = saved(linear(X, [10, 20, 30] * 4), X)
    assert "'Oslo' and 'Oslo '. They are read as one, so predictions may be off in 8 rows" in predict(model, X)[1]
    assert predict(model, "town\nRome\n")[1] == ""


@pytest.mark.parametrize("name", ["commas.csv", "new.xlsx"])
def test_columns_named_by_fractions_are_found_in_any_spelling(saved, predict, name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 3)), columns=[400.0, 400.5, 401.0])
    model = Ridge().fit(X, X[400.0])
    assert predict(saved(model, X), X.iloc[:, ::-1], name)[0] == pytest.approx(model.predict(X))


def test_a_preset_reads_any_zone_on_its_training_clock():
    model = linear(pd.DataFrame({"when": NEW_YORK}), NEW_YORK.hour)
    for when in (NEW_YORK.tz_convert("Asia/Tokyo"), NEW_YORK.astype(str), HOURS, HOURS.astype(str)):
        assert model.predict(pd.DataFrame({"when": when})) == pytest.approx(NEW_YORK.hour.to_numpy(), abs=0.01)


def test_a_model_from_a_file_with_offsets_takes_any_zone(saved, predict, tmp_path):
    WRITERS["new.csv"](X := pd.DataFrame({"when": NEW_YORK, "k": 1}), tmp_path / "known.csv")
    table = read_file(tmp_path / "known.csv", FileOptions())
    model = saved(linear(table.frame, range(5)), table.frame, conventions=table.conventions)
    assert fitdoctor.load_model(tmp_path / "model.skops").predict(X) == pytest.approx(range(5), abs=0.01)
    assert predict(model, X, "new.parquet") == (pytest.approx(range(5), abs=0.01), "")
    assert "'when' has no time zone. Its times were taken to be in UTC" in predict(model, X.assign(when=HOURS))[1]


@pytest.mark.parametrize(
    ("known", "new", "note"),
    [
        ("{}%", "14.9", "Read 14.9 as 14.9%"),
        ("{}%", "0.149", "Read 0.149 as 14.9%"),
        ("{}", "14.9%", "Read 14.9% as 14.9"),
        ("0.{:02}", "14.9%", "Read 14.9% as 0.149"),
        ("{}.0 kg", "14.9 lb", "'rate' is in 'lb', and was in 'kg'"),
    ],
)
def test_another_unit_is_converted_or_named(saved, predict, tmp_path, known, new, note):
    (tmp_path / "known.csv").write_text("rate,k\n" + "".join(f"{known.format(rate)},1\n" for rate in range(5, 25)))
    table = read_file(tmp_path / "known.csv", FileOptions())
    model = saved(linear(table.frame, range(5, 25)), table.frame, conventions=table.conventions)
    predictions, notes = predict(model, f"rate,k\n{new},1\n")
    assert predictions == pytest.approx([14.9], abs=0.01)
    assert note in notes


@pytest.mark.parametrize(
    ("sizes", "day", "note"),
    [
        ([45, 99, 110, 70, 60], "2024-03-20", ""),
        ([60, 7000], "2024-01-05", "'size' is far outside its training range of 50.0 to 99.0 in 1 row, as with 7,000"),
        ([3], "2024-01-05", "'size' is outside its training range"),
        ([15, 20, 25, 30, 60], "2024-01-05", "'size' is outside its training range of 50.0 to 99.0 in 4 rows"),
        ([60], "1970-01-01", "'day' is far outside its training range of 2024-01-01 to 2024-02-19"),
    ],
)
def test_a_column_outside_its_training_range_is_named(saved, predict, sizes, day, note):
    X = pd.DataFrame({"size": range(50, 100), "day": pd.date_range("2024-01-01", periods=50)})
    notes = predict(saved(Recorder(), X), pd.DataFrame({"size": sizes, "day": day}))[1]
    assert notes.startswith(note)
    assert bool(notes) == bool(note)


def test_dates_in_milliseconds_keep_their_zone(saved, predict):
    X = pd.DataFrame({"when": NEW_YORK})
    rows = "".join(f'{{"when": {each.timestamp() * 1000:.0f}}}\n' for each in NEW_YORK)
    assert "milliseconds since 1970" in predict(saved(Recorder(), X), rows)[1]
    pd.testing.assert_frame_equal(Recorder.given, X)


def test_objects_that_no_file_holds_are_named(saved, predict):
    model = saved(Recorder(), pd.DataFrame({"count": [10**400, 1]}, dtype=object))
    assert "'count' held objects in training" in predict(model, "count\n5\n")[1]


def test_a_narrow_type_never_changes_a_value(saved, predict):
    X = pd.DataFrame({"a": np.int8([1, 2]), "b": [1, 2], "c": [True, False], "d": np.float32([1, 2]), "e": [1, 2]})
    predict(saved(Recorder(), X), "a,b,c,d,e\n300,2.5,2,1e60,\n")
    np.testing.assert_array_equal(Recorder.given, [[300, 2.5, 2, 1e60, np.nan]])


@pytest.mark.parametrize("names", [[0, 1], [10, 20, 30], [2021, 2020], [0.5, 1.5], None])
@pytest.mark.parametrize("header", [True, False])
def test_columns_named_by_numbers_give_one_prediction_a_row(saved, predict, names, header):
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, 9, (20, len(names or "abc"))), columns=names)
    X = rows if names else rows.to_numpy()
    model = linear(X, X.sum(axis=1) + rows.iloc[:, 0])
    text = (rows.iloc[:, ::-1] if header and names else rows).to_csv(index=False, header=header)
    assert predict(saved(model, X), text)[0] == pytest.approx(model.predict(X))


def test_an_array_takes_columns_by_position(saved, predict):
    X = np.array([["007", 1.0], ["X", 2.0], ["007", 3.0], ["X", 5.0]], object)
    model = saved(linear(X, [11, 2, 13, 5]), X)
    assert predict(model, ",code,size\n0,7,4\n")[0] == pytest.approx([14], abs=0.01)
    with pytest.raises(InputError, match=r"array of 2 columns, and .* has 3"):
        predict(model, "code,size,y\n007,4,1\n")


def test_a_model_of_texts_gets_a_list_of_them(saved, predict):
    texts = pd.Series(["very good", "bad", ""])
    model = make_pipeline(TfidfVectorizer(), Ridge()).fit(texts, [1, 0, 0.5])
    assert predict(saved(model, texts), "review\ngood\nbad\n")[0] == pytest.approx(model.predict(["good", "bad"]))


def test_durations_in_a_training_file_are_read_from_text(saved, predict, tmp_path):
    duckdb.sql("SELECT to_hours(range) AS wait, 1 AS k FROM range(9)").write_parquet(str(tmp_path / "known.parquet"))
    table = read_file(tmp_path / "known.parquet", FileOptions())
    model = saved(linear(table.frame, range(9)), table.frame, conventions=table.conventions)
    assert predict(model, "wait,k\n0 days 04:30:00,1\n")[0] == pytest.approx([4.5], abs=0.01)
    with pytest.raises(InputError, match="'wait' has 'soon', but held durations"):
        predict(model, "wait,k\nsoon,1\n")


def test_labels_that_look_like_formulas_keep_their_probabilities(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"-x": np.tile([-5.0, 0, 5], 20), "level": ["<5", "=5", ">5"] * 20})
    rows.to_csv("known.csv", index=False)
    model = fitdoctor.preset("knn", "classification").fit(rows[["-x"]], rows.level)
    save_model(tmp_path / "model.skops", model, TrainingColumns(schema=schema_of(rows[["-x"]])))
    run("predict", "model.skops", "known.csv", "--proba", "--out=out.csv")
    run("errors", "out.csv", "--target=level", "--proba=p_*", "--json=errors.json")
    assert fitdoctor.load_errors("errors.json").accuracy == 1
    assert fitdoctor.read_table("out.csv")[["-x", "level"]].equals(rows)

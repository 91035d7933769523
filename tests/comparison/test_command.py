import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rows():
    """The new model is better on the whole, and worse in the north."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"id": range(3000), "region": rng.choice(["north", *"abcdefg"], 3000), "y": rng.normal(size=3000)}
    )
    spread = np.where(rows.region == "north", 1.7, 0.5)
    return rows.assign(old=rows.y + rng.normal(size=3000), new=rows.y + spread * rng.normal(size=3000))


def test_two_files_in_any_order_give_what_two_columns_do(command, tmp_path, rows):
    rows.to_csv(tmp_path / "both.csv", index=False)
    rows.drop(columns="new").rename(columns={"old": "prediction"}).to_csv(tmp_path / "old.csv", index=False)
    later = pd.DataFrame({"ID": rows.id.astype(float), "prediction": rows.new})[::-1]
    later.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    flags = ["--target", "y", "--key", "id", "--json", "-"]
    one = command("compare", "both.csv", *flags, "--before", "old", "--after", "new", "--fail-on", "worse")
    two = command("compare", "old.csv", "new.csv", *flags, "--fail-on", "worse_slice", status=3)
    unlike = {"call": "", "fixed_examples": [], "broken_examples": []}  # one file writes its keys as 5.0
    one, two = (json.loads(each.stdout) | unlike for each in (one, two))
    assert one == two
    assert (one["verdict"], one["worse"][0]["columns"]) == ("better", ["region"])
    command("compare", "both.csv", *flags, "--before", "new", "--after", "old", "--fail-on", "worse", status=3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop([17, 18]), "Only old.csv has 2 keys: '17', '18'."),
        (lambda rows: rows.iloc[[*range(30), 5]], "new.csv has more than one row for '5'"),
        (lambda rows: rows.assign(y=rows.y.mask(rows.id == 9, 0.0)), "differ in 'y' for '9'"),
    ],
)
def test_rows_that_do_not_match_are_refused_by_name(command, tmp_path, rows, spoil, message):
    rows[:30].to_csv(tmp_path / "old.csv", index=False)
    spoil(rows[:30]).to_csv(tmp_path / "new.csv", index=False)
    flags = ["--target", "y", "--key", "id", "--before", "old", "--after", "new"]
    assert message in command("compare", "old.csv", "new.csv", *flags, status=2).stderr

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from fitdoctor import InputError, load_errors
from fitdoctor.__main__ import app

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    proba, shop = rng.beta(0.2, 0.5, 2000), rng.choice(["north", "south", "east", "west"], 2000)
    churn = rng.random(2000) < np.where(shop == "east", 0.5, proba)
    columns = {"name": [f"c{k}" for k in range(2000)], "churn": np.where(churn, "yes", "no"), "shop": shop}
    frame = pd.DataFrame(columns | {"p_yes": proba, "p_no": 1 - proba, "said": np.where(proba > 0.5, "YES", "no")})
    frame.to_csv(tmp_path / "dev.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return frame


def errors(line):
    done = CliRunner().invoke(app, ["errors", *line.split()], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_summary_fits_a_screen_and_the_files_are_written(table, command):
    flags = "--target churn --proba p_* --id name --drop said --min-recall 80% --report e.html --json e.json"
    lines = command("errors", "dev.csv", *flags.split()).stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    analysis = load_errors("e.json")
    assert f"Predict 'yes' above {analysis.chosen.value}, for recall of at least 0.8." in "\n".join(lines)
    assert analysis.slices[0].rule == "shop = 'east'"
    assert set(analysis.suspects) < set(table["name"])
    assert "Read the worst rows" in Path("e.html").read_text(encoding="utf-8")


def test_predictions_and_probabilities_may_be_named_in_any_way(table):
    ways = ["--prediction said", "--proba p_yes", "--proba p_no --proba p_yes", "--proba p_yes,p_no"]
    analysis = [json.loads(errors(f"dev.csv --target churn {way} --json -")) for way in ways]
    assert all((each["metrics"], each["key"]) == (analysis[0]["metrics"], analysis[0]["key"]) for each in analysis)
    assert "positive class 'no'" in errors("dev.csv --target churn --proba p_no")


def test_costs_come_as_a_pair_or_a_table(table):
    Path("costs.csv").write_text("true,yes,no\nno,1,0\nyes,0,4\n")
    pair = errors("dev.csv --target churn --proba p_yes --costs 1,4")
    assert "cost per row" in " ".join(pair.split())
    assert errors("dev.csv --target churn --proba p_yes --costs costs.csv") == pair


def test_tags_are_read_back_beside_a_saved_diagnosis(tmp_path):
    saved = {"format_version": 1, "errors": json.loads((FIXTURES / "errors_v1.json").read_text())}
    (tmp_path / "diagnosis.json").write_text(json.dumps(saved))
    done = CliRunner().invoke(
        app, ["errors", str(tmp_path / "diagnosis.json"), "--tags", str(FIXTURES / "tags_v1.csv")]
    )
    assert "blurry: 2 of 4 read (50%); ceiling 0.208" in done.stdout


def test_image_paths_start_from_the_tables_folder_or_the_current_one(table):
    Path("sub").mkdir()
    Image.new("RGB", (9, 9)).save("sub/a.png")
    for path in ("a.png", "sub/a.png"):
        Path("sub/dev.csv").write_text(f"y,said,file\n1.5,2,{path}\n2.5,2,gone.png\n")
        told = errors("sub/dev.csv --target y --prediction said --images file --report e.html")
        assert "No file was found for 1 image" in told
        assert "data:image/webp" in Path("e.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--proba p_yes", "--target"),
        ("--target churn", "--prediction COL"),
        ("--target churn --proba p_yess", "Did you mean 'p_yes'"),
        ("--target churn --prediction churn", "more than one role"),
        ("--target churn --prediction said --min-recall 0.9", "needs probabilities"),
        ("--target churn --proba p_yes --min-precision 0.99 --min-recall 0.9", "best reachable precision"),
        ("--target churn --proba p_yes --costs 1,2,3", "Costs are numbers"),
        ("--target churn --proba p_yes --tags dev.csv", "not a tag file"),
        ("--target churn --proba p_yes --report dev.csv", "also an input"),
    ],
)
def test_slips_are_refused(table, flags, message):
    with pytest.raises(InputError, match=message):
        errors(f"dev.csv {flags}")

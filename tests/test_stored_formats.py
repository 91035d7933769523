"""Files that version 1 of each format wrote. They are never written again: every later release must open them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fitdoctor

FIXTURES = Path(__file__).parent / "fixtures"


def holds(later, earlier):
    """A later release may add fields, but must keep every one that there was."""
    if isinstance(earlier, dict):
        return all(name in later and holds(later[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) == len(earlier) and all(map(holds, later, earlier))
    return later == earlier


@pytest.mark.parametrize(("name", "load"), [("diagnosis", fitdoctor.load), ("errors", fitdoctor.load_errors)])
def test_json_opens_whole(name, load, tmp_path):
    load(file := FIXTURES / f"{name}_v1.json").save(again := tmp_path / "again.json")
    assert holds(*(json.loads(each.read_bytes()) for each in (again, file)))


def test_a_diagnosis_still_forecasts_and_reports(command, tmp_path):
    found = fitdoctor.load(FIXTURES / "diagnosis_v1.json")
    assert (found.verdict, len(found.remedies)) == ("high_bias", 20)
    assert found.forecast(500).value == pytest.approx(0.2142884)
    assert found.errors.threshold(min_recall=0.5).recall > 0.5
    assert "Train longer: epochs=510" in command("report", FIXTURES / "diagnosis_v1.json", "--report=r.html").stdout
    assert "Gradient norms by layer" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_model_predicts_as_it_did(command, tmp_path):
    """A blend of a linear model, a network and a kernel machine with a threshold, from a file with decimal commas."""
    (tmp_path / "new.csv").write_text(
        "size;town;shop;opened;review\n1,25;OSLO;s3;2021-05-01;good and kind\n"
        "-1,500;Lima;s99;2022-02-03;slow\n;Lima;s7;2021-11-30;bad bad cheap\n"
    )
    command("predict", FIXTURES / "model_v1.skops", "new.csv", "--out=said.csv", "--proba")
    said = pd.read_csv(tmp_path / "said.csv")
    assert said.prediction.tolist() == ["left", "stayed", "left"]
    assert said.p_left.tolist() == pytest.approx([0.974762, 0.069796, 0.405090], abs=1e-5)

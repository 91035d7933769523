import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import fitdoctor
from fitdoctor.__main__ import app, main
from fitdoctor.diagnosis.demos import DEMOS


@pytest.fixture
def houses(friedman, tmp_path):
    X, y = friedman(200)
    X.assign(price=y, street=X.index // 4).to_csv(tmp_path / "houses.csv", index=False)
    return tmp_path / "houses.csv"


def test_demo(command, tmp_path):
    done = command("demo", "--report", "demo.html", "--jobs", 1)
    assert done.stdout.startswith("High bias")
    assert len(done.stdout.splitlines()) <= 22
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "\x1b" not in done.stdout
    assert "Yeh" in done.stderr
    assert "<svg" in (tmp_path / "demo.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in DEMOS if name != "concrete"])
def test_each_demo_shows_its_verdict(name):
    done = CliRunner().invoke(app, ["demo", name, "--json", "-", "--jobs", "1"], catch_exceptions=False)
    # A network's last digits differ between processors, and this one's variance is near the line.
    assert json.loads(done.stdout)["verdict"] in {DEMOS[name].shows, *["high_bias"] * (name == "digits")}


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_declined(variables, coloured):
    ours, theirs = os.openpty()
    line = [Path(sys.executable).with_name("fitdoctor"), "triage", "--train=2", "--dev=13", "--reference=1"]
    subprocess.run(line, stdout=theirs, env={"TERM": "xterm", **variables}, check=True)
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "High variance" in shown
    assert bool(re.search(r"\x1b\[(\d+;)?3\dm", shown)) == coloured


def test_json_on_stdout_stays_clean_and_fail_on_sets_the_status(command, houses, tmp_path):
    (tmp_path / "mine.py").write_text("from lightgbm import LGBMRegressor\nmodel = LGBMRegressor(n_estimators=50)\n")
    flags = ["--model", "mine:model", "--set", "n_estimators=2", "--group", "street", "--drop", "g", "--jobs", 1]
    done = command("diagnose", houses, "--target", "price", *flags, "--json", "-", "--fail-on", "high_bias", status=3)
    found = json.loads(done.stdout)
    assert (found["run"]["columns"], found["run"]["split"]) == (6, "5 folds, by group")
    assert found["run"]["call"].endswith("--set n_estimators=2 --group street --drop g")
    assert any("from mine import model" in remedy["code"] for remedy in found["remedies"])


def test_fail_on_says_when_it_could_not_rule_a_verdict_out(houses):
    pd.read_csv(houses)[:15].to_csv(houses, index=False)
    line = ["diagnose", str(houses), "--target=price", "--jobs=1", "--fail-on=data_mismatch"]
    done = CliRunner().invoke(app, line)
    assert (done.exit_code, "data_mismatch is not ruled out" in done.stderr) == (0, True)
    assert CliRunner().invoke(app, [*line, "--fail-on=inconclusive"]).exit_code == 3


def test_report_shows_a_saved_diagnosis_again(command, biased, tmp_path):
    biased.save(tmp_path / "found.json")
    biased.save(tmp_path / "direct.html")
    assert command("report", "found.json", "--report", "again.html").stdout.startswith("High bias")
    assert (tmp_path / "again.html").read_bytes() == (tmp_path / "direct.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("houses.csv --target prise", "Column 'prise' is not in houses.csv. Did you mean 'price'?"),
        ("absent.csv --target price", "absent.csv"),
        ("houses.csv --target price --drop stret", "Did you mean 'street'?"),
        ("houses.csv --target price --set l3=1", "no setting 'l3'"),
        ("houses.csv --target price --set l2", "NAME=VALUE"),
        ("houses.csv --target price --set l2=-1", "from 0 upward"),
        ("houses.csv --target price --model sklearn.svm:SVM", "has no 'SVM'"),
        ("houses.csv --target price --model absent:model", "Cannot import 'absent'"),
        ("houses.csv --target price --task regresion", "Did you mean 'regression'?"),
        ("houses.csv --target price --fail-on high_bais", "Did you mean 'high_bias'?"),
        ("houses.csv --target price --fail-on leak", "'target_leak' or 'group_leak' or 'time_leak'"),
        ("houses.csv --target price --report absent/out.html", "no folder"),
        ("houses.csv --target price --json houses.csv", "also an input"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(houses, arguments, words, monkeypatch, capsys):
    monkeypatch.chdir(houses.parent)
    monkeypatch.setattr(sys, "argv", ["fitdoctor", "diagnose", *arguments.split(), "--jobs", "1"])
    with pytest.raises(SystemExit, match="2"):
        main()
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err


def test_help_loads_no_heavy_library():
    script = "import sys, fitdoctor.__main__; print(*{'numpy', 'pandas', 'sklearn', 'duckdb'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def test_every_public_name_loads():
    assert all(getattr(fitdoctor, name) is not None for name in fitdoctor.__all__)


def test_the_version_is_the_installed_one(command):
    assert command("--version").stdout == f"fitdoctor {version('fitdoctor')}\n"
    assert fitdoctor.__version__ == version("fitdoctor")

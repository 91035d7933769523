import json

import pytest

DIVERGED = "epoch,loss,val_loss\n0,0.9,0.9\n1,0.7,0.8\n2,nan,nan\n"
BY_SIZE = "size,train,dev\n100,0.01,0.3\n200,0.02,0.22\n400,0.03,0.17\n800,0.04,0.14\n"


@pytest.mark.parametrize("typed", ["15%", "'15 %'", "0.15", ".15", "0,15", "15,0%", "1.5e-1"])
def test_figures_as_people_type_them(run, typed):
    status, out, _ = run(f"triage --train {typed} --dev 16% --reference 0 --json -")
    assert (status, json.loads(out)["train"], json.loads(out)["verdict"]) == (0, 0.15, "high_bias")


def test_percent_is_answered_in_percent(run):
    assert "Dev error is 11%, against 1% for train" in run("triage --train 1% --dev 11% --reference 0")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("triage --train 15% --dev 16 --reference 0", "no % sign"),
        ("triage --train 1,234 --dev 2000 --reference 0", "1234 or 1.234"),
        ("triage --train low --dev 0.2 --reference 0", "not a number"),
        ("triage --train -0.1 --dev 0.2 --reference 0", "negative"),
        ("triage --train 0.1 --dev 0.2 --reference 0 --fail-on overfitting", "no outcome"),
        ("curve log.csv --at 100", "runs by epoch"),
        ("curve log.csv --json log.csv", "also an input"),
        ("curve lag.csv", "Did you mean 'log.csv'"),
    ],
)
def test_bad_input_gets_one_message(run, line, cause):
    status, out, err = run(line, DIVERGED)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("triage --train 0.1 --dev 0.2 --reference 0 --fail-on high_bias", 3),
        ("curve log.csv --fail-on overfitting,diverged", 3),
        ("curve log.csv --fail-on overfitting", 0),
    ],
)
def test_fail_on(run, line, status):
    assert run(line, DIVERGED)[0] == status


def test_summary_and_json_file(run, tmp_path):
    status, out, _ = run("curve log.csv --json out.json", BY_SIZE)
    assert (status, json.loads((tmp_path / "out.json").read_text())["verdict"]) == (0, "high_variance")
    assert "Twice the rows: dev error 0.1" in out


def test_column_names_stay_text(run):
    name = "[bold]\x1b[2J"
    _, out, _ = run(f"curve log.csv --dev '{name}'", BY_SIZE.replace("dev", name))
    assert "[bold]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("line", "log", "headline", "drawn"),
    [
        ("curve log.csv", DIVERGED, "Diverged at epoch 2", "svg"),
        ("curve log.csv", "epoch,loss\n0,nan\n1,nan\n", "Diverged at epoch 0", "svg"),
        ("curve log.csv --reference 0.01", BY_SIZE, "High variance", "svg"),
        ("triage --train 1% --dev 11% --reference 0", "", "High variance", ".bar"),
    ],
)
def test_the_report_fits_a_phone(run, tmp_path, page, line, log, headline, drawn):
    assert run(f"{line} --report out.html", log)[0] == 0
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "out.html").as_uri())
    assert headline in page.inner_text("h1")
    assert page.locator(drawn).count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_names_stay_text_in_the_report(run, tmp_path):
    run("curve log.csv --dev '<b>dev' --report out.html", BY_SIZE.replace("dev", "<b>dev"))
    report = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;dev" in report
    assert "<b>" not in report

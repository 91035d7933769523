import json

import numpy as np
import pandas as pd
from PIL import Image

import fitdoctor


def test_one_whole_loop(command, tmp_path, friedman):
    X, y = friedman(900)
    X[:200].assign(y=y).to_csv(tmp_path / "known.csv", index=False, sep=";", decimal=",")
    pool = X[200:].round(3).assign(ticket=[f"{k:06}" for k in range(700)], reason="=1+1")
    pool.to_csv(tmp_path / "pool.csv", index=False, sep=";", decimal=",")
    common = ["known.csv", "--target", "y", "--model", "knn", "--jobs", 1]
    asked = command("diagnose", *common, "--json", "before.json", "--more-rows", 100, "--label-price", "0,5").stdout
    assert "Their labels cost 50.00" in " ".join(asked.split())
    choose = ["label-next", *common, "--pool", "pool.csv", "--count", 120, "--diagnosis", "before.json"]
    batch = json.loads(command(*choose, "--out", "sheet.csv", "--json", "-").stdout)

    sheet, written = (
        pd.read_csv(tmp_path / name, dtype=str, sep=sep) for name, sep in [("sheet.csv", ","), ("pool.csv", ";")]
    )
    assert list(sheet) == [*pool, "y", "reason_2"]
    assert sheet.y.isna().all()
    assert set(sheet.reason) == {"'=1+1"}
    cells = [*X, "ticket"]
    assert sheet[cells].to_numpy().tolist() == written.loc[batch["rows"], cells].to_numpy().tolist()
    assert "filled in" in command("diagnose", *common, "--add", "sheet.csv", status=2).stderr

    sheet.assign(y=y[200:].iloc[batch["rows"][:100]].reset_index(drop=True)).to_csv(
        tmp_path / "sheet.csv", index=False, decimal=","
    )
    assert "already holds labels" in command(*choose, "--out", "sheet.csv", status=2).stderr
    command("diagnose", *common, "--add", "sheet.csv", "--json", "after.json")
    before, after = (fitdoctor.load(tmp_path / name) for name in ("before.json", "after.json"))
    assert (after.run.train_rows, after.run.dev_rows) == (before.run.train_rows + 100, before.run.dev_rows)
    assert "100 rows. Skipped, having no target yet: 20." in " ".join(after.notes)
    assert after.dev.value < before.dev.value
    assert "with 228 training rows" in " ".join(command("compare", "before.json", "after.json").stdout.split())

    cost = json.loads(command("report", "before.json", "--target-error", 7, "--label-price", 2, "--json", "-").stdout)
    assert cost["asked_cost"]["cost"] == 2 * (before.rows_needed(7) - before.run.train_rows)


def test_a_folder_of_images_gives_a_sheet_that_goes_back_in(command, tmp_path):
    rng = np.random.default_rng(0)
    for k in range(70):
        folder = tmp_path / ("unsorted" if k >= 40 else f"photos/{'dark' if k % 2 else 'light'}")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 120, (16, 16), np.uint8) + np.uint8(0 if k % 2 else 100)).save(
            folder / f"{k}.png"
        )
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom PIL import Image\nfrom sklearn.linear_model import LogisticRegression\n"
        "def shade(X):\n    return np.array([[np.mean(Image.open(path))] for path in X['image']])\n"
        "def train(X, y):\n    model = LogisticRegression().fit(shade(X), y)\n"
        "    return lambda X: model.predict_proba(shade(X))\n"
    )
    choose = ["label-next", "photos", "--function", "mine:train", "--pool", "unsorted", "--count", 6]
    command(*choose, "--out", "first.csv")
    first = pd.read_csv(tmp_path / "first.csv")
    assert list(first) == ["image", "label", "reason"]
    first.assign(label=[["Light", "dark"][int(path[-5]) % 2] for path in first.image]).to_csv(
        tmp_path / "first.csv", index=False
    )
    assert "never to dev or test: 6 rows" in " ".join(
        command(*choose, "--add", "first.csv", "--out", "next.csv").stdout.split()
    )
    assert not set(pd.read_csv(tmp_path / "next.csv").image) & set(first.image)


def test_probabilities_in_the_pool_serve_and_labelled_rows_are_left_out(command, tmp_path):
    x = np.linspace(0, 1, 200)
    pd.DataFrame({"x": x[::10] + 9, "y": ["no", "yes"] * 10}).to_csv(tmp_path / "known.csv", index=False)
    pd.DataFrame({"x": 9 + x, "p_yes": x, "y": np.where(x < 0.6, "no", None)}).to_csv(
        tmp_path / "pool.csv", index=False
    )
    flags = ["--target", "y", "--pool", "pool.csv", "--proba", "p_*", "--count", 2, "--out", "sheet.csv"]
    assert "Left out 120 rows with a target" in command("label-next", "known.csv", *flags).stderr
    assert pd.read_csv(tmp_path / "sheet.csv").p_yes.between(0.6, 0.75).all()

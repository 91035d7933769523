import numpy as np
import pytest

import fitdoctor
from fitdoctor._io.json_results import any_from_json, to_json
from fitdoctor.stored.kinds import KINDS

NOISE = np.random.default_rng(0).normal(size=(3, 100))


@pytest.fixture(scope="module")
def results(biased, friedman):
    X, y = friedman(150)
    return [
        biased,
        biased.errors,
        fitdoctor.tune(X, y, "knn", max_fits=4),
        fitdoctor.compare(*NOISE),
        fitdoctor.compare_diagnoses(biased, biased),
        fitdoctor.label_next(X[:50], y[:50], pool=X[50:], count=5, n_jobs=1),
    ]


def test_every_result_comes_back_whole_from_its_json_and_from_its_page(results, tmp_path):
    for result in results:
        for name in ("saved.json", "saved.html"):
            result.save(tmp_path / name)
            again = any_from_json(tmp_path / name, list(KINDS))
            assert (type(again), to_json(again)) == (type(result), to_json(result))


def test_the_command_shows_a_tuning_and_a_training_log_again(results, command, tmp_path):
    results[2].save(tmp_path / "tuning.json")
    assert "Test MSE" in command("report", "tuning.json", "--report", "tuning.html").stdout
    assert "Leaderboard" in (tmp_path / "tuning.html").read_text()
    assert "Only a diagnosis" in command("report", "tuning.json", "--more-rows", 5, status=2).stderr
    (tmp_path / "log.csv").write_text(
        "epoch,loss,val_loss\n" + "".join(f"{k},{1 / k},{1 / k + k / 20}\n" for k in range(1, 21))
    )
    first = command("curve", "log.csv", "--json", "log.json").stdout
    assert command("report", "log.json", "--report", "log.html").stdout == first
    assert "<svg" in (tmp_path / "log.html").read_text()

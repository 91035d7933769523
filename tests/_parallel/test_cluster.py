import os
import socket
import sys
from collections import Counter

import joblib
import pytest
from distributed import Client, LocalCluster
from msgspec.structs import replace
from sklearn.datasets import make_regression
from sklearn.linear_model import Lasso, Ridge

import fitdoctor
from fitdoctor._data.table import Table
from fitdoctor._io.json_results import to_json
from fitdoctor._parallel import cluster
from fitdoctor._parallel.cluster import on_cluster

X, y = make_regression(100, 3, noise=5, random_state=0)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as local, Client(local) as connected:
        yield connected


def fragile(marker=None):
    """Dies where alpha is 13: every time, or only until the marker exists."""
    home = os.getpid()

    class Fragile(Ridge):
        def fit(self, X, y):
            if self.alpha == 13 and os.getpid() != home and not (marker and marker.exists()):
                if marker:
                    marker.touch()
                os._exit(1)
            return super().fit(X, y)

    return Fragile()


def by_alpha(model, **options):
    return fitdoctor.validation_curve(X, y, model, "alpha", [1, 13, 100], dev=(X, y), **options)


def test_threaded_workers_give_the_same_diagnosis_and_get_the_table_once(client, friedman, monkeypatch):
    (X, y), model = friedman(150), Lasso(1e-4, max_iter=2)
    here = fitdoctor.diagnose(X, y, model, dev=friedman(80, 1), n_jobs=1)
    trips = Counter()

    def counted_state(table):
        trips[len(table)] += 1
        return vars(table)

    monkeypatch.setattr(Table, "__getstate__", counted_state, raising=False)
    with joblib.parallel_config(backend="dask"):
        there = fitdoctor.diagnose(X, y, model, dev=friedman(80, 1))
    assert "not_converged" in [finding.code for finding in there.findings]
    assert to_json(replace(there, notes=())) == to_json(replace(here, notes=()))
    assert any("--nthreads 1" in note for note in there.notes)
    assert there.run.fits > 30
    assert trips[150] == trips[80] == 2
    assert not any(client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total).values())


def test_a_training_function_runs_on_the_workers(client, tmp_path):
    def train(X, y, *, weight_decay=1e5, seed=0):
        (tmp_path / str(os.getpid())).touch()
        return Ridge(weight_decay).fit(X, y)

    with on_cluster(client.scheduler.address):
        found = fitdoctor.diagnose(X, y, train)
    assert (found.verdict, found.remedies[0].status) == ("high_bias", "helps")
    assert {int(file.name) for file in tmp_path.iterdir()} == set(client.run(os.getpid).values())


def test_a_module_that_only_this_machine_has_goes_along(client, tmp_path, monkeypatch):
    code = "import os\nfrom sklearn.linear_model import Ridge\nclass Away(Ridge):\n    def fit(self, X, y):\n"
    code += f"        assert os.getpid() != {os.getpid()}\n        return super().fit(X, y)\n"
    (tmp_path / "only_here.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with on_cluster(client.scheduler.address):
        assert by_alpha(__import__("only_here").Away()).points == by_alpha(Ridge()).points


def test_a_lost_worker_changes_nothing(client, tmp_path):
    with on_cluster(client.scheduler.address):
        there = by_alpha(fragile(tmp_path / "died"))
    assert there.points == by_alpha(Ridge(), n_jobs=1).points
    assert not there.findings
    assert "worker was lost" in there.caveat


def test_a_fit_that_kills_every_worker_is_the_only_one_lost(client):
    with joblib.parallel_config(backend="dask"):
        curve = by_alpha(fragile())
    assert curve.x.tolist() == [1, 100]
    assert "process died" in curve.findings[0].message


def test_a_worker_with_other_versions_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "MUST_MATCH", ("fitdoctor",))
    monkeypatch.setattr(client, "run", lambda *_, workers: dict.fromkeys(workers, "0.0.1"))
    client.wait_for_workers(1)
    with joblib.parallel_config(backend="dask"), pytest.raises(fitdoctor.InputError, match=r"has fitdoctor 0\.0\.1"):
        by_alpha(Ridge())


def test_a_cluster_without_workers_is_refused_at_the_start_and_left_later(monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.1)
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, Client(empty, set_as_default=False) as idle:
        with pytest.raises(fitdoctor.InputError, match="dask worker"), on_cluster(empty.scheduler_address):
            pass
        with joblib.parallel_config(backend="dask", client=idle):
            curve = by_alpha(Ridge(), n_jobs=1)
    assert len(curve.points) == 3
    assert "this machine did the remaining fits" in curve.caveat


def test_an_unreachable_scheduler_and_a_missing_extra_each_get_one_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound.getsockname()[1]}"
        with pytest.raises(fitdoctor.InputError, match="Cannot reach"), on_cluster(address):
            pass
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(fitdoctor.InputError, match=r"dask\[distributed\]"), on_cluster(address):
            pass

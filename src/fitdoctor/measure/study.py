"""Models measured on one split with one metric. No fit is made twice."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import get_config

from fitdoctor.core.measurements import Failure, Fit, Result
from fitdoctor.core.metrics import Metric
from fitdoctor.core.results import Task
from fitdoctor.measure.fitting import Entry, Job, Outcome, Scene
from fitdoctor.measure.oversize import oversize
from fitdoctor.measure.runner import Runner
from fitdoctor.measure.splits import Split

JOB_SECONDS = 0.5  # quick fits travel together and share their preprocessing, up to about this long


@dataclass(frozen=True, order=True)
class Rung:
    """How much of the split a model is measured on."""

    folds: int
    rows: int


Request = tuple[Entry, Rung]


class Study:
    def __init__(self, split: Split, task: Task, metric: Metric, runner: Runner, score_every_row: bool) -> None:
        self.split, self.task, self.metric, self.runner = split, task, metric, runner
        bundles = max(1, metric.most_bundles // len(split.folds))
        self.scenes = [
            Scene(split.table, split.dev_table, fold, metric, bundles, score_every_row, get_config())
            for fold in split.folds
        ]
        self.full = Rung(len(self.scenes), round(np.mean([len(fold.train) for fold in split.folds])))
        self._all_rows = self.full.rows
        self._outcomes: dict[tuple[Hashable, Scene, int], Outcome] = {}
        self._seconds: dict[Hashable, tuple[int, float]] = {}  # each model's largest fit, and its time

    @property
    def dev_rows(self) -> int:
        return sum(len(scene.fold.dev) for scene in self.scenes)

    def keep(self, scenes: Sequence[Scene], rows: int | None = None) -> None:
        """Go on with fewer folds or rows."""
        self.scenes = list(scenes)
        self.full = Rung(len(scenes), rows or self.full.rows)

    def keep_answers(self) -> None:
        """From now on, each fit holds its predictions for the dev rows. Call it before the first fit."""
        classes = np.unique(self.split.table.y) if self.task == "classification" else None
        self.scenes = [replace(scene, keeps_answers=True, classes=classes) for scene in self.scenes]

    def expect(self, entry: Entry, rows: int, seconds: float) -> None:
        """How long a model that has not been measured yet should take."""
        self._seconds.setdefault(entry.key, (rows, seconds))

    def measure(self, requests: Sequence[Request], *, required: bool = False) -> list[Result | Failure | None]:
        """None stands for a model that the budget or Ctrl-C left no time for."""
        jobs = list(self._jobs(requests))
        for job, outcomes in zip(jobs, self.runner.run(jobs, required=required), strict=True):
            wanted = [(entry.key, job.scene, size) for size in job.sizes for entry in job.entries]
            for (key, scene, size), outcome in zip(wanted, outcomes or (), strict=False):
                self._outcomes[key, scene, size] = outcome
                if isinstance(outcome, Fit) and size >= self._seconds.get(key, (0, 0))[0]:
                    self._seconds[key] = size, outcome.seconds
        return [self._result(*request) for request in requests]

    def outcomes(self, entry: Entry, rung: Rung) -> list[Outcome | None]:
        """By fold."""
        return [self._outcomes.get((entry.key, scene, size)) for scene, size in self._places(rung)]

    def _result(self, entry: Entry, rung: Rung) -> Result | Failure | None:
        outcomes = self.outcomes(entry, rung)
        fits = tuple(outcome for outcome in outcomes if isinstance(outcome, Fit))
        if len(fits) == len(outcomes):
            return Result(fits, rung.rows)
        return next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)

    def _places(self, rung: Rung) -> Iterator[tuple[Scene, int]]:
        for scene in self.scenes[: rung.folds]:
            available = len(scene.fold.train)
            yield scene, available if rung.rows >= self._all_rows else min(rung.rows, available)

    def _jobs(self, requests: Sequence[Request]) -> Iterator[Job]:
        sizes: dict[tuple[Scene, Hashable], set[int]] = defaultdict(set)
        entries = {entry.key: entry for entry, _ in requests}
        for entry, rung in requests:
            for scene, size in self._places(rung):
                if (entry.key, scene, size) in self._outcomes:
                    continue
                if refusal := oversize(entry.estimator, scene.table, size):
                    self._outcomes[entry.key, scene, size] = refusal
                else:
                    sizes[scene, entry.key].add(size)
        paths: dict[tuple[Scene, int, Hashable], dict[Hashable, list[Entry]]] = defaultdict(lambda: defaultdict(list))
        for (scene, key), wanted in sizes.items():
            entry = entries[key]
            if entry.grows and len(wanted) > 1 and not self.metric.reads_columns:
                yield Job(scene, (entry,), tuple(sorted(wanted)))
                continue
            for size in sorted(wanted):
                paths[scene, size, (key,) if entry.front is None else entry.front][entry.path].append(entry)
        for (scene, size, _), sharing in paths.items():
            yield from self._in_chunks(Job(scene, (), (size,)), list(sharing.values()))

    def _in_chunks(self, empty: Job, paths: Sequence[Sequence[Entry]]) -> Iterator[Job]:
        # A path is never cut, so timing decides only what travels together, and never a result.
        job = empty
        apart = self.runner.cache is not None and not self._seconds  # untimed fits may be long, so keep each as it ends
        for path in paths:
            seconds = self._expected_seconds(path[0], empty.sizes[0]) * len(path)
            if job.entries and (apart or job.expected_seconds + seconds > JOB_SECONDS):
                yield job
                job = empty
            job = replace(job, entries=(*job.entries, *path), expected_seconds=job.expected_seconds + seconds)
        yield job

    def _expected_seconds(self, entry: Entry, size: int) -> float:
        """From the model's own fits, or else from those of the first model measured, which is the user's."""
        rows, seconds = self._seconds.get(entry.key) or next(iter(self._seconds.values()), (size, 0.0))
        return seconds * (size / rows) ** 0.5  # small fits are mostly overhead, so time grows slower than rows

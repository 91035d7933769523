"""From labelled rows, a pool and a model or its probabilities to the rows to label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitdoctor._core.predictions import classes_in, likeliest
from fitdoctor._core.types import FloatArray, IntArray, Task
from fitdoctor._data.table import Table
from fitdoctor._learners import Learner
from fitdoctor.labeling.coverage import Neighbourhood
from fitdoctor.labeling.forests import SecondOpinion, likeness_to_dev
from fitdoctor.labeling.influence import Influence
from fitdoctor.labeling.pool import fitted, predicted_probabilities
from fitdoctor.labeling.selection import LIKE_DEV, Picks, Selection
from fitdoctor.labeling.uncertainty import AmountUncertainty, ClassUncertainty, Uncertainty
from fitdoctor.labeling.vectors import RowVectors

MOST_LABELLED = 20_000  # rows that distances are measured to
MOST_JUDGED, MOST_DEV = 20_000, 2000  # rows of the pool and of dev that are compared with each other
UNREADABLE = "Only the model can read these rows, so near copies, outliers and likeness to dev were not looked for."
NO_PROBABILITIES = "The model gives neither probabilities nor scores, so a forest's doubt stood in for its own."


@dataclass(frozen=True, eq=False, kw_only=True)
class Situation:
    task: Task
    labelled: Table  # all that may be learnt from
    sealed: Table | None  # test rows. Their targets are not read, and copies of them are not bought.
    pool: Table
    dev: Table | None
    learner: Learner | None  # None where the user brings probabilities
    given: tuple[FloatArray, Sequence[object]] | None = None  # those, and their classes
    seed: int


def choose(situation: Situation, count: int) -> Picks:
    labelled, pool, learner, seed = situation.labelled, situation.pool, situation.learner, situation.seed
    rng = np.random.default_rng(seed)
    known = labelled.take(rng.permutation(len(labelled))[:MOST_LABELLED])
    vectors = RowVectors.of(known, situation.task, learner.embeddings if learner else lambda _: None)
    if vectors is None:
        uncertainty, notes = _uncertainty(situation, known, None, None)
        rows = uncertainty.order(len(pool), rng)[:count]
        return Picks(rows.tolist(), [f"{each}." for each in uncertainty.reasons(rows, None)], [*notes, UNREADABLE])

    def vectors_of(rows: IntArray) -> FloatArray:
        return vectors(pool.take(rows).X)

    own, classes = vectors(known.X), classes_in(labelled.y) if situation.task == "classification" else None
    forest = SecondOpinion(own, known.y, classes, seed, alone=bool(learner and learner.traits.linear))
    relevance = forest.relevance if vectors.plain else np.ones(own.shape[1])
    if situation.sealed:
        own = rng.permutation(np.vstack([own, vectors(situation.sealed.X)]))
    uncertainty, notes = _uncertainty(situation, known, forest, vectors)
    like_dev = _like_dev(situation, vectors, rng) if situation.dev else None
    if like_dev is not None:
        alike = int((like_dev >= LIKE_DEV).sum())
        judged = f"{min(len(pool), MOST_JUDGED):,}{' drawn from it' * (len(pool) > MOST_JUDGED)}"
        notes.append(f"The dev rows differ from the pool, so rows like them came first: {alike:,} of {judged}.")
    selection = Selection(uncertainty, vectors_of, relevance, Neighbourhood(own * relevance, vectors.plain), like_dev)
    picks = selection.pick(uncertainty.order(len(pool), rng), count)
    return Picks(picks.rows, picks.reasons, [*notes, *picks.notes])


def _uncertainty(
    situation: Situation, known: Table, forest: SecondOpinion | None, vectors: RowVectors | None
) -> tuple[Uncertainty, list[str]]:
    labelled, pool, learner = situation.labelled, situation.pool, situation.learner
    linear, several = bool(learner and learner.traits.linear), bool(labelled.labels)
    if situation.task == "regression":
        return AmountUncertainty(forest, linear), []
    if learner is None:
        assert situation.given is not None
        return ClassUncertainty(*situation.given, several), []
    classes, model = classes_in(labelled.y), fitted(learner, labelled)
    names = labelled.labels or classes.tolist()
    if (proba := predicted_probabilities(learner, model, pool, classes)) is None:
        if forest is None or vectors is None:
            return AmountUncertainty(None, linear), ["The model gives no probabilities, so the rows are a random draw."]
        chunks = np.array_split(np.arange(len(pool)), -(-len(pool) // MOST_JUDGED))
        proba = np.vstack([forest.probabilities(vectors(pool.take(rows).X)) for rows in chunks])
        return ClassUncertainty(proba, names, several), [NO_PROBABILITIES]
    if not (vectors and vectors.plain):  # on texts and images, a forest knows less than the model
        return ClassUncertainty(proba, names, several, linear), []
    if not linear:
        return ClassUncertainty(proba, names, several, forest=forest), []
    own = vectors(known.X)
    if several or not Influence.is_affordable(len(own), own.shape[1], len(classes)):
        return ClassUncertainty(proba, names, several, linear), []
    on_known = predicted_probabilities(learner, model, known, classes)
    assert on_known is not None
    influence = Influence(own, on_known, train_error=float(np.mean(likeliest(on_known, classes) != known.y)))
    return ClassUncertainty(proba, names, several, linear, forest, influence), []


def _like_dev(situation: Situation, vectors: RowVectors, rng: np.random.Generator) -> FloatArray | None:
    pool, dev = situation.pool, situation.dev
    assert dev is not None
    judged, examples = rng.permutation(len(pool))[:MOST_JUDGED], rng.permutation(len(dev))[:MOST_DEV]
    found = likeness_to_dev(vectors(pool.take(judged).X), vectors(dev.take(examples).X), situation.seed)
    return None if found is None else np.bincount(judged, found, len(pool)).astype(float)

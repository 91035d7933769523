"""The search for remedies: try each direction, pair new structure with its penalty, confirm, then combine."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import get_args

from fitdoctor._core.limits import term_count
from fitdoctor._core.margins import MATTERS, MIN_GAIN
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import MORE_PENALTY, MORE_TERMS, NORMALIZE, RemedyKind
from fitdoctor._core.results import Fault
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import relative_gain
from fitdoctor._learners import Direction, Learner, Problem, Scope
from fitdoctor._search.racing import WORTH_ADDING, cannot_win, first_folds
from fitdoctor._search.trials import Trial
from fitdoctor._search.walk import PROGRESS, Step, half_step, walk

SCREENING_DEV_ROWS = 400  # enough to tell a hopeless candidate from a hopeful one
GROWTH = 4  # each subsample is this many times the last
MOST_SUBSAMPLES = 3
LEAST_SUBSAMPLE = 3000  # on fewer rows, the simpler model wins for that reason alone
LARGE_SUBSAMPLE = 20_000  # rows enough to choose features, and to tell that a gain is slight
FAR = 1.6  # times the user's error; such a model would get next to no weight even in a blend
COSTLY_PROGRESS = 0.015  # the fall in error that earns a costly model a further step
CATCH_UP = 0.1  # what a richer model may lose on a subsample, and still win on all rows
MOST_CONFIRMED_ON_ALL_ROWS = 2  # kinds of remedy, on a table large enough for subsamples
MOST_GOING_ON = 3  # candidates of each kind, from their first folds
MOST_SLOW_CURES = 3  # kinds of remedy for each fault that a slow model confirms on all folds
COMBINING_ROUNDS = 2
CLIPPING_TOLERANCE = 0.005  # the rise in dev error that is worth paying for safety from outliers
MOST_CLIPPED = 3  # kinds of remedy
MOST_TERM_CELLS = 30_000_000  # of a matrix with added terms, unless the table itself is larger


@dataclass(eq=False)
class Candidate:
    direction: Direction
    learner: Learner
    evaluations: dict[Fidelity, Evaluation] = field(default_factory=dict)
    superseded: bool = False
    deferred: bool = False  # as in `Trial`
    beaten_at: float | None = None  # its likely error, where its first folds showed that it cannot win

    @property
    def kind(self) -> RemedyKind:
        return self.direction.kind

    @property
    def fidelity(self) -> Fidelity:
        """The highest that it has reached."""
        return max(self.evaluations)

    @property
    def error(self) -> float:
        return self.evaluations[self.fidelity].error if self.beaten_at is None else self.beaten_at


def fidelities_of(evaluator: Evaluator) -> list[Fidelity]:
    """A few folds before all, and a subsample before every row. They end with the whole split."""
    full = evaluator.full
    folds = min(full.folds, math.ceil(SCREENING_DEV_ROWS * full.folds / len(evaluator.dev_rows)))
    subsamples = (round(full.rows / GROWTH**k) for k in range(MOST_SUBSAMPLES + 1))
    return sorted({full, *(Fidelity(folds, rows) for rows in subsamples if rows >= min(LEAST_SUBSAMPLE, full.rows))})


class RemedySearch:
    """Candidates are changes of `learner`. They are compared with `stand_in`, which is another only if it diverged."""

    def __init__(self, evaluator: Evaluator, learner: Learner, stand_in: Learner, problem: Problem) -> None:
        self._evaluator, self._learner, self._stand_in, self._problem = evaluator, learner, stand_in, problem
        self._full, self._fidelities = evaluator.full, fidelities_of(evaluator)
        self._first_folds = {costly: first_folds(evaluator, costly) for costly in (False, True)}
        self.user_model: dict[Fidelity, Evaluation] = {}
        self.candidates: list[Candidate] = []
        self.failures: list[tuple[RemedyKind, str, Failure]] = []  # each with the candidate's detail
        self.ignored: list[RemedyKind] = []  # one for each candidate whose added columns the model never read
        self.unreached: list[RemedyKind] = []  # one for each candidate that the budget or Ctrl-C left no time for

    def run(self, gain_of_features: Callable[[], float]) -> list[Trial]:
        """`gain_of_features` gives a share of dev error. It is called only where a long fit depends on it."""
        results = self._evaluator.evaluate([(self._stand_in, fidelity) for fidelity in self._fidelities])
        self.user_model = {f: r for f, r in zip(self._fidelities, results, strict=True) if isinstance(r, Evaluation)}
        self._fidelities = list(self.user_model)
        directions = [each for scope in get_args(Scope) for each in self._learner.candidates(self._problem, scope)]
        if self._evaluator.runner.budget:  # what a cut leaves out should be what is least likely to help
            likely = self.user_model[self._full].likelier_fault
            directions.sort(key=lambda each: each.kind.cures not in (likely, "mismatch", None))
        self._walk(directions)
        self._pair_with_penalties()
        self._confirm(self.candidates, gain_of_features)
        # A round on a long table takes a slow model as long as all that came before it.
        for _ in range(int(not self._learner.traits.costly) if self._subsampled else COMBINING_ROUNDS):
            if not self._combine():
                break
        if not self._subsampled:  # thousands of dev rows hold their share of outliers
            self._clip_outliers()
        return [
            Trial(
                c.kind,
                c.learner,
                c.learner.detail,
                c.learner.code,
                c.evaluations[c.fidelity],
                self.user_model[c.fidelity],
                deferred=c.deferred,
            )
            for c in self.candidates
            if not c.superseded
        ]

    @property
    def _subsampled(self) -> bool:
        return self._fidelities[0].rows < self._full.rows

    def _first_fidelity(self, direction: Direction) -> Fidelity:
        return self._fidelities[0 if direction.costly or self._subsampled else -1]

    def _ratio(self, candidate: Candidate, fidelity: Fidelity | None = None) -> float:
        """Its dev error over the user's model's."""
        fidelity = fidelity or candidate.fidelity
        before = self.user_model[fidelity].error
        return candidate.evaluations[fidelity].error / before if before > 0 else 1.0

    def _walk(self, directions: Iterable[Direction]) -> list[Candidate]:
        earlier = list(self.candidates)

        def evaluate(steps: Sequence[Step]) -> list[Candidate | Failure | None]:
            return self._race([Candidate(*step) for step in steps], earlier)

        first = {direction: self._first_fidelity(direction) for direction in directions}
        beaten = {each.learner.key: each.beaten_at for each in earlier if each.beaten_at is not None}
        unknown = [direction for direction in first if direction.start.key not in beaten]
        requests = [(self._stand_in if d.start is self._learner else d.start, first[d]) for d in unknown]
        measured = {
            direction: (start if isinstance(start, Evaluation) else self.user_model[first[direction]]).error
            for direction, start in zip(unknown, self._evaluator.evaluate(requests), strict=True)
        }
        starts = {each: measured[each] if each in measured else beaten[each.start.key] for each in first}
        diverged = self._stand_in is not self._learner
        tried = walk(starts, evaluate, start_diverged=diverged, costly_progress=COSTLY_PROGRESS)
        self.candidates += tried
        return tried

    def _race(self, candidates: Sequence[Candidate], earlier: list[Candidate]) -> list[Candidate | Failure | None]:
        """Each goes on from its first folds, unless it cannot beat the user's model or the best of its kind.

        They join `earlier`, as rivals of those to come.
        """
        goals = {each: self._first_fidelity(each.direction) for each in candidates}
        starts = {each: self._start_of_race(each.direction, goal) for each, goal in goals.items()}
        outcomes = dict(zip(candidates, self._evaluate(list(starts.items())), strict=True))
        earlier += [each for each in candidates if each.evaluations]
        racing = [each for each in candidates if each.evaluations and starts[each] != goals[each]]
        beaten = {each: rival for each in racing if (rival := self._beaten_by(each, goals[each], earlier))}
        going_on = [each for each in racing if each not in beaten]
        outcomes |= zip(going_on, self._evaluate([(each, goals[each]) for each in going_on]), strict=True)
        for each, rival in beaten.items():
            known = rival.evaluations if goals[each] in rival.evaluations else self.user_model
            each.beaten_at = known[goals[each]].error * each.error / (known[starts[each]].error or 1.0)
        return list(outcomes.values())

    def _start_of_race(self, direction: Direction, goal: Fidelity) -> Fidelity:
        if direction.shares_solver and direction.hyperparameter and not direction.costly:  # a whole curve for one fit
            return goal
        start = Fidelity(min(goal.folds, self._first_folds[direction.costly]), goal.rows)
        if direction.max_rows < math.inf and self._learner.traits.costly and goal.rows >= 2 * LEAST_SUBSAMPLE:
            # A family that is slow on many rows is often far behind a good model, which few rows can show.
            (own,) = self._evaluator.evaluate([(self._stand_in, fewer := Fidelity(goal.folds, LEAST_SUBSAMPLE))])
            if isinstance(own, Evaluation):
                self.user_model.setdefault(fewer, own)
                return fewer
        self.user_model.setdefault(start, self.user_model[goal].on_first(start.folds))
        return start

    def _beaten_by(self, candidate: Candidate, goal: Fidelity, field: Sequence[Candidate]) -> Candidate | None:
        """The candidate itself stands for the user's model."""
        at = candidate.fidelity
        result = candidate.evaluations[at]
        if at.rows < goal.rows:
            return candidate if cannot_win(result, self.user_model[at], by=1 - FAR) else None

        def may_help(each: Candidate) -> bool:
            return not cannot_win(each.evaluations[at], self.user_model[goal], by=MIN_GAIN / 2)

        if not may_help(candidate):
            return candidate
        rivals = (each for each in field if _group(each) == _group(candidate) and at in each.evaluations)
        ranked = sorted(rivals, key=lambda each: each.evaluations[at].error)
        ahead = list(islice(filter(may_help, ranked[: ranked.index(candidate)]), MOST_GOING_ON))
        if len(ahead) == MOST_GOING_ON or (ahead and cannot_win(result, ahead[0].evaluations[at], by=WORTH_ADDING)):
            return ahead[0]
        # A slow model's slight gain is not worth confirming beside a remedy that is surely better.
        slight = candidate.direction.costly and self._ratio(candidate) > 1 - MATTERS
        others = (each for each in field if each.kind.keeps_family and at in each.evaluations)
        return candidate if slight and any(cannot_win(result, each.evaluations[at]) for each in others) else None

    def _evaluate(self, wanted: Sequence[tuple[Candidate, Fidelity]]) -> list[Candidate | Failure | None]:
        candidates, requests = [each for each, _ in wanted], [(each.learner, at) for each, at in wanted]
        # The longest fits start first, and the user's model says nothing of another family's time.
        for candidate, at in wanted:
            if not candidate.kind.keeps_family:
                self._evaluator.expect(
                    candidate.learner, at.rows, candidate.learner.cost(self._problem, at.rows).seconds
                )
        outcomes: list[Candidate | Failure | None] = []
        for candidate, (_, at), result in zip(candidates, requests, self._evaluator.evaluate(requests), strict=True):
            # An estimator that picks its columns by name never sees added ones, and that is no test of them.
            may_ignore = candidate.kind == MORE_TERMS and self._learner.traits.family == "unknown"
            if may_ignore and isinstance(result, Evaluation) and result.error == self.user_model[at].error:
                self.ignored.append(candidate.kind)
                result = Failure("the model ignores added columns")  # which ends the walk in this direction
            elif isinstance(result, Evaluation):
                candidate.evaluations[at] = result
            elif result is None:
                self.unreached.append(candidate.kind)
            else:
                self.failures.append((candidate.kind, candidate.learner.detail, result))
            outcomes.append(candidate if isinstance(result, Evaluation) else result)
        return outcomes

    def _pair_with_penalties(self) -> None:
        """New terms or scales need a penalty of their own, and look useless under the old one."""
        kinds = (MORE_TERMS, NORMALIZE) if self._learner.traits.linear else (NORMALIZE,)
        penalty_alone = min((self._ratio(c) for c in self.candidates if c.kind == MORE_PENALTY), default=1.0)
        paired = self._walk(
            replace(direction, kind=candidate.kind, hyperparameter=None)
            for candidate in self.candidates
            if candidate.kind in kinds
            for direction in candidate.learner.candidates(self._problem)
            if direction.is_penalty
        )
        if penalty_alone < 1 - MIN_GAIN:  # a pair that only repeats the penalty's gain must not claim it
            bar = (1 - MIN_GAIN) * penalty_alone
            self.candidates = [c for c in self.candidates if c not in paired or self._ratio(c) < bar]

    def _confirm(self, candidates: Sequence[Candidate], gain_of_features: Callable[[], float] = lambda: 0.0) -> None:
        """Successive halving: only the hopeful best of each kind go on to more folds or rows."""
        for lower, higher in zip(self._fidelities, self._fidelities[1:], strict=False):
            by_kind: dict[RemedyKind | None, list[Candidate]] = defaultdict(list)
            eligible = (c for c in candidates if c.fidelity == lower and c.beaten_at is None)
            eligible = (c for c in eligible if self._affordable(c, higher))
            for candidate in sorted(eligible, key=self._ratio):
                by_kind[_group(candidate)].append(candidate)
            hopeful = [ranked for ranked in by_kind.values() if self._hopeful(ranked[0])]
            if lower.rows < higher.rows:
                if higher.rows == self._full.rows:
                    for best, *_ in (hopeful := hopeful[:MOST_CONFIRMED_ON_ALL_ROWS]):
                        best.deferred = self._is_slight(best) and gain_of_features() >= MATTERS
                    hopeful = [ranked for ranked in hopeful if not ranked[0].deferred]
                richer = next((ranked for kind, ranked in by_kind.items() if kind and kind.cures == "bias"), None)
                if richer and richer not in hopeful and self._catches_up(richer[0]):
                    hopeful.append(richer)
            elif self._learner.traits.costly:
                hopeful = _best_for_each_fault(hopeful)
            self._evaluate([(c, higher) for each in hopeful for c in each[: 1 if each[0].direction.costly else 2]])

    def _is_slight(self, candidate: Candidate) -> bool:
        """Whether a slow model's gain on a large subsample would not matter, even if it grew as before."""
        (*earlier, last), costly = sorted(candidate.evaluations), self._learner.traits.costly
        if not (earlier and last.rows >= LARGE_SUBSAMPLE and candidate.kind.keeps_family and costly):
            return False
        growth = max(0.0, self._ratio(candidate, earlier[-1]) - self._ratio(candidate))
        return self._ratio(candidate) - growth > 1 - MATTERS

    def _hopeful(self, candidate: Candidate) -> bool:
        gain = relative_gain(candidate.evaluations[candidate.fidelity], self.user_model[candidate.fidelity])
        return gain.value >= MIN_GAIN / 3 and gain.high >= MIN_GAIN

    def _catches_up(self, candidate: Candidate) -> bool:
        """Whether it fits its training rows better, which more rows may turn into a lower dev error."""
        changed, before = candidate.evaluations[candidate.fidelity], self.user_model[candidate.fidelity]
        return self._ratio(candidate) < 1 + CATCH_UP and changed.train.value < (1 - MIN_GAIN) * before.train.value

    def _affordable(self, candidate: Candidate, fidelity: Fidelity) -> bool:
        inputs = candidate.evaluations[candidate.fidelity].fits[0].inputs
        width = 0 if inputs.sparse else term_count(inputs.width, candidate.learner.traits.degree)
        fits_memory = width * fidelity.rows <= MOST_TERM_CELLS or width <= 2 * self._problem.inputs.width
        return fits_memory and fidelity.rows <= candidate.direction.max_rows

    def _combine(self) -> bool:
        """Add other changes to the best so far. True where that made a clearly better one."""
        in_family = [c for c in self.candidates if c.kind.keeps_family]
        best = min((c for c in in_family if c.fidelity == self._full), key=self._ratio, default=None)
        if best is None or self._ratio(best) > 1 - MIN_GAIN / 2:
            return False
        helped = {c.kind for c in in_family if self._ratio(c) < 1 - PROGRESS} - {best.kind}
        tried = self._walk(
            replace(half_step(d) if d.is_penalty else d, kind=best.kind, patient=False, hyperparameter=None)
            for d in best.learner.candidates(self._problem)
            if (d.kind in helped or not d.costly)
            and (d.is_penalty or d.hyperparameter is None or d.hyperparameter != best.direction.hyperparameter)
        )

        def beats_best(candidate: Candidate) -> bool:
            at = candidate.fidelity
            return (
                at in best.evaluations
                and candidate.beaten_at is None
                and self._ratio(candidate) < self._ratio(best, at) - PROGRESS
            )

        self._confirm(better := list(filter(beats_best, tried)))
        kept = [c for c in better if c.fidelity == best.fidelity and beats_best(c)]
        self.candidates = [c for c in self.candidates if c not in tried or c in kept]
        return any(self._ratio(c) < (1 - MIN_GAIN / 2) * self._ratio(best) for c in kept)

    def _clip_outliers(self) -> None:
        """One outlier can ruin a linear model, and dev may hold none. So clip its inputs where that costs nothing."""
        gaining = [c for c in self.candidates if c.fidelity == self._full and self._ratio(c) < 1 - MIN_GAIN]
        best_of: dict[RemedyKind, Candidate] = {}
        for candidate in sorted((c for c in gaining if c.kind.keeps_family), key=self._ratio):
            best_of.setdefault(candidate.kind, candidate)
        clipped = [
            Candidate(replace(direction, kind=kind), direction.candidates[0])
            for kind, best in list(best_of.items())[:MOST_CLIPPED]
            for direction in best.learner.candidates(self._problem, "outliers")
        ]
        self._evaluate([(each, self._full) for each in clipped])
        for candidate in (c for c in clipped if c.evaluations):
            if self._ratio(candidate) <= (1 + CLIPPING_TOLERANCE) * self._ratio(best_of[candidate.kind]):
                for other in gaining:
                    other.superseded |= other.kind == candidate.kind and self._ratio(other) <= self._ratio(candidate)
                self.candidates.append(candidate)


def _group(candidate: Candidate) -> RemedyKind | None:
    """Only the best of each group is wanted. All other families are one."""
    return candidate.kind if candidate.kind.keeps_family else None


def _best_for_each_fault(groups: Sequence[list[Candidate]]) -> list[list[Candidate]]:
    """Of groups that come best first. A slow model's lesser cures seldom change the verdict or the advice."""
    by_fault: dict[tuple[Fault | None, bool], list[list[Candidate]]] = defaultdict(list)
    for group in groups:
        by_fault[group[0].kind.cures, group[0].kind.keeps_family].append(group)
    return [group for group in groups if any(group in each[:MOST_SLOW_CURES] for each in by_fault.values())]

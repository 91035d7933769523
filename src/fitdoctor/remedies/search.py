"""The search for remedies: walk each direction, pair structure with its penalty, confirm, then combine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from fitdoctor.core.measurements import Failure, Result, Topic, Trial
from fitdoctor.judge.gains import MARGIN, relative_gain
from fitdoctor.measure.fitting import Entry
from fitdoctor.measure.study import Rung, Study
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.terms import term_count
from fitdoctor.remedies.directions import Direction, Problem, clipped, finer_penalties, other_families, within_family
from fitdoctor.remedies.families import UNKNOWN, family_of
from fitdoctor.remedies.knobs import MORE_PENALTY, MORE_TERMS, NORMALIZE
from fitdoctor.remedies.recipe import Recipe
from fitdoctor.remedies.rungs import rungs_of

PROGRESS = 0.005  # the fall in error that earns a further step
COSTLY_PROGRESS = 0.015
SETBACK = 0.04  # the rise that ends a patient walk
CATCH_UP = 0.1  # what a richer model may lose on a subsample, and still win on all rows
MOST_CONFIRMED_ON_ALL_ROWS = 2  # topics, on a table large enough for subsamples
COMBINING_ROUNDS = 2
PREMIUM = 0.005  # the rise in dev error that is worth paying for safety from outliers
MOST_INSURED = 3  # topics
MOST_CELLS = 30_000_000  # of a matrix with added terms, unless the table itself is larger
NEED_THEIR_OWN_PENALTY = (MORE_TERMS, NORMALIZE)


@dataclass(eq=False)
class Attempt:
    direction: Direction
    recipe: Recipe
    results: dict[Rung, Result] = field(default_factory=dict)
    superseded: bool = False

    @property
    def rung(self) -> Rung:
        return max(self.results)


class Search:
    """`own` is what candidates are compared with, and `recipe` what they are changes of."""

    def __init__(self, study: Study, own: Entry, recipe: Recipe, problem: Problem) -> None:
        self.study, self.own, self.recipe, self.problem = study, own, recipe, problem
        self.rungs = rungs_of(study)
        self.attempts: list[Attempt] = []
        self.failures: list[tuple[Topic, str, Failure]] = []
        self.unreached: list[Topic] = []  # for lack of time
        self._own_results: dict[Rung, Result] = {}

    def run(self, further: Iterable[Direction] = ()) -> list[Trial]:
        self._measure_own()
        directions = within_family(self.recipe, self.problem)
        self._walk(
            [*further, *directions, *clipped(self.recipe, self.problem), *other_families(self.recipe, self.problem)]
        )
        self._pair_with_penalties()
        self._confirm(self.attempts)
        for _ in range(1 if self._subsampled else COMBINING_ROUNDS):
            if not self._combine():
                break
        self._insure()
        return [self.trial(attempt) for attempt in self.attempts if not attempt.superseded]

    def trial(self, attempt: Attempt) -> Trial:
        recipe, rung = attempt.recipe, attempt.rung
        topic = attempt.direction.topic
        return Trial(topic, recipe.detail, recipe.code, recipe.estimator, attempt.results[rung], self.own_at(rung))

    def own_at(self, rung: Rung) -> Result:
        return self._own_results[rung]

    @property
    def _subsampled(self) -> bool:
        return self.rungs[0].rows < self.study.full.rows

    def _measure_own(self) -> None:
        results = self.study.measure([(self.own, rung) for rung in self.rungs])
        self._own_results = {
            r: result for r, result in zip(self.rungs, results, strict=True) if isinstance(result, Result)
        }
        self.rungs = list(self._own_results)

    def _first_rung(self, direction: Direction) -> Rung:
        return self.rungs[0 if direction.costly or self._subsampled else -1]

    def _walk(self, directions: Iterable[Direction]) -> list[Attempt]:
        """Step along all directions at once, so that the cores stay busy, each for as long as it pays."""
        made: list[Attempt] = []
        walked = dict.fromkeys(directions, 0)
        starts = self.study.measure([(self._entry(d.start), self._first_rung(d)) for d in walked])
        lowest = {
            d: (start if isinstance(start, Result) else self.own_at(self._first_rung(d))).dev.value
            for d, start in zip(walked, starts, strict=True)
        }
        while walked:
            steps = [Attempt(d, r) for d, done in walked.items() for r in d.recipes[done : done + _stride(d)]]
            going = {}
            for step, result in zip(steps, self._measure(steps), strict=True):
                direction = step.direction
                # Where the start diverged too, a larger change may be the one that trains.
                going[direction] = isinstance(result, Failure) and result.diverged and self.own is not self.recipe.entry
                if isinstance(result, Result):
                    made.append(step)
                    bar = 1 + SETBACK if direction.patient else 1 - (COSTLY_PROGRESS if direction.costly else PROGRESS)
                    going[direction] = result.dev.value < bar * lowest[direction]
                    lowest[direction] = min(lowest[direction], result.dev.value)
            walked = {d: walked[d] + _stride(d) for d, goes in going.items() if goes}
        self.attempts += made
        return made

    def _entry(self, recipe: Recipe) -> Entry:
        return self.own if recipe is self.recipe else recipe.entry

    def _measure(self, attempts: Sequence[Attempt], rung: Rung | None = None) -> list[Result | Failure | None]:
        requests = [(each.recipe.entry, rung or self._first_rung(each.direction)) for each in attempts]
        results = list(
            map(self._unless_ignored, attempts, self.study.measure(requests), (rung for _, rung in requests))
        )
        for attempt, (_, measured_on), result in zip(attempts, requests, results, strict=True):
            if isinstance(result, Result):
                attempt.results[measured_on] = result
            elif result is None:
                self.unreached.append(attempt.direction.topic)
            else:
                self.failures.append((attempt.direction.topic, attempt.recipe.detail, result))
        return results

    def _unless_ignored(self, attempt: Attempt, result: Result | Failure | None, rung: Rung) -> Result | Failure | None:
        """An estimator that picks its columns by name never sees added ones, and that is no test of them."""
        opaque = attempt.direction.topic == MORE_TERMS and family_of(self.recipe.origin.core.estimator) is UNKNOWN
        if opaque and isinstance(result, Result) and result.dev.value == self.own_at(rung).dev.value:
            return Failure("the model ignores added columns")
        return result

    def _pair_with_penalties(self) -> None:
        """New terms or scales need a penalty of their own, and look useless under the old one."""
        linear = family_of(self.recipe.origin.core.estimator).linear
        changed = [a for a in self.attempts if a.direction.topic in NEED_THEIR_OWN_PENALTY]
        penalty_alone = min((self._ratio(a) for a in self.attempts if a.direction.topic == MORE_PENALTY), default=1.0)
        paired = self._walk(
            replace(direction, topic=attempt.direction.topic, knob=None)
            for attempt in changed
            if linear or attempt.direction.topic == NORMALIZE
            for direction in within_family(attempt.recipe, self.problem)
            if direction.is_penalty
        )
        if penalty_alone < 1 - MARGIN:  # a pair that only repeats the penalty's gain must not claim it
            self.attempts = [
                a for a in self.attempts if a not in paired or self._ratio(a) < (1 - MARGIN) * penalty_alone
            ]

    def _ratio(self, attempt: Attempt, rung: Rung | None = None) -> float:
        rung = rung or attempt.rung
        own = self.own_at(rung).dev.value
        return attempt.results[rung].dev.value / own if own > 0 else 1.0

    def _confirm(self, attempts: Sequence[Attempt]) -> None:
        """Successive halving: only the hopeful best of each topic go on to more folds or rows."""
        for rung, higher in zip(self.rungs, self.rungs[1:], strict=False):
            by_topic: dict[Topic | None, list[Attempt]] = defaultdict(list)
            for attempt in sorted(
                (a for a in attempts if a.rung == rung and self._fits_in(a, higher)), key=self._ratio
            ):
                topic = attempt.direction.topic
                by_topic[topic if topic.keeps_family else None].append(attempt)
            hopeful = [best for best in by_topic.values() if self._hopeful(best[0])]
            if rung.rows < higher.rows:
                if higher.rows == self.study.full.rows:
                    hopeful = hopeful[:MOST_CONFIRMED_ON_ALL_ROWS]
                richer = (best for topic, best in by_topic.items() if topic and topic.cures == "bias")
                if (best := next(richer, None)) and best not in hopeful and self._catches_up(best[0]):
                    hopeful.append(best)
            chosen = [each for best in hopeful for each in best[: 1 if best[0].direction.costly else 2]]
            self._measure(chosen, higher)

    def _hopeful(self, attempt: Attempt) -> bool:
        gain = relative_gain(attempt.results[attempt.rung], self.own_at(attempt.rung))
        return gain.value >= MARGIN / 3 and gain.high >= MARGIN

    def _catches_up(self, attempt: Attempt) -> bool:
        """Whether it fits its training rows better, which more rows may turn into a lower dev error."""
        result, own = attempt.results[attempt.rung], self.own_at(attempt.rung)
        return self._ratio(attempt) < 1 + CATCH_UP and result.train.value < (1 - MARGIN) * own.train.value

    def _fits_in(self, attempt: Attempt, rung: Rung) -> bool:
        inputs = attempt.results[attempt.rung].fits[0].inputs
        core = attempt.recipe.origin.core
        degree = attempt.recipe.setting(f"{core.prefix}degree") if isinstance(core.estimator, LinearModel) else 1
        width = 0 if inputs.sparse else term_count(inputs.width, degree)
        fits_memory = width * rung.rows <= MOST_CELLS or width <= 2 * self.problem.inputs.width
        return fits_memory and rung.rows <= attempt.direction.most_rows

    def _combine(self) -> bool:
        """Add other changes to the best so far. True where that made a new best."""
        kin = [a for a in self.attempts if a.direction.topic.keeps_family]
        lead = min((a for a in kin if a.rung == self.study.full), key=self._ratio, default=None)
        if lead is None or self._ratio(lead) > 1 - MARGIN / 2:
            return False
        helped = {a.direction.topic for a in kin if self._ratio(a) < 1 - PROGRESS} - {lead.direction.topic}
        further = [
            replace(finer_penalties(d) if d.is_penalty else d, topic=lead.direction.topic, patient=False, knob=None)
            for d in within_family(lead.recipe, self.problem)
            if (d.topic in helped or not d.costly)
            and not (lead.direction.knob == d.knob is not None and not d.is_penalty)
        ]
        made = self._walk(further)
        better = [a for a in made if a.rung in lead.results and self._ratio(a) < self._ratio(lead, a.rung) - PROGRESS]
        self._confirm(better)
        kept = [a for a in better if a.rung == lead.rung and self._ratio(a) < self._ratio(lead) - PROGRESS]
        self.attempts = [a for a in self.attempts if a not in made or a in kept]
        return bool(kept)

    def _insure(self) -> None:
        """One outlier can ruin a linear model, and dev may hold none. So clip its inputs where that costs nothing."""
        if self._subsampled:  # thousands of dev rows hold their share of outliers
            return
        gaining = [a for a in self.attempts if a.rung == self.study.full and self._ratio(a) < 1 - MARGIN / 2]
        leads: dict[Topic, Attempt] = {}
        for attempt in sorted((a for a in gaining if a.direction.topic.keeps_family), key=self._ratio):
            leads.setdefault(attempt.direction.topic, attempt)
        insured = [
            Attempt(replace(direction, topic=topic), direction.recipes[0])
            for topic, lead in list(leads.items())[:MOST_INSURED]
            for direction in clipped(lead.recipe, self.problem)
        ]
        self._measure(insured, self.study.full)
        for attempt in insured:
            topic = attempt.direction.topic
            if attempt.results and self._ratio(attempt) <= (1 + PREMIUM) * self._ratio(leads[topic]):
                for other in gaining:
                    other.superseded |= other.direction.topic == topic and self._ratio(other) <= self._ratio(attempt)
                self.attempts.append(attempt)


def _stride(direction: Direction) -> int:
    """How many steps are taken at once."""
    if direction.is_penalty and isinstance(direction.start.origin.core.estimator, LinearModel):
        return 4 if direction.costly else len(direction.recipes)  # a path of penalties costs little more than one
    return 1 if direction.costly else 2

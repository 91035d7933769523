"""Tuning over every family: try each, vary and tune those that count, then blend."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from statistics import median

from msgspec.structs import replace as changed

from fitdoctor.core.figures import counted, figure, percent
from fitdoctor.core.measurements import Failure, Topic
from fitdoctor.judge.steps import step_to
from fitdoctor.models.kernel import MOST_ROWS, KernelModel
from fitdoctor.remedies.blends import Blender, Choice
from fitdoctor.remedies.climb import Climb
from fitdoctor.remedies.contest import Candidate, Contest
from fitdoctor.remedies.knobs import MORE_TERMS
from fitdoctor.remedies.portfolio import KERNEL, NETWORK, portfolio
from fitdoctor.remedies.recipe import Recipe

UNBUDGETED_SECONDS = 60  # nominal seconds on one core, for a search that has no budget
FOLDS_SHARE = 0.2  # of the budget, for one model of each family on all the folds used
ROWS_SHARE = 0.25  # and for the same on a single fold; past it the search uses fewer rows
LONGEST_FIT_SHARE = 0.15  # likewise, since one fit cannot be shared among cores
FINAL_SHARE = 0.4  # what a blend's final fits should keep to
PENALTY_SHARE = 0.3  # of the time left for tuning the leaders
CUT, LEAST_SAVING, LEAST_ROWS = 1.5, 0.15, 500  # rows are cut by this factor, for as long as that saves this share
SLOW = 4  # times the median family's cost; such a family waits until the others have had their turn
OUTGROWN = 3  # times the rows that a kernel machine can take
NEAR = 1.1  # times the leader's error; a family this close may yet win with other settings
MOST_TUNED_FAMILIES = 3
MOST_STRUCTURE_ROUNDS = 4
BAGGED_WEIGHT = 0.15  # a member this heavy gets a twin with another seed
BLEND = Topic("blend", "Blend models")


class Tournament:
    def __init__(self, contest: Contest, start: Recipe, networks_ready: Callable[[], bool]) -> None:
        self.contest, self.study, self.start = contest, contest.study, start
        self.notes: list[str] = []
        self._networks_ready = networks_ready
        self._blends = self.study.scenes[0].keeps_answers
        self._lines = portfolio(start, contest.problem, max(contest.final_rows), self.study.metric.name == "mae")
        budget = self.study.runner.budget
        self._core_seconds = budget * self.study.runner.workers if budget else UNBUDGETED_SECONDS
        self._shares: Counter[str] = Counter()  # each family's weight in the best blend so far

    def open(self) -> Candidate | Failure:
        """Settle the rows and folds that the search can pay for, and measure the first model of each family."""
        study, contest = self.study, self.contest
        full, scenes = study.full, study.scenes
        late = self._lines.pop(KERNEL) if full.rows > OUTGROWN * MOST_ROWS else []
        openers = self._openers()
        rows = full.rows
        while rows > CUT * LEAST_ROWS and self._too_slow(openers, rows):
            rows = round(rows / CUT)
        study.keep(scenes[:1], rows)
        core_seconds = self._core_seconds
        if study.runner.budget and len(scenes) > 1 and isinstance(self._begin(), Candidate):
            contest.measure(openers)  # one fold first, which times them on this machine
            core_seconds = min(core_seconds, study.runner.seconds_left * study.runner.workers / (1 - ROWS_SHARE))
        study.keep(scenes[: max(1, round(FOLDS_SHARE * core_seconds / self._seconds(openers, rows)))])
        if study.full.folds > 1:
            contest.candidates.clear()  # their fits are kept, and only the further folds are run
        if study.full != full:
            used = f"{study.full.folds} of {full.folds} folds" if study.full.folds < full.folds else ""
            used = " and ".join(filter(None, [used, f"{rows:,} of {full.rows:,} training rows" * (rows < full.rows)]))
            self.notes.append(f"To save time, the search used {used}.")
        if late and rows > OUTGROWN * MOST_ROWS:
            self._lines[KERNEL] = late
        elif late:  # on a subsample they would look better than they are beside models that gain from every row
            self.notes.append(f"Kernel machines were left out, since they train on {MOST_ROWS:,} rows at most.")
        contest.allowance = UNBUDGETED_SECONDS
        if isinstance(first := self._begin(), Candidate):
            self._try(openers)
        return first

    def run(self) -> Choice:
        contest, stage = self.contest, self.study.runner.progress.stage
        stage("Other settings")
        while waiting := self._next_variants():
            self._try(waiting)
        best = min(contest.candidates.values(), key=lambda each: each.error)
        contest.offer(MORE_TERMS, best, list(contest.candidates.values()))
        self._tune_leaders()
        if not self._tried(NETWORK) and not self._networks_ready():
            self.notes.append("Networks were left out until their code is compiled, which a run of a minute does.")
        if not self._blends:
            self.notes.append("The scorer reads X itself, so no blend could be judged.")
            return Choice([contest.leader], [1.0])
        stage("Blend")
        choice = self._blender().choice()
        heavy = [m.recipe for m, weight in zip(choice.members, choice.weights, strict=True) if weight >= BAGGED_WEIGHT]
        contest.measure([_reseeded(recipe) for recipe in heavy])
        return self._blend()

    def _begin(self) -> Candidate | Failure:
        (first,) = self.contest.measure([self.start], required=True)
        assert first is not None
        if isinstance(first, Candidate):
            self.contest.begin(first, "A quick, simple model comes first.")
        return first

    def _openers(self) -> list[Recipe]:
        firsts = [line[0] for name, line in self._lines.items() if line and (name != NETWORK or self._networks_ready())]
        costs = [self.contest.costs.nominal(recipe, self.study.full.rows) for recipe in firsts]
        return [recipe for recipe, cost in zip(firsts, costs, strict=True) if cost <= SLOW * median(costs)]

    def _seconds(self, recipes: list[Recipe], rows: int) -> float:
        cost = self.contest.costs.seconds if self.study.runner.budget else self.contest.costs.nominal
        return sum(cost(recipe, rows) for recipe in [self.start, *recipes])

    def _too_slow(self, recipes: list[Recipe], rows: int) -> bool:
        longest = max(self._seconds([recipe], rows) for recipe in recipes)
        budget = self.study.runner.budget or UNBUDGETED_SECONDS
        total, on_fewer = self._seconds(recipes, rows), self._seconds(recipes, round(rows / CUT))
        slow = total > ROWS_SHARE * self._core_seconds or longest > LONGEST_FIT_SHARE * budget
        return slow and on_fewer < (1 - LEAST_SAVING) * total

    def _try(self, recipes: list[Recipe]) -> None:
        self.contest.measure(recipes)
        for recipe in recipes:
            self._lines[recipe.origin.name].remove(recipe)
        self._take_stock()

    def _take_stock(self) -> None:
        best = min(self.contest.candidates.values(), key=lambda each: each.error)
        choice = self._blender().choice() if self._blends else Choice([best], [1.0])
        self._shares.clear()
        for member, weight in zip(choice.members, choice.weights, strict=True):
            self._shares[member.recipe.origin.name] += round(100 * weight)
        self.contest.plan_final_fits([member.recipe for member in choice.members])

    def _tried(self, family: str) -> list[Candidate]:
        tried = (each for each in self.contest.candidates.values() if each.recipe.origin.name == family)
        return sorted(tried, key=lambda each: each.error)

    def _promising(self) -> list[str]:
        """The families that count in the blend or are near the lead, weightiest first."""
        errors = {family: tried[0].error for family in self._lines if (tried := self._tried(family))}
        near = [f for f, error in errors.items() if self._shares[f] or error <= NEAR * min(errors.values())]
        return sorted(near, key=lambda family: (-self._shares[family], errors[family]))

    def _next_variants(self) -> list[Recipe]:
        if promising := [self._lines[family][0] for family in self._promising() if self._lines[family]]:
            late = NETWORK not in self._promising() and not self._tried(NETWORK) and self._networks_ready()
            return promising + self._lines[NETWORK][: int(late)]
        ready = (line for family, line in self._lines.items() if family != NETWORK or self._networks_ready())
        return [line[0] for line in ready if line and len(self._tried(line[0].origin.name)) < 2]

    def _tune_leaders(self) -> None:
        contest, stage = self.contest, self.study.runner.progress.stage
        leaders = (self._tried(family)[0] for family in self._promising())
        # A kernel machine has tuned its own scales and penalty.
        tunable = [each for each in leaders if not isinstance(each.recipe.origin.core.estimator, KernelModel)]
        climbs = [Climb(contest, each, self._take_stock) for each in tunable[:MOST_TUNED_FAMILIES]]
        stage("Structure")
        with contest.keeping_back(PENALTY_SHARE):
            going = climbs
            for _ in range(MOST_STRUCTURE_ROUNDS):
                going = [climb for climb in going if climb.change_structure()]
        stage("Penalty")
        for climb in climbs:
            climb.change_penalty()

    def _blender(self) -> Blender:
        return Blender(self.contest, FINAL_SHARE * (self.study.runner.budget or float("inf")))

    def _blend(self) -> Choice:
        contest, runner = self.contest, self.study.runner
        alone = Choice([contest.leader], [1.0])
        blender = Blender(contest, runner.seconds_left - runner.restart_seconds)
        choice = blender.choice()
        if len(choice.members) == 1:
            return alone
        try:
            blended, single = blender.cross_fitted()
        except (ValueError, AttributeError) as error:
            self.notes.append(f"No blend could be judged: {str(error).rstrip('.')}.")
            return alone
        if blended.dev.value > single.dev.value:
            self.notes.append(f"A blend of {counted(len(choice.members), 'model')} did no better than the best one.")
            return alone
        families: dict[str, list[float]] = {}
        for member, weight in zip(choice.members, choice.weights, strict=True):
            families.setdefault(member.recipe.origin.name, []).append(weight)
        detail = ", ".join(
            f"{name} {percent(sum(weights), 1)}" + f" ({len(weights)} forms)" * (len(weights) > 1)
            for name, weights in families.items()
        )
        step = step_to(replace(BLEND, title=f"Blend {len(choice.members)} models"), detail, blended, [], single)
        fair = f"On dev rows that had no say in the choice, the best single model scores {figure(single.dev.value)}."
        contest.steps.append(changed(step, reason=f"{fair} {step.reason}"))
        return choice


def _reseeded(recipe: Recipe) -> Recipe:
    seeds = {name: (seed + 1) % 2**32 for name, seed in recipe.origin.seeds.items()}
    return replace(recipe, origin=replace(recipe.origin, seeds=seeds))

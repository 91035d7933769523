"""Tuning over every family: try each, vary and tune those that count, then blend."""

import dataclasses
from collections import Counter, defaultdict
from statistics import median

from msgspec.structs import replace

from fitdoctor._core.formatting import counted, figure, percent
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import ADD_FEATURES, BLEND, MORE_TERMS, OTHER_VALUE
from fitdoctor._data.dataset import Dataset
from fitdoctor._evaluation.evaluation import shortfall
from fitdoctor._learners import BOOSTING, ISOTROPIC, KERNEL, NETWORK, Compilation, Learner, portfolio
from fitdoctor._search.racing import WORTH_ADDING
from fitdoctor.tuning.blends import Choice, best_blend
from fitdoctor.tuning.greedy import improve
from fitdoctor.tuning.leaderboard import Entry, Leaderboard, step_to

UNBUDGETED_SECONDS = 60  # nominal seconds on one core, for a search that has no budget
FOLDS_SHARE = 0.22  # of the budget, for one model of each family on all the folds used
ROWS_SHARE = 0.25  # and for the same on a single fold; past it the search uses fewer rows
LONGEST_FIT_SHARE = 0.15  # likewise, since one fit cannot be shared among cores
FINAL_SHARE = 0.4  # what a blend's final fits should keep to
CUT, LEAST_SAVING, LEAST_ROWS = 1.5, 0.15, 500  # rows are cut by this factor, for as long as that saves this share
SLOW = 4  # times the median family's cost; such a family waits until the others have had their turn
OUTGROWN = 3  # times the rows that a kernel machine can take
NEAR = 1.1  # times the leader's error; a family this close may yet win with other hyperparameters
CURVED = 0.5  # the best error over the linear model's
MOST_TUNED_FAMILIES = 3
MOST_STRUCTURE_ROUNDS = 4
BAGGED_WEIGHT = 0.15  # a member this heavy gets a twin with another seed


class AllFamiliesSearch:
    def __init__(self, board: Leaderboard, start: Learner, networks: Compilation) -> None:
        self.notes: list[str] = []
        self._board, self._start, self._networks = board, start, networks
        self._evaluator, self._runner = board.evaluator, board.runner
        self._can_blend = not self._evaluator.metric.needs_model
        self._untried = portfolio(board.problem, max(board.final_rows), self._evaluator.metric, start)  # by family
        budget = self._runner.budget
        self._core_seconds = budget * self._runner.workers if budget else UNBUDGETED_SECONDS
        self._blend_shares: Counter[str] = Counter()  # each family's weight in the best blend so far

    def try_each_family(self, every_fold: bool) -> Entry | Failure:
        """Settle the rows and folds that the search can pay for, and evaluate the first model of each family."""
        evaluator, runner, board = self._evaluator, self._runner, self._board
        full, contexts, kernel_rows = evaluator.full, evaluator.contexts, self._untried[KERNEL][0].traits.max_rows
        kernels = self._untried.pop(KERNEL) if full.rows > OUTGROWN * kernel_rows else []
        firsts = self._first_of_each_family()
        evaluator.restrict(contexts[:1], rows := self._affordable_rows(firsts, full.rows))
        core_seconds, probed = self._core_seconds, evaluator.full
        if runner.budget and len(contexts) > 1 and isinstance(self._begin(), Entry):
            board.evaluate(firsts)  # one fold first, which times them on this machine
            core_seconds = min(core_seconds, runner.seconds_left * runner.workers / (1 - ROWS_SHARE))
            rows = max(rows, self._affordable_rows(firsts, full.rows))
        folds = max(1, round(FOLDS_SHARE * core_seconds / self._seconds(firsts, rows)))
        evaluator.restrict(contexts if every_fold and not runner.budget else contexts[:folds], rows)
        if evaluator.full != probed:
            board.entries.clear()  # their fits are kept, and only the further folds are run
        if used := shortfall(evaluator.full, full):
            self.notes.append(f"To save time, the search used {used}.")
        if kernels and rows > OUTGROWN * kernel_rows:
            self._untried[KERNEL] = kernels
        elif kernels:  # on a subsample they would look better than they are beside models that gain from every row
            self.notes.append(f"Kernel machines were left out, since they train on {kernel_rows:,} rows at most.")
        board.allowance = UNBUDGETED_SECONDS
        if isinstance(first := self._begin(), Entry):
            self._try(firsts)
        return first

    def refine(self, data: Dataset) -> Choice:
        board = self._board
        self._add_features(data)
        self._runner.progress.stage("Other settings")
        while variants := self._next_variants():
            self._try(variants)
        kind = MORE_TERMS if board.best.learner.traits.linear else OTHER_VALUE.titled("Use other settings")
        board.offer(kind, board.best, list(board.entries.values()))
        if self._can_blend:  # a surer gain than tuning, so it comes before too
            self._reseed_heavy_members()
        # A kernel machine has tuned its own scales and penalty.
        leaders = [self._tried(family)[0] for family in self._promising() if family not in (KERNEL, ISOTROPIC)]
        improve(board, leaders[:MOST_TUNED_FAMILIES], MOST_STRUCTURE_ROUNDS, self._update_blend_shares)
        if not self._tried(NETWORK) and not self._networks.done:
            self.notes.append("Networks were left out until their code is compiled, which a run of a minute does.")
        if not self._can_blend:
            self.notes.append("The scorer reads X itself, so no blend could be judged.")
            return Choice([board.leader], [1.0])
        self._runner.progress.stage("Blend")
        self._reseed_heavy_members()
        return self._final_blend()

    def _reseed_heavy_members(self) -> None:
        choice = self._blend_so_far()
        heavy = [m.learner for m, weight in zip(choice.members, choice.weights, strict=True) if weight >= BAGGED_WEIGHT]
        self._board.evaluate([learner.reseeded() for learner in heavy])
        self._update_blend_shares()

    def _add_features(self, data: Dataset) -> None:
        """They are tried on boosting, which gains most by them. Its further models get those that helped."""
        board = self._board
        if not (tried := self._tried(BOOSTING)) or (
            BOOSTING not in self._promising() and data.split.table.time is None
        ):
            return
        board.search_features(data, best := tried[0], learn_metric=not self._tried(KERNEL))
        for addition in board.problem.additions:
            (changed,) = board.evaluate([best.learner.with_addition(addition)])
            if isinstance(changed, Entry) and changed.error < (1 - WORTH_ADDING) * best.error:
                board.offer(addition.kind, best := changed, [])
                # A series' past is news to every family, and the others find a neighbourhood by themselves.
                for family in [BOOSTING] if addition.kind == ADD_FEATURES else list(self._untried):
                    again = [] if family == BOOSTING else [entry.learner for entry in self._tried(family)[:1]]
                    self._untried[family] = [each.with_addition(addition) for each in (*again, *self._untried[family])]
        board.problem = dataclasses.replace(board.problem, additions=())
        self._update_blend_shares()

    def _begin(self) -> Entry | Failure:
        """With the first model that can be fitted and scored, since a metric may refuse one family's predictions."""
        failures: list[Failure] = []
        for learner in (self._start, *self._available()):
            (first,) = self._board.evaluate([learner], required=True)
            assert first is not None
            if isinstance(first, Entry):
                self._board.begin(
                    first, "The models before it failed." if failures else "A quick, simple model comes first."
                )
                return first
            failures.append(first)
        return failures[0]

    def _available(self) -> list[Learner]:
        """The next model of each family that has one ready."""
        return [each[0] for name, each in self._untried.items() if each and (name != NETWORK or self._networks.done)]

    def _first_of_each_family(self) -> list[Learner]:
        firsts, timings = self._available(), self._board.timings
        costs = [timings.nominal(learner, self._evaluator.full.rows).seconds for learner in firsts]
        # A kernel machine leads too often to wait.
        return [
            each
            for each, cost in zip(firsts, costs, strict=True)
            if cost <= SLOW * median(costs) or each.name == KERNEL
        ]

    def _affordable_rows(self, learners: list[Learner], rows: int) -> int:
        while rows > CUT * LEAST_ROWS and self._too_slow(learners, rows):
            rows = round(rows / CUT)
        return rows

    def _seconds(self, learners: list[Learner], rows: int) -> float:
        timings, learners = self._board.timings, [self._start, *learners]
        if self._runner.budget:
            return sum(timings.seconds(learner, rows) for learner in learners)
        return sum(timings.nominal(learner, rows).seconds for learner in learners)

    def _too_slow(self, learners: list[Learner], rows: int) -> bool:
        longest = max(self._seconds([learner], rows) for learner in learners)
        budget = self._runner.budget or UNBUDGETED_SECONDS
        total, on_fewer = self._seconds(learners, rows), self._seconds(learners, round(rows / CUT))
        slow = total > ROWS_SHARE * self._core_seconds or longest > LONGEST_FIT_SHARE * budget
        return slow and on_fewer < (1 - LEAST_SAVING) * total

    def _try(self, learners: list[Learner]) -> None:
        self._board.evaluate(learners)
        for learner in learners:
            self._untried[learner.name].remove(learner)
        self._update_blend_shares()

    def _update_blend_shares(self) -> None:
        choice = self._blend_so_far() if self._can_blend else Choice([self._board.best], [1.0])
        self._blend_shares.clear()
        for member, weight in zip(choice.members, choice.weights, strict=True):
            self._blend_shares[member.learner.name] += round(100 * weight)
        self._board.plan_final_fits([member.learner for member in choice.members])

    def _tried(self, family: str) -> list[Entry]:
        """Best first."""
        tried = (entry for entry in self._board.entries.values() if entry.learner.name == family)
        return sorted(tried, key=lambda entry: entry.error)

    def _promising(self) -> list[str]:
        """The families that count in the blend or are near the lead, weightiest first."""
        errors = {family: tried[0].error for family in self._untried if (tried := self._tried(family))}
        near = [f for f, error in errors.items() if self._blend_shares[f] or error <= NEAR * min(errors.values())]
        return sorted(near, key=lambda family: (-self._blend_shares[family], errors[family]))

    def _next_variants(self) -> list[Learner]:
        if promising := [self._untried[family][0] for family in self._promising() if self._untried[family]]:
            # Where the target is curved and has little noise, a deep network may win though a small one lost.
            curved = self._board.best.error < CURVED * self._board.steps[0].dev.value
            due = self._networks.done and len(self._tried(NETWORK)) < 1 + curved
            return list(dict.fromkeys(self._untried[NETWORK][: int(due)] + promising))
        return [learner for learner in self._available() if len(self._tried(learner.name)) < 2]

    def _blend_so_far(self) -> Choice:
        return best_blend(self._board, FINAL_SHARE * (self._runner.budget or float("inf")))[0]

    def _final_blend(self) -> Choice:
        alone = Choice([self._board.leader], [1.0])
        choice, blender = best_blend(self._board, self._board.seconds_for_final_fits)
        if len(choice.members) == 1:
            return alone
        try:
            blended, single = blender.cross_fitted()
        except (ValueError, AttributeError) as error:
            self.notes.append(f"No blend could be judged: {str(error).rstrip('.')}.")
            return alone
        if blended.error > single.error:
            self.notes.append(f"A blend of {counted(len(choice.members), 'model')} did no better than the best one.")
            return alone
        families: dict[str, list[float]] = defaultdict(list)
        for member, weight in zip(choice.members, choice.weights, strict=True):
            families[member.learner.name].append(weight)
        detail = ", ".join(
            f"{name} {percent(sum(weights), 1)}" + f" ({len(weights)} forms)" * (len(weights) > 1)
            for name, weights in families.items()
        )
        step = step_to(BLEND.titled(f"Blend {len(choice.members)} models"), detail, blended, [], single)
        fair = f"On dev rows that had no say in the choice, the best single model scores {figure(single.error)}."
        self._board.steps.append(replace(step, reason=f"{fair} {step.reason}"))
        return dataclasses.replace(choice, blended=blended)

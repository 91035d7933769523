"""The search for a model that can be fitted only a few times: follow the ladder, in large steps, on one dev set."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._core.results import Fault
from fitdoctor._evaluation.evaluation import OVERFIT_GAP, Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._learners import Learner, Problem, Scope
from fitdoctor._search.moves import SHORTER, TIGHTER, Experience, Move, lowers_rate, moves_of, pulls

LEAST_PROGRESS = 0.01  # a smaller fall in dev error is not worth a change
PRICE_OF_DOUBLING = 0.02  # the further fall that a model must bring for each doubling of a fit's cost
FLAT = 0.01  # where neither error moves by this share, the step was too small to tell
BARELY_TRAINED = 0.8  # of the constant's train error; from here the first step is twice as long
HOPELESS = 1.25  # times the best error; no penalty will make up for more
MOST_MISSES = 9  # in a row; the rest of the fits are then saved
MOST_COST = 50  # times the cost of the user's model
MOST_COST_PAST_OVERFITTING = 6  # times that of the first model that overfits; a larger one gains little, and slowly
MEMORISED = 1e-3  # of dev error; only with a train error under it can a tenth of the training be enough
CONFIRMING_SHARE, MOST_CONFIRMING = 0.22, 8  # of the fits, kept for other seeds
CLEAR_GAIN = 0.5  # half of those will confirm a gain this large


@dataclass(eq=False)
class Node:
    """A model that was tried, and how the search came to it."""

    learner: Learner
    evaluation: Evaluation
    parent: "Node | None" = None
    move: Move | None = None
    tried: dict[Hashable, int] = field(default_factory=dict)  # the length of the last step of each move from here

    @property
    def error(self) -> float:
        return self.evaluation.error

    @property
    def train(self) -> float:
        return self.evaluation.train.value

    @property
    def path(self) -> list["Node"]:
        """From the first change to this one."""
        return [*self.parent.path, self] if self.parent else []

    @property
    def kinds(self) -> list[RemedyKind]:
        return [each.kind for each in self.move.directions] if self.move else []


@dataclass(frozen=True, eq=False)
class _Step:
    start: Node
    move: Move
    length: int  # 1 takes each direction's first candidate

    @property
    def learner(self) -> Learner:
        chosen = self.move.candidates(self.length)
        names = (each.hyperparameter for each in self.move.directions)
        others = {name: each.params[name] for name, each in zip(names, chosen, strict=True) if name}
        return chosen[0].with_params(others) if len(chosen) > 1 else chosen[0]


class FewFitsSearch:
    """With `any_family`, it may go on from a model of another family. Otherwise those are only tried."""

    def __init__(
        self,
        evaluator: Evaluator,
        learner: Learner,
        first: FirstFits,
        problem: Problem,
        scopes: Sequence[Scope],
        any_family: bool = False,
    ) -> None:
        self._evaluator, self._runner, self._problem = evaluator, evaluator.runner, problem
        self._scopes, self._any_family, self._baseline = scopes, any_family, first.baseline
        self._diverged = first.divergence is not None
        self.root = self.best = Node(learner, first.user_model)
        self.nodes: list[Node] = []
        self.failures: list[tuple[RemedyKind, Learner, Failure]] = []
        self.ran_out = False  # of fits or time, with moves still open
        self._known = {learner.key}
        self._experience = Experience()
        self._urgent: list[_Step] = []
        self._misses = 0
        fits = self._runner.rows_left / evaluator.full.rows
        self._confirming = min(max(round(CONFIRMING_SHARE * fits), int(fits >= 3)), MOST_CONFIRMING)

    def run(self) -> None:
        while self._misses < MOST_MISSES and self._take(self._steps()):
            pass
        # Cost only steers the search. Its result is the best model that it met.
        clearly_better = (node for node in self.nodes if node.error < (1 - LEAST_PROGRESS) * self.best.error)
        self.best = min(filter(self._may_lead, clearly_better), key=lambda node: node.error, default=self.best)

    @property
    def sides_tried(self) -> set[Fault | None]:
        return {node.move.side for node in self.nodes if node.move and all(k.keeps_family for k in node.kinds)}

    @property
    def varied(self) -> set[str]:
        moves = (node.move for node in self.nodes if node.move)
        return {each.hyperparameter for move in moves for each in move.directions if each.hyperparameter}

    def untried(self) -> list[RemedyKind]:
        """The changes of the user's model that no fit has tested."""
        tried = {kind for node in self.nodes for kind in node.kinds} | {kind for kind, _, _ in self.failures}
        kinds = (each.kind for move in self._moves(self.root) for each in move.directions)
        return [kind for kind in dict.fromkeys(kinds) if kind not in tried]

    def _take(self, steps: Iterator[_Step]) -> bool:
        """As many as can run at once. False where none could."""
        gain = 1 - self.best.error / self.root.error if self.root.error else 0.0
        confirming = min(self._confirming, max(2, self._confirming // 2)) if gain > CLEAR_GAIN else self._confirming
        spare = int(self._runner.rows_left // self._evaluator.full.rows) - confirming
        batch = list(islice(self._new(steps), max(1, min(spare, self._runner.cluster_size))))
        if not batch or spare < 1:
            self.ran_out = bool(batch)
            return False
        full, learners = self._evaluator.full, [step.learner for step in batch]
        for step, learner in zip(batch, learners, strict=True):
            seconds = step.start.evaluation.fits[0].seconds * self._cost(learner) / self._cost(step.start.learner)
            self._evaluator.expect(learner, full.rows, seconds)
        with self._runner.reserving(min(2, confirming) * self.best.evaluation.fits[0].seconds):
            results = self._evaluator.evaluate([(learner, full) for learner in learners])
        for step, result in zip(batch, results, strict=True):
            self._learn(step, result)
        self.ran_out |= None in results
        return not self._runner.interrupted and self._runner.seconds_left > 0

    def _new(self, steps: Iterator[_Step]) -> Iterator[_Step]:
        overfit = (node for node in (self.root, *self.best.path) if node.evaluation.likelier_fault == "variance")
        limits = [MOST_COST_PAST_OVERFITTING * self._cost(node.learner) for node in islice(overfit, 1)]
        most_cost = min([MOST_COST * self._cost(self.root.learner), *limits])
        for step in steps:
            learner = step.learner
            declared = all(each.hyperparameter in self._problem.search for each in step.move.directions)
            if learner.key not in self._known and (declared or self._cost(learner) <= most_cost):
                self._known.add(learner.key)
                yield step

    def _steps(self) -> Iterator[_Step]:
        """The most promising first."""
        spare = self._runner.rows_left // self._evaluator.full.rows - self._confirming
        while self._urgent:
            yield self._urgent.pop()
        if self.nodes and (self.best is self.root or spare <= 1 or self._misses == MOST_MISSES - 1):
            for side in {"bias", "variance"} - self.sides_tried:  # no verdict without a look both ways
                yield from (_Step(self.root, move, 1) for move in self._moves(self.root) if move.side == side)
        best = self.best
        barely_trained = self._barely_trained(best)
        for move in self._experience.ordered(self._moves(best)):
            if barely_trained and pulls(move, TIGHTER) and "variance" in self.sides_tried:
                continue
            if barely_trained and move.side == "bias" and move.name not in best.tried:
                yield _Step(best, move, 2)
            if best.tried.get(move.name, 2) == 2:  # a double step may have overshot, or cost too much
                yield _Step(best, move, 1)

    def _moves(self, node: Node) -> list[Move]:
        scopes: Sequence[Scope] = self._scopes if node is self.root else ("family",)
        directions = [each for scope in scopes for each in node.learner.candidates(self._problem, scope)]
        moves = moves_of([each for each in directions if each.candidates], node.evaluation.likelier_fault)
        if node.train > MEMORISED * node.error:
            moves = [move for move in moves if len(move.directions) == 1 or not pulls(move, SHORTER)]
        if self._diverged and node is self.root:
            moves.sort(key=lambda move: not all(map(lowers_rate, move.directions)))
        return moves

    def _learn(self, step: _Step, result: Evaluation | Failure | None) -> None:
        start, move = step.start, step.move
        start.tried[move.name] = step.length
        longer = [_Step(start, move, 2 * step.length)] * (step.length < move.longest)
        if isinstance(result, Failure):
            self.failures.append((move.directions[0].kind, step.learner, result))
            # Where the start diverged too, a larger change may be the one that trains.
            self._urgent += longer * (result.diverged and self._diverged and start is self.root)
        if not isinstance(result, Evaluation):
            self._miss(move)
            return
        node = Node(step.learner, result, start, move)
        self.nodes.append(node)
        if self._may_lead(node) and node.error < (1 - self._least_progress(node, move)) * self.best.error:
            self._experience.gained(move, 1 - node.error / self.best.error)
            self.best, self._misses, self._urgent = node, 0, []
            return
        self._miss(move)
        unmoved = (
            abs(node.error - start.error) < FLAT * start.error and abs(node.train - start.train) < FLAT * start.error
        )
        if unmoved and not pulls(move, SHORTER):
            self._urgent += longer
            if move.side == "bias" and self._barely_trained(start):  # too high a rate also leaves a network stuck
                slower = (each for each in self._moves(start) if all(map(lowers_rate, each.directions)))
                self._urgent += [_Step(start, each, 2) for each in islice(slower, 1)]
        elif move.side == "bias" and start is self.best and node.train < (1 - OVERFIT_GAP) * start.train:
            # A richer model looks useless until it has a penalty of its own.
            tighter = (each for each in self._experience.ordered(self._moves(node)) if pulls(each, TIGHTER))
            self._urgent += [_Step(node, each, 1) for each in islice(tighter, int(node.error < HOPELESS * start.error))]

    def _barely_trained(self, node: Node) -> bool:
        return node.train > BARELY_TRAINED * self._baseline.train.value

    def _may_lead(self, node: Node) -> bool:
        return self._any_family or all(kind.keeps_family for step in node.path for kind in step.kinds)

    def _least_progress(self, node: Node, move: Move) -> float:
        """Of two models that err alike, the cheaper is the better, and so is the one that overfits less."""
        doublings = max(0.0, math.log2(self._cost(node.learner) / self._cost(self.best.learner)))
        one_penalty = pulls(move, TIGHTER) and len(move.directions) == 1 and node.parent is self.best
        overfits_less = one_penalty and node.evaluation.likelier_fault == "variance"
        return LEAST_PROGRESS * (not overfits_less) + PRICE_OF_DOUBLING * doublings

    def _miss(self, move: Move) -> None:
        self._experience.failed(move)
        self._misses += 1

    def _cost(self, learner: Learner) -> float:
        return learner.cost(self._problem, self._evaluator.full.rows).seconds

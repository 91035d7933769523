"""Logistic regression on a wide sparse matrix as it is, by preconditioned conjugate gradients.

A vocabulary times the classes makes millions of weights. So they are in single precision, and only one direction is
kept. A step takes two products with X, since the search along a direction needs only the logits.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fitdoctor._core.types import Array, FloatArray, IntArray, SparseMatrix
from fitdoctor.models._engine.scaling import check_squares

TOLERANCE = 1e-3  # on a step's fall in the objective, as a share of it; less no longer shows in held-out error
NO_LOSS = 1e-4  # a mean loss this small is as good as 0, which separable rows never reach without a penalty
MOST_STEPS = 500
MOST_LINE_STEPS = 20
MOST_LOGIT_CHANGE = 10.0  # in a first guess: the curvature where it starts tells nothing of what lies further


class ConjugateGradients:
    """Minimises Σ cross-entropy + λ/2·‖W‖². W is (columns + 1) × logits, the intercepts last."""

    def __init__(self, X: SparseMatrix, codes: IntArray, classes: int, weights: FloatArray) -> None:
        X = sparse.csr_array(X, dtype=np.float32)
        self.X = sparse.hstack([X, sparse.csr_array(np.ones((len(codes), 1), np.float32))], "csr")
        self.weights = weights.astype(np.float32)[:, None]
        self.one_hot = codes[:, None] == np.arange(1 if classes == 2 else 0, classes)
        squared = sparse.csr_array((self.X.data**2, self.X.indices, self.X.indptr), self.X.shape)
        self.squares = squared.T @ self.weights
        check_squares(self.squares)
        self.W = np.zeros((self.X.shape[1], self.one_hot.shape[1]), np.float32)
        self.logits = np.zeros(self.one_hot.shape, np.float32)

    def solve(self, l2: float) -> bool:
        W, (loss, p) = self.W, self._loss(self.logits)
        direction, last_gradient, last_size, small_steps = np.zeros_like(W), np.zeros_like(W), np.inf, 0
        for _ in range(MOST_STEPS):
            gradient = self.X.T @ ((p - self.one_hot) * self.weights)
            gradient[:-1] += l2 * W[:-1]
            # The Hessian's diagonal puts numbers, common words and rare words on one footing.
            diagonal = self.squares * float(np.average((p * (1 - p)).mean(axis=1), weights=self.weights[:, 0]))
            diagonal[:-1] += l2
            scaled = gradient / (diagonal + 1e-9)
            if not (size := _dot(scaled, gradient)):
                return True
            direction *= max(0.0, (size - _dot(scaled, last_gradient)) / last_size)  # Polak and Ribière's rule
            direction -= scaled
            if (slope := _dot(direction, gradient)) >= 0:
                direction, slope = -scaled, -size
            last_gradient, last_size = gradient, size
            fall, loss, p = self._advance(direction, slope, l2, loss, p)
            objective = loss + l2 / 2 * _dot(W[:-1], W[:-1]) + NO_LOSS * self.weights.sum()
            if (small_steps := small_steps + 1 if fall < TOLERANCE * objective else 0) == 2:
                return True
        return False

    def _advance(
        self, direction: FloatArray, slope: float, l2: float, loss: float, p: FloatArray
    ) -> tuple[float, float, FloatArray]:
        """Move to about the lowest point on the line. Returns the objective's fall, and the new loss and p."""
        change = self.X @ direction
        along, square = l2 * _dot(self.W[:-1], direction[:-1]), l2 * _dot(direction[:-1], direction[:-1])
        weighted, enough = change * self.weights, 0.1 * abs(slope)
        reach = MOST_LOGIT_CHANGE / (float(np.abs(change).max()) or 1.0)
        low, high, length, at = 0.0, np.inf, 0.0, p
        best = (0.0, loss, p, length)
        for _ in range(MOST_LINE_STEPS):  # Newton's method, kept within a bracket
            moved = at * change
            curvature = _dot(moved, weighted) - _dot(moved.sum(axis=1) ** 2, self.weights) + square
            length = min(length - slope / max(curvature, 1e-30), 2 * length + reach)
            length = length if low < length < high else (low + min(high, 2 * low + reach)) / 2
            new_loss, at = self._loss(self.logits + length * change)
            if (fall := loss - new_loss - length * (along + length * square / 2)) > best[0]:
                best = (fall, new_loss, at, length)
            slope = _dot(at - self.one_hot, weighted) + along + length * square
            if abs(slope) < enough:
                break
            low, high = (length, high) if slope < 0 else (low, length)
        self.W += best[-1] * direction
        self.logits += best[-1] * change
        return best[:-1]

    def _loss(self, logits: FloatArray) -> tuple[float, FloatArray]:
        """The summed cross-entropy, and the probabilities."""
        binary = logits.shape[1] == 1
        top = np.maximum(logits, 0) if binary else logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits - top, -40))  # subnormal numbers would slow every product
        mass = odds + np.exp(-top) if binary else odds.sum(axis=1, keepdims=True)
        losses = np.log(mass) + (top - (logits * self.one_hot).sum(axis=1, keepdims=True))
        odds /= mass
        return float((losses * self.weights).sum(dtype=float)), odds


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b))


def sparse_logistic_path(
    X: SparseMatrix, codes: IntArray, classes: int, weights: FloatArray, penalties: Sequence[float]
) -> tuple[list[tuple[FloatArray, FloatArray]], bool]:
    """The coefficients and intercepts for each penalty, and whether all of them converged."""
    scale = float(weights.mean())  # so that single precision holds weights of any size
    solver, solutions, converged = ConjugateGradients(X, codes, classes, weights / scale), {}, True
    for l2 in sorted(set(penalties), reverse=True):
        converged &= solver.solve(float(l2) / scale)
        solutions[l2] = solver.W[:-1].copy().T, solver.W[-1].astype(float)
    return [solutions[l2] for l2 in penalties], converged

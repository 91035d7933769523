"""Logistic regression on normalised columns: Σ cross-entropy + λ/2·‖W‖², with one logit for two classes.

Penalties are solved from the largest down, each starting from the last solution. Small problems use Newton's
method, and reuse a Hessian while it gives fast progress. Large ones use L-BFGS.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize, sparse

from fitdoctor._core.types import FloatArray, IntArray, Matrix
from fitdoctor.models._engine.scaling import mean_and_deviation

MOST_NEWTON_PARAMETERS = 300  # past this a Hessian costs more than the iterations that it saves
TOLERANCE = 1e-12  # on the Newton decrement, which predicts the next step's fall in mean loss
HESSIAN_REUSE = 0.01  # a Hessian is kept while each step shrinks the decrement by this factor
MOST_NEWTON_STEPS = 200
MOST_LBFGS_STEPS = 1000
LBFGS_TOLERANCE = 1e-5  # on the mean gradient


class Objective:
    """The mean loss and its derivatives. Parameters are logits × (columns + 1), the intercept last."""

    def __init__(self, X: Matrix, codes: IntArray, classes: int, weights: FloatArray) -> None:
        self.mean, self.deviation = mean_and_deviation(X, weights)
        self.total = float(weights.sum())
        self.shares = weights / self.total
        self.one_hot = (codes == np.arange(1 if classes == 2 else 0, classes)[:, None]).astype(float)
        self.shape = (len(self.one_hot), X.shape[1] + 1)
        self.penalised = np.append(np.ones(X.shape[1]), 0.0)
        if sparse.issparse(X):  # centring would fill it, so it is centred inside each product
            self.Z = sparse.hstack([X @ sparse.diags_array(1 / self.deviation), np.ones((len(codes), 1))], "csr")
            self.offset = np.append(self.mean / self.deviation, 0.0)
        else:
            self.Z = np.ones((len(codes), self.shape[1]))
            np.subtract(X, self.mean, out=self.Z[:, :-1])
            self.Z[:, :-1] /= self.deviation
            self.offset = np.zeros(self.shape[1])

    def data_term(self, W: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """The mean cross-entropy, its gradient, and the probabilities."""
        logits = W @ self.Z.T - (W @ self.offset)[:, None]
        top = logits.max(axis=0) if len(W) > 1 else np.maximum(logits[0], 0)
        odds = np.exp(logits - top)
        mass = odds.sum(axis=0) if len(W) > 1 else odds[0] + np.exp(-top)
        loss = self.shares @ (np.log(mass) + top - np.einsum("kr,kr->r", logits, self.one_hot))
        probabilities = odds / mass
        residuals = (probabilities - self.one_hot) * self.shares
        return float(loss), residuals @ self.Z - np.outer(residuals.sum(axis=1), self.offset), probabilities

    def with_penalty(self, W: FloatArray, l2: float, loss: float, gradient: FloatArray) -> tuple[float, FloatArray]:
        shrink = l2 / self.total * self.penalised * W
        return loss + float(np.vdot(shrink, W)) / 2, (gradient + shrink).ravel()

    def hessian(self, probabilities: FloatArray) -> FloatArray:
        """The Hessian of the data term."""
        logits, width = self.shape
        hessian = np.empty((logits, width, logits, width))
        for i, p in enumerate(probabilities):
            for j in range(i + 1):
                scaled = self.Z * np.sqrt(self.shares * p * (1 - p if i == j else probabilities[j]))[:, None]
                hessian[i, :, j] = hessian[j, :, i] = (1 if i == j else -1) * (scaled.T @ scaled)
        return hessian.reshape(logits * width, -1)

    def for_raw_columns(self, W: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The coefficients (logits × columns) and the intercepts."""
        if len(W) > 1:  # one shift of every logit changes nothing, so choose the weights that sum to zero
            W = W - W.mean(axis=0)
        coefficients = W[:, :-1] / self.deviation
        return coefficients, W[:, -1] - coefficients @ self.mean


class Newton:
    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.W = np.zeros(objective.shape)
        self.loss, self.gradient, self.probabilities = objective.data_term(self.W)
        self.curvature = objective.hessian(self.probabilities)

    def solve(self, l2: float) -> bool:
        objective, last_decrement = self.objective, np.inf
        for _ in range(MOST_NEWTON_STEPS):
            value, gradient = objective.with_penalty(self.W, l2, self.loss, self.gradient)
            step = self._step(l2, gradient)
            if (decrement := -float(gradient @ step)) < TOLERANCE:
                return True
            if decrement > HESSIAN_REUSE * last_decrement:
                self.curvature = objective.hessian(self.probabilities)
                step = self._step(l2, gradient)
                decrement = -float(gradient @ step)
            last_decrement = decrement
            for length in 0.5 ** np.arange(30):
                W = self.W + length * step.reshape(objective.shape)
                loss, slope, probabilities = objective.data_term(W)
                if objective.with_penalty(W, l2, loss, slope)[0] < value - 1e-4 * length * decrement:
                    self.W, self.loss, self.gradient, self.probabilities = W, loss, slope, probabilities
                    break
            else:
                return True  # no step lowers the loss in floating point
        return False

    def _step(self, l2: float, gradient: FloatArray) -> FloatArray:
        # The small ridge covers directions that change no probability, such as one shift of every logit.
        ridge = np.tile(self.objective.penalised, len(self.W)) * l2 / self.objective.total + 1e-11
        return -np.linalg.solve(self.curvature + np.diag(ridge), gradient)


class Lbfgs:
    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.W = np.zeros(objective.shape)
        self.axes: tuple[FloatArray, FloatArray] | None = None
        Z = objective.Z
        if not sparse.issparse(Z) and Z.shape[1] <= len(Z):
            self.axes = linalg.eigh(Z.T @ (Z * objective.shares[:, None]), check_finite=False)

    def solve(self, l2: float) -> bool:
        objective, start = self.objective, self.W
        whiten = self._whitening(l2)

        def moved(step: FloatArray) -> FloatArray:
            return start + step.reshape(objective.shape) @ whiten

        def objective_at(step: FloatArray) -> tuple[float, FloatArray]:
            W = moved(step)
            value, gradient = objective.with_penalty(W, l2, *objective.data_term(W)[:2])
            return value, (gradient.reshape(objective.shape) @ whiten.T).ravel()

        options = {"maxiter": MOST_LBFGS_STEPS, "gtol": LBFGS_TOLERANCE, "ftol": 1e-12}
        result = optimize.minimize(objective_at, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
        self.W = moved(result.x)
        return bool(result.nit < MOST_LBFGS_STEPS)

    def _whitening(self, l2: float) -> Matrix:
        """Axes along which the objective is about equally curved. Correlated terms converge far sooner on them."""
        if self.axes is None:
            return sparse.eye_array(self.objective.shape[1], format="csr")
        variances, directions = self.axes
        typical_curvature = 0.02  # p(1 − p), once most rows are fitted well
        curvature = np.maximum(variances, 0) + l2 / self.objective.total / typical_curvature + 1e-6
        return (directions / np.sqrt(curvature)).T


def logistic_path(
    X: Matrix, codes: IntArray, classes: int, weights: FloatArray, penalties: Sequence[float]
) -> tuple[list[tuple[FloatArray, FloatArray]], bool]:
    """The coefficients and intercepts for each penalty, and whether all of them converged."""
    objective = Objective(X, codes, classes, weights)
    small = not sparse.issparse(X) and objective.shape[0] * objective.shape[1] <= MOST_NEWTON_PARAMETERS
    solver = Newton(objective) if small else Lbfgs(objective)
    solutions, converged = {}, True
    for l2 in sorted(set(penalties), reverse=True):
        converged &= solver.solve(l2)
        solutions[l2] = objective.for_raw_columns(solver.W)
    return [solutions[l2] for l2 in penalties], converged

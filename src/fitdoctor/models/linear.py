"""Linear and logistic regression as the method defines them: polynomial terms, then normalisation, then λ."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import Tags, assert_all_finite, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.limits import MOST_CELLS, MOST_LINEAR_WEIGHTS, check_limit
from fitdoctor._core.threads import map_blocks
from fitdoctor._core.types import Array, FloatArray, Matrix, TableLike
from fitdoctor.models._engine.logistic import logistic_path
from fitdoctor.models._engine.ridge import ridge_prefixes
from fitdoctor.models._engine.sparse_logistic import sparse_logistic_path
from fitdoctor.models.inputs import as_input_error, check_terms, checked_weights

# Terms are made for this much of a table at a time, so that any table can be predicted.
SCORED_CELLS, LEAST_SCORED_ROWS = 500_000, 200


class LinearModel(BaseEstimator):
    """What both estimators share. `coef_` and `intercept_` apply to the terms as they are, not normalised."""

    l2: float
    degree: int
    scale_sparse: bool = True  # a model file may lack it
    coef_: FloatArray
    intercept_: float | FloatArray

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        (fitted,) = self._path(X, y, sample_weight, [self.l2])
        self.coef_, self.intercept_ = fitted.coef_, fitted.intercept_
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        # scikit-learn reads the signature at every call, which is a twentieth of a long path of penalties.
        if type(self) not in (LinearRegressor, LinearClassifier):
            return dict(super().get_params(deep))
        return {"degree": self.degree, "l2": self.l2, "scale_sparse": self.scale_sparse}

    def _path(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None, penalties: Sequence[float]
    ) -> list[Self]:
        raise NotImplementedError

    def _prepare(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        penalties: Sequence[float],
        check_finite: bool = True,
    ) -> tuple[Matrix, Array, FloatArray]:
        for l2 in penalties:
            if not isinstance(l2, Real) or not 0 <= float(l2) < np.inf:
                raise InputError(f"l2 must be a number from 0 upward, not {l2!r}.")
        if not isinstance(self.degree, Integral) or self.degree < 1:
            raise InputError(f"degree must be a whole number from 1 upward, not {self.degree!r}.")
        with as_input_error():
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=self._dtypes(X), ensure_all_finite=check_finite)
        check_terms(0 if sparse.issparse(X) else len(y), X.shape[1], int(self.degree))
        if sparse.issparse(X) and self.degree > 1:
            check_terms(len(y), X.nnz // len(y), int(self.degree))  # only a row's nonzero entries are multiplied
        return self._terms(X), y, checked_weights(sample_weight, len(y))

    def _unscaled(self, X: TableLike) -> bool:
        return sparse.issparse(X) and not self.scale_sparse

    def _dtypes(self, X: TableLike) -> list[type]:
        return [np.float64, np.float32] if self._unscaled(X) else [np.float64]

    def _terms(self, X: Matrix) -> Matrix:
        if self.degree == 1:
            return X
        expand = PolynomialFeatures(self.degree, include_bias=False).set_output(transform="default")
        return expand.fit_transform(X)

    def _fitted_copy(self, l2: float, coef: FloatArray, intercept: float | FloatArray) -> Self:
        model = copy.copy(self)
        model.l2, model.coef_, model.intercept_ = l2, coef, intercept
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(RegressorMixin, LinearModel):
    """Least squares with an L2 penalty, on normalised polynomial terms.

    Parameters
    ----------
    l2 : float
        The penalty λ, from 0 upward. The intercept is not penalised.
    degree : int
        The degree of the polynomial terms, interactions included.
    scale_sparse : bool
        Whether the columns of a sparse matrix are normalised too. Turn it off for TF-IDF, where normalising
        would give a word that was seen twice as much weight as a common one.

    Attributes
    ----------
    coef_, intercept_
        They apply to the terms as they are, not normalised.

    Examples
    --------
    >>> model = fitdoctor.LinearRegressor(degree=2).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    >>> model.predict([[5]]).round(6).tolist()
    [25.0]
    """

    def __init__(self, l2: float = 0.0, degree: int = 1, *, scale_sparse: bool = True) -> None:
        self.l2 = l2
        self.degree = degree
        self.scale_sparse = scale_sparse

    def predict(self, X: TableLike) -> FloatArray:
        return scores_of([self], X)[0]

    def _path(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None, penalties: Sequence[float]
    ) -> list[Self]:
        return next(self._prefixes(X, y, sample_weight, penalties, None))

    def _prefixes(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        penalties: Sequence[float],
        sizes: Sequence[int] | None,
    ) -> Iterator[list[Self]]:
        # Where every cell enters the sums of squares, those show a gap, which saves a pass over X.
        summed = self.degree == 1 and sample_weight is None and not sparse.issparse(X)
        terms, y, weights = self._prepare(X, y, sample_weight, penalties, check_finite=not summed)
        path = ridge_prefixes(terms, np.asarray(y, float), weights, penalties, sizes or [len(y)], self.scale_sparse)
        try:
            with np.errstate(invalid="ignore"):
                solved = list(path)
        except InputError:
            self._prepare(X, y, sample_weight, penalties)  # it names the gap, where that was the cause
            raise
        for coefs, intercepts in solved:
            yield [self._fitted_copy(*each) for each in zip(penalties, coefs, intercepts.tolist(), strict=True)]


def labels_from(scores: FloatArray, classes: Array) -> Array:
    return classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


def probabilities_from(scores: FloatArray) -> FloatArray:
    if scores.ndim > 1:
        return softmax(scores, axis=1)
    positive = expit(scores)
    return np.column_stack([1 - positive, positive])


class LinearClassifier(ClassifierMixin, LinearModel):
    """Logistic regression with an L2 penalty, on normalised polynomial terms.

    Parameters
    ----------
    l2 : float
        The penalty λ, from 0 upward. The intercept is not penalised.
    degree : int
        The degree of the polynomial terms, interactions included.
    scale_sparse : bool
        Whether the columns of a sparse matrix are normalised too. Turn it off for TF-IDF, where normalising
        would give a word that was seen twice as much weight as a common one.

    Attributes
    ----------
    coef_, intercept_
        They apply to the terms as they are, not normalised.

    Examples
    --------
    >>> model = fitdoctor.LinearClassifier().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[0.5], [2.5]]).tolist()
    ['no', 'yes']
    """

    def __init__(self, l2: float = 1.0, degree: int = 1, *, scale_sparse: bool = True) -> None:
        self.l2 = l2
        self.degree = degree
        self.scale_sparse = scale_sparse

    def predict(self, X: TableLike) -> Array:
        return labels_from(self.decision_function(X), self.classes_)

    def predict_proba(self, X: TableLike) -> FloatArray:
        return probabilities_from(self.decision_function(X))

    def decision_function(self, X: TableLike) -> FloatArray:
        return scores_of([self], X)[0]

    def _path(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None, penalties: Sequence[float]
    ) -> list[Self]:
        terms, y, weights = self._prepare(X, y, sample_weight, penalties)
        with as_input_error():
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The training rows hold only one class. Give rows of at least two.")
        if (classes := len(self.classes_)) > 2:
            fix = "Merge rare classes, or use fewer rows or columns."
            check_limit(classes * len(y), MOST_CELLS, f"{classes:,} classes in {len(y):,} rows make", "cells", fix)
            cause = f"{classes:,} classes on {terms.shape[1]:,} columns need"
            check_limit(classes * terms.shape[1], MOST_LINEAR_WEIGHTS, cause, "weights", fix)
        path = sparse_logistic_path if self._unscaled(terms) else logistic_path
        solutions, converged = path(terms, codes, len(self.classes_), weights, penalties)
        if not converged:
            warnings.warn("Logistic regression did not converge. Raise l2.", ConvergenceWarning, stacklevel=3)
        return [self._fitted_copy(l2, *solution) for l2, solution in zip(penalties, solutions, strict=True)]


def is_plain_linear(model: object) -> TypeGuard[LinearModel]:
    """Whether the functions below may replace its methods. A subclass may have overridden `fit` or `predict`."""
    return type(model) in (LinearRegressor, LinearClassifier)


def fit_path(
    models: Sequence[LinearModel], X: TableLike, y: ArrayLike, weights: FloatArray | None
) -> Sequence[LinearModel]:
    """Fit models that differ only in λ, sharing the work."""
    return clone(models[0])._path(X, y, weights, [model.l2 for model in models])


def fit_prefixes(
    models: Sequence[LinearRegressor], X: TableLike, y: ArrayLike, weights: FloatArray | None, sizes: Sequence[int]
) -> Iterator[Sequence[LinearModel]]:
    """`fit_path` on the first rows of X, for each of the rising sizes."""
    return clone(models[0])._prefixes(X, y, weights, [model.l2 for model in models], sizes)


def scores_of(models: Sequence[LinearModel], X: TableLike) -> list[FloatArray]:
    """The linear scores of models that were fitted together, from one pass over X."""
    first = models[0]
    check_is_fitted(first, "coef_")
    coefficients = np.vstack([model.coef_ for model in models])
    intercepts = np.hstack([model.intercept_ for model in models])[:, None]
    with as_input_error(), np.errstate(invalid="ignore"):
        X = validate_data(first, X, reset=False, accept_sparse="csr", dtype=first._dtypes(X), ensure_all_finite=False)
        scores = np.empty((len(coefficients), X.shape[0]))

        def score(rows: slice) -> None:
            np.add(coefficients @ first._terms(X[rows]).T, intercepts, out=scores[:, rows])

        whole = sparse.issparse(X) and first.degree == 1
        length = X.shape[0] if whole else max(LEAST_SCORED_ROWS, SCORED_CELLS // coefficients.shape[1])
        list(map_blocks(score, list(gen_batches(X.shape[0], length))))
        if not (np.isfinite(scores[0]).all() and coefficients[0].all()):  # or else X is finite, which saves a pass
            assert_all_finite(X, estimator_name=type(first).__name__, input_name="X")
    return [block[0] if len(block) == 1 else block.T for block in np.split(scores, len(models))]

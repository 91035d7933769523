"""The rows of FAMILIES for steps that set a model's capacity, wherever they stand in a pipeline."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

from fitdoctor._core.limits import term_count
from fitdoctor._core.remedies import FEWER_FEATURES, MORE_FEATURES, MORE_TERMS, RICHER_MODEL, SIMPLER_MODEL
from fitdoctor._learners.sklearn.hyperparameters import (
    HIGHER,
    LOWER,
    Factors,
    Family,
    Hyperparameter,
    Option,
    Params,
    Shape,
    Values,
)

FEW_TERMS = 250  # more take long to fit, and seldom help
USUAL_VOCABULARY = 10_000  # stands for its size, where the final estimator's columns do not show that
LONGEST_NGRAMS = {"word": 3, "char": 6, "char_wb": 6}  # longer ones seldom come twice
FEWER_COLUMNS = FEWER_FEATURES.titled("Keep fewer columns or components")
SMALLER_VOCABULARY = FEWER_FEATURES.titled("Use a smaller vocabulary")
LARGER_VOCABULARY = MORE_FEATURES.titled("Use a larger vocabulary")


def _whole(value: object, shape: Shape) -> object:
    return value if isinstance(value, Integral) else "unknown"


def _limit(value: object, shape: Shape) -> object:
    return None if value is None else _whole(value, shape)


def _rows(value: float, shape: Shape) -> float:
    return value * shape.rows if isinstance(value, float) else value


def _words_in_use(limit: int | None, shape: Shape) -> float:
    return min(limit or math.inf, shape.encoded_width or limit or USUAL_VOCABULARY)


def _learns_vocabulary(params: Params) -> bool:
    return params["vocabulary"] is None


def _other_ngrams(params: Params, sign: int) -> list[Params]:
    """The longest n-gram, by one and then by two."""
    (shortest, longest), most = params["ngram_range"], LONGEST_NGRAMS.get(str(params["analyzer"]), 0)
    ends = (longest + sign, longest + 2 * sign) if most and params.get("vocabulary") is None else ()
    return [{"ngram_range": (shortest, end)} for end in ends if shortest <= end <= max(most, longest)]


def _larger_shares(params: Params) -> list[Params]:
    """Of the variance that PCA keeps. Near 1, the steps are finer than `Values` takes."""
    now = params["n_components"]
    return [{"n_components": share} for share in (0.9, 0.99, 0.999) if isinstance(now, float) and share > now]


def _vocabulary(name: str, **more: Any) -> tuple[Hyperparameter, Hyperparameter]:
    """Each way on its own: a smaller limit does nothing unless it is under the number of words that there are."""
    sizes = Values(30, 100, 300, 1000, 3000, 10_000, 30_000, None)
    larger = Hyperparameter(name, HIGHER, sizes, None, LARGER_VOCABULARY, patient=False, read=_limit, **more)
    return larger, replace(larger, to_simpler=SMALLER_VOCABULARY, to_richer=None, read=_words_in_use)


def _count(name: str, high: int, things: str, **more: Any) -> Hyperparameter:
    fewer, more_of_them = FEWER_FEATURES.titled(f"Use fewer {things}"), MORE_FEATURES.titled(f"Use more {things}")
    values = Factors(2, 2, high, steps=5, whole=True)
    return Hyperparameter(name, HIGHER, values, fewer, more_of_them, patient=False, read=_whole, **more)


DEGREE = Hyperparameter(
    "degree",
    HIGHER,
    Values(1, 2, 3, 4, 6, 8),
    FEWER_FEATURES.titled("Use fewer terms"),
    MORE_TERMS,
    allowed=lambda degree, shape: degree == 1 or term_count(shape.width, degree) <= FEW_TERMS,
)
NGRAMS = (
    Option(FEWER_FEATURES.titled("Use shorter n-grams"), lambda params: _other_ngrams(params, LOWER)),
    Option(MORE_FEATURES.titled("Use longer n-grams"), lambda params: _other_ngrams(params, HIGHER)),
)
BUCKETS = Hyperparameter(
    "n_features",
    HIGHER,
    Values(*(2**k for k in range(6, 21, 2))),
    FEWER_FEATURES.titled("Hash into fewer columns"),
    MORE_FEATURES.titled("Hash into more columns"),
    patient=False,
)
COMPONENTS = Hyperparameter(
    "n_components",
    HIGHER,
    Factors(2, 1, 5000, steps=5, whole=True),
    FEWER_COLUMNS,
    MORE_FEATURES,
    read=_whole,
    allowed=lambda count, shape: count <= (shape.rows if shape.has_text else min(shape.width, shape.rows)),
)
EXPLAINED_SHARE = Hyperparameter(
    "n_components",
    HIGHER,
    Values(0.25, 0.5, 0.75, 0.95),
    FEWER_COLUMNS,
    None,
    applies=lambda params: isinstance(params["n_components"], float),
)
KERNEL_FEATURES = (
    _count("n_components", 3200, "components", allowed=lambda count, shape: count <= shape.rows),
    Hyperparameter(
        "gamma",
        HIGHER,
        Factors(3, 1e-7, 1e3, steps=8),
        SIMPLER_MODEL.titled("Widen the kernel"),
        RICHER_MODEL.titled("Narrow the kernel"),
        read=lambda value, shape: 1 / shape.width if value is None else value,
        applies=lambda params: params.get("kernel", "rbf") in ("rbf", "poly", "sigmoid", "laplacian"),
    ),
)

TRANSFORMERS: dict[str, Family] = {
    "sklearn.PolynomialFeatures": Family("terms", (DEGREE,)),
    "sklearn.SplineTransformer": Family(
        "splines",
        (
            Hyperparameter(
                "n_knots",
                HIGHER,
                Values(2, 3, 5, 8, 14, 24),
                FEWER_FEATURES.titled("Use fewer knots"),
                MORE_TERMS.titled("Use more knots"),
                applies=lambda params: isinstance(params.get("knots", ""), str),
            ),
        ),
    ),
    "sklearn.PCA": Family(
        "selection",
        (COMPONENTS, EXPLAINED_SHARE),
        (Option(MORE_FEATURES, _larger_shares),),
    ),
    "sklearn.TruncatedSVD sklearn.IncrementalPCA sklearn.NMF sklearn.MiniBatchNMF sklearn.FastICA"
    " sklearn.LatentDirichletAllocation sklearn.GaussianRandomProjection sklearn.SparseRandomProjection"
    " sklearn.FactorAnalysis sklearn.SelectKBest sklearn.FeatureAgglomeration sklearn.SelectFromModel": Family(
        "selection",
        tuple(replace(COMPONENTS, name=name) for name in ("n_components", "k", "n_clusters", "max_features")),
    ),
    "sklearn.SelectPercentile": Family(
        "selection",
        (Hyperparameter("percentile", HIGHER, Values(1, 3, 10, 25, 50, 100), FEWER_COLUMNS, MORE_FEATURES),),
    ),
    "sklearn.Nystroem sklearn.RBFSampler sklearn.KernelPCA": Family("kernel features", KERNEL_FEATURES),
    "sklearn.KBinsDiscretizer": Family("bins", (_count("n_bins", 256, "bins"),)),
    "sklearn.OneHotEncoder": Family(
        "levels",
        (
            _count("max_categories", 5000, "levels"),
            Hyperparameter(
                "min_frequency",
                LOWER,
                Values(1, 3, 10, 30, 100),
                FEWER_FEATURES.titled("Merge more rare levels"),
                MORE_FEATURES.titled("Merge fewer rare levels"),
                patient=False,
                read=_rows,
                applies=lambda params: params["min_frequency"] is not None,
            ),
        ),
    ),
    "sklearn.CountVectorizer": Family(
        "vocabulary",
        (
            *_vocabulary("max_features", applies=_learns_vocabulary),
            Hyperparameter(
                "min_df",
                LOWER,
                Values(1, 2, 5, 10, 30, 100),
                FEWER_FEATURES.titled("Drop rare words"),
                MORE_FEATURES.titled("Keep rarer words"),
                patient=False,
                read=_rows,
                allowed=lambda texts, shape: texts <= max(1, shape.rows / 20),
                applies=_learns_vocabulary,
            ),
        ),
        NGRAMS,
    ),
    "sklearn.HashingVectorizer sklearn.FeatureHasher": Family("vocabulary", (BUCKETS,), NGRAMS),
    "fitdoctor.Encoder": Family("vocabulary", _vocabulary("vocabulary", allowed=lambda size, shape: shape.has_text)),
}

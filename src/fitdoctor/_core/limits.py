"""The stated limits of tables and models. Each lies above what people bring, and is checked before allocating."""

import math

from fitdoctor._core.exceptions import InputError

MOST_DENSE_COLUMNS = 1_000_000  # a methylation array has 900,000
MOST_SPARSE_COLUMNS = 50_000_000  # hashed text has up to 2²⁴, and a model needs a number for each
MOST_CLASSES = 25_000  # ImageNet has 21,841
MOST_TERMS = 20_000  # a decomposition of more needs gigabytes
MOST_CELLS = 1_000_000_000  # of a matrix that a model makes: 8 GB
MOST_LINEAR_WEIGHTS = 50_000_000  # L-BFGS keeps 25 numbers for each
MOST_NETWORK_WEIGHTS = 200_000_000  # training keeps six numbers for each
MOST_LAYERS = 1000
COUNTLESS = 10**18  # counts stop here, since a larger one can take minutes to work out
SURELY_COUNTLESS = 64  # terms, where both the columns and the degree are above this


def term_count(columns: int, degree: int) -> int:
    """Of a polynomial, without the constant."""
    if min(columns, degree) > SURELY_COUNTLESS:
        return COUNTLESS
    return min(math.comb(columns + degree, degree) - 1, COUNTLESS)


def check_limit(count: int, limit: int, cause: str, things: str, fix: str) -> None:
    if count > limit:
        amount = f"{count:,}" if count < COUNTLESS else "over 10¹⁸"
        raise InputError(f"{cause} {amount} {things}, and the limit is {limit:,}. {fix}")

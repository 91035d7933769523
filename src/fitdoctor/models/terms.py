"""How many terms a polynomial has, and whether they are within the limits."""

import math

from fitdoctor.core.limits import COUNTLESS, MOST_CELLS, MOST_TERMS, check_limit

SURELY_COUNTLESS = 64  # where both the columns and the degree are above this
FEWER_TERMS = "Lower the degree, or use fewer columns."


def term_count(columns: int, degree: int) -> int:
    if min(columns, degree) > SURELY_COUNTLESS:
        return COUNTLESS
    return min(math.comb(columns + degree, degree) - 1, COUNTLESS)


def check_terms(rows: int, columns: int, degree: int) -> None:
    """`rows` is 0 where the terms stay sparse."""
    if degree > 1:
        terms = term_count(columns, degree)
        check_limit(terms, MOST_TERMS, f"degree={degree} on {columns:,} columns makes", "terms", FEWER_TERMS)
        check_cells(rows, terms)


def check_cells(rows: int, terms: int) -> None:
    check_limit(rows * terms, MOST_CELLS, f"The polynomial terms of {rows:,} rows make", "cells", FEWER_TERMS)

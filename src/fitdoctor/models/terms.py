"""Whether a polynomial's terms are within the limits."""

from fitdoctor._core.limits import MOST_CELLS, MOST_TERMS, check_limit, term_count

FEWER_TERMS = "Lower the degree, or use fewer columns."


def check_terms(rows: int, columns: int, degree: int) -> None:
    """`rows` is 0 where the terms stay sparse."""
    if degree > 1:
        terms = term_count(columns, degree)
        check_limit(terms, MOST_TERMS, f"degree={degree} on {columns:,} columns makes", "terms", FEWER_TERMS)
        check_cells(rows, terms)


def check_cells(rows: int, terms: int) -> None:
    check_limit(rows * terms, MOST_CELLS, f"The polynomial terms of {rows:,} rows make", "cells", FEWER_TERMS)

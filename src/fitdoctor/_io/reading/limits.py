"""The most that a file may hold. Each limit is checked before the memory is taken."""

from fitdoctor._core.exceptions import InputError

MB = 2**20
GB = 2**30

MOST_COLUMNS = 2**16  # the widest tables in common use, of gene expression, have about 60,000
LONGEST_LINE = 8 * MB  # over 100 characters for each column of the widest table
DEEPEST_JSON = 64  # real records nest under ten deep
LARGEST_UNPACKED = 16 * GB
LARGEST_WORKBOOK = 2 * GB  # unpacked; a full sheet of a million rows by 40 columns is less
MOST_SHEET_CELLS = 50_000_000  # of the rectangle around a sheet's values, all of which calamine allocates
MOST_CELLS = 2_000_000_000
# Tables pack 3 to 50 times. Judging by the ratio stops a bomb in its first second, and not after gigabytes.
MOST_GROWTH = 200
SMALL_UNPACKED = 256 * MB  # below these two, any ratio is harmless
FEW_CELLS = 50_000_000


def check_columns(count: int, source: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"{source} has {count:,} columns or more, and the limit is {MOST_COLUMNS:,}. "
            "Keep fewer, or pass an array or a sparse matrix in Python."
        )


def long_line(where: str) -> InputError:
    return InputError(
        f"{where} is longer than the limit of {LONGEST_LINE // MB} MB for a line. Put each row on a line of its own."
    )


def deep_json(where: str) -> InputError:
    return InputError(f"{where} nests deeper than the limit of {DEEPEST_JSON} levels. Flatten its records.")


def check_unpacked(size: int, source: str, *, packed: int, most: int = LARGEST_UNPACKED) -> None:
    if size > most:
        raise InputError(f"{source} unpacks to more than the limit of {most // GB} GB. Give a sample of its rows.")
    if size > max(SMALL_UNPACKED, MOST_GROWTH * packed):
        raise InputError(
            f"{source} unpacks to more than the limit of {MOST_GROWTH} times its size. "
            "If it is a real table, give it as plain CSV."
        )


def check_cells(rows: int, columns: int, stored: int, source: str) -> None:
    """For formats that can describe a huge table in a few bytes."""
    check_columns(columns, source)
    if rows * columns > (most := min(MOST_CELLS, max(FEW_CELLS, MOST_GROWTH * stored))):
        raise InputError(
            f"{source} unpacks to {rows:,} rows of {columns:,} columns or more, and the limit for a file of its size "
            f"is {most:,} cells. Keep fewer, or give it as plain CSV."
        )

"""Limits on what a file may hold. Each limit is checked before the memory is taken."""

from fitdoctor._core.exceptions import InputError

MB = 2**20
GB = 2**30

MAX_COLUMNS = 2**16  # the widest tables in common use, of gene expression, have about 60,000
MAX_LINE_LENGTH = 8 * MB  # over 100 characters for each column of the widest table
MAX_JSON_DEPTH = 64  # real records nest under ten deep
MAX_UNPACKED_SIZE = 16 * GB
MAX_WORKBOOK_SIZE = 2 * GB  # unpacked; a full sheet of a million rows by 40 columns is less
MAX_SHEET_CELLS = 50_000_000  # of the rectangle around a sheet's values, all of which calamine allocates
MAX_CELLS = 2_000_000_000
# Tables compress 3 to 50 times. A limit on the ratio stops a decompression bomb long before a limit on size would.
MAX_COMPRESSION_RATIO = 200
HARMLESS_SIZE = 256 * MB  # below these two, any ratio is harmless
HARMLESS_CELLS = 50_000_000


def check_columns(count: int, source: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{source} has {count:,} columns or more, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or pass an array or a sparse matrix in Python."
        )


def long_line_error(where: str) -> InputError:
    return InputError(
        f"{where} is longer than the limit of {MAX_LINE_LENGTH // MB} MB for a line. Put each row on a line of its own."
    )


def deep_json_error(where: str) -> InputError:
    return InputError(f"{where} nests deeper than the limit of {MAX_JSON_DEPTH} levels. Flatten its records.")


def check_unpacked(size: int, source: str, *, packed: int, limit: int = MAX_UNPACKED_SIZE) -> None:
    if size > limit:
        raise InputError(f"{source} unpacks to more than the limit of {limit // GB} GB. Give a sample of its rows.")
    if size > max(HARMLESS_SIZE, MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{source} unpacks to more than the limit of {MAX_COMPRESSION_RATIO} times its size. "
            "If it is a real table, give it as plain CSV."
        )


def check_cells(rows: int, columns: int, file_size: int, source: str) -> None:
    """Check the size of a table in a format that can describe a huge one in a few bytes."""
    check_columns(columns, source)
    if rows * columns > (limit := min(MAX_CELLS, max(HARMLESS_CELLS, MAX_COMPRESSION_RATIO * file_size))):
        raise InputError(
            f"{source} unpacks to {rows:,} rows of {columns:,} columns or more, and the limit for a file of its size "
            f"is {limit:,} cells. Keep fewer, or give it as plain CSV."
        )

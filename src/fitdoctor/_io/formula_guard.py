"""An apostrophe keeps a spreadsheet from running text as a formula. The writer adds it, and the reader removes it."""

import re

import pandas as pd

FORMULA = r"(?s)[\t\r]|\s*[=+\-@]."  # what a spreadsheet would run
NUMBER = r"\s*[+-] ?[$€£¥]?[\d.,]+([eE][+-]?\d+)? ?[%$€£¥]?\s*"  # has a sign, but nothing to run


def guarded(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O":
        return column
    text = column.astype("string")
    live = (text.str.match(FORMULA) & ~text.str.fullmatch(NUMBER)).fillna(False)
    return text.mask(live, "'" + text)


def unguarded(text: str) -> str:
    """Text in a pair of single quotes, such as Weka's '-inf-5', stays as it is."""
    is_guarded = text.startswith("'") and not text.endswith("'") and re.match(FORMULA, text[1:])
    return text[1:] if is_guarded else text

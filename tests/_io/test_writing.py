import csv
import io

import numpy as np
import pandas as pd

from fitdoctor._io.writing import csv_of


def cells(frame):
    return list(csv.reader(io.StringIO(csv_of(frame).decode(), newline="")))


def test_text_never_becomes_a_formula():
    live = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "\tx", "=\n1"]
    assert cells(pd.DataFrame({"=name": live})) == [[f"'{text}"] for text in ["=name", *live]]


def test_everything_else_is_written_as_it_is():
    frame = pd.DataFrame({"text": ["-5", "a\r=b", None], "count": [-1, np.nan, 3], "amount": [-0.5, 2.0, 1e-9]})
    assert cells(frame)[1:] == [["-5", "-1", "-0.5"], ["a\r=b", "", "2.0"], ["", "3", "1e-09"]]

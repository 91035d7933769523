import _thread
import doctest

import numpy as np
import pandas as pd
import pytest

from fitdoctor import InputError, read_table
from fitdoctor._io.reading.scanning import Scanner

TEXT = "rooms,town,sold\n3,Köln,yes\n,Lyon,no\n4,NA,no\n"


def check(frame):
    np.testing.assert_array_equal(frame["rooms"].to_numpy(), [3, np.nan, 4])
    assert frame["town"].tolist()[:2] == ["Köln", "Lyon"]
    assert pd.isna(frame["town"][2])
    assert frame["sold"].tolist() == ["yes", "no", "no"]


@pytest.mark.parametrize("name", ["it's [1].csv", "year=2024/a.csv"])
def test_a_path_is_only_a_path(tmp_path, name):
    (tmp_path / "it's 1.csv").write_text("other\n1\n")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(TEXT.encode())
    frame = read_table(tmp_path / name)
    check(frame)
    assert frame.shape == (3, 3)


def test_another_spelling_of_missing(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n-,3\n")
    np.testing.assert_array_equal(read_table(tmp_path / "a.csv", na=["-"])["x"], [1, np.nan])


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "houses.csv").touch()
    with pytest.raises(InputError, match=r"Did you mean 'houses\.csv'"):
        read_table(tmp_path / "huoses.csv")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b""), ("a.csv", b"x,y\n"), ("a.csv", b"x,y\n1,K\xf6ln\n"), ("a.parquet", b"x,y\n1,2\n")],
)
def test_an_unreadable_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_ctrl_c_while_pandas_reads_is_an_interrupt(read, monkeypatch):
    monkeypatch.setattr(Scanner, "read", lambda *_: _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt):
        read(TEXT)


def test_the_example_in_the_docstring_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = doctest.DocTestFinder().find(read_table, globs={})
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples))

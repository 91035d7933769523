"""Dev, test and predict files are read as the training file was."""

import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace

from fitdoctor import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_file

pytestmark = pytest.mark.usefixtures("any_block_size")

TRAIN = "Grade;area;sold;town;price\nA;71,5;31/03/2024;Köln;5\n1;1.200;01/04/2024;Oslo;6\nB;-999;02/04/2024;Köln;7\n"
HEADER = TRAIN.split("\n")[0]
ROW = {"Grade": "1", "area": 1250.0, "sold": pd.Timestamp("2024-04-03"), "town": "Oslo", "price": 8}


@pytest.fixture
def after_training(tmp_path):
    def read(new, train=TRAIN, options=FileOptions(na=("-999",)), **wishes):  # noqa: B008
        (tmp_path / "train").write_bytes(train.encode())
        if isinstance(new, str):
            (tmp_path / "new").write_bytes(new.encode())
        else:
            new.write_parquet(tmp_path / "new")
        like = replace(read_file(tmp_path / "train", options).conventions, target="price")
        return read_file(tmp_path / "new", FileOptions(), like=like, **wishes)

    return read


@pytest.mark.parametrize(
    "new",
    [
        f"{HEADER}\n1;1.250;03/04/2024;Oslo;8\n",
        "PRICE; town ;sold;Area;grade\n8;OSLO;03/04/2024;1.250;1\n",
        "1;1.250;03/04/2024;Oslo;8\n",
        "Grade,area,sold,town,price\n1,1250.0,2024-04-03,oslo,8\n",
        '{"grade": 1, "area": 1250, "sold": "03/04/2024", "town": "Oslo", "price": "8"}\n',
        pl.DataFrame([ROW | {"Grade": 1.0, "sold": ROW["sold"].date()}]),
    ],
    ids=["ambiguous", "respelt", "no header", "another form", "json", "parquet"],
)
def test_types_spellings_and_conventions_carry_over(after_training, new):
    assert after_training(new).frame.to_dict("records") == [ROW]


def test_a_new_file_may_prove_other_conventions(after_training):
    frame = after_training(f"{HEADER}\nA;1.250;03/04/2024;Oslo;8\nA;0.5;12/31/2024;Oslo;9\n").frame
    assert (frame["area"][0], frame["sold"][0]) == (1.25, pd.Timestamp("2024-03-04"))


def test_thousands_points_carry_over_between_commas_too(after_training):
    table = after_training("area,price\n1.250,8\n", 'area,price\n"71,5",5\n1.200,6\n')
    assert table.frame["area"][0] == 1250
    assert "--decimal" in table.notes[0]


def test_a_column_of_gaps_keeps_its_type(after_training):
    frame = after_training(f"{HEADER}\n;-999;;;8\n").frame
    assert [(column.dtype.kind, column.count()) for _, column in frame.items()][:4] == [(kind, 0) for kind in "OfMO"]


def test_without_a_header_only_the_target_may_be_absent(after_training):
    assert list(after_training("A;2;03/04/2024;Oslo\n").frame) == list(ROW)[:-1]
    with pytest.raises(InputError, match="3 columns where the training file had 5"):
        after_training("A;2;03/04/2024\n")


def test_a_word_among_numbers_is_a_fault_only_where_the_column_is_needed(after_training):
    new = f"{HEADER}\nA;2;03/04/2024;Oslo;unsold\n"
    with pytest.raises(InputError, match=r"'price'.*'unsold' on line 2, but held numbers in training"):
        after_training(new)
    assert after_training(new, needed=["area"]).frame["price"][0] == "unsold"
    assert after_training(new, unneeded=["PRICE"]).frame["price"][0] == "unsold"


def test_what_was_text_or_a_number_stays_so(after_training):
    table = after_training("zip,n,town\n10115,007,OSLO\n", "zip,n,town\n01067,1,Oslo\n", FileOptions(text=("town",)))
    assert table.frame.to_dict("records") == [{"zip": "10115", "n": 7, "town": "OSLO"}]


def test_rows_are_handed_back_as_written_or_with_decimal_points(after_training):
    table = after_training("grade;area;sold;town\n01;1.250,50;03/04/2024;OSLO\n", keep_written=True)
    assert table.written.to_numpy().tolist() == [["01", "1.250,50", "03/04/2024", "OSLO"]]
    written = table.with_decimal_points().set_axis(table.headings, axis=1)
    assert written.to_dict("records") == [{"grade": "01", "area": "1250.50", "sold": "03/04/2024", "town": "OSLO"}]

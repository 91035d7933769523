"""Random tables and random bytes. The reader may refuse a file, but may neither crash nor misread it."""

import csv
import gzip
import io
import os
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitdoctor import InputError
from fitdoctor._io.reading import delimited

SCALE = int(os.environ.get("FITDOCTOR_EXAMPLES", "1"))  # for a longer search
NAMES = ["size", "unit price", "área", "价格", "a,b", "x;y", 'the "best"', "sold on", "p|q"]
LABELS = ["Oslo", "Le Mans", "北京", "a, b", "c;d", 'say "hi"', "two\nlines", "it's", "=A1", "x|y", "back\\", "#red"]
VALUES = {
    "whole": st.integers(-(10**7), 10**7) | st.integers(0, 2000),
    "amount": st.builds(lambda digits, places: digits / 10**places, st.integers(-(10**7), 10**7), st.integers(1, 4)),
    "date": st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    "label": st.sampled_from(LABELS),
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%m/%d/%y"]
FORMS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "mark": st.sampled_from(".,"),
        "grouped": st.booleans(),
        "dates": st.sampled_from(DATES),
        "gap": st.sampled_from(["", "NA", "?", "null"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "end": st.sampled_from(["\n", "\r\n"]),
        "above": st.sampled_from(["", "\ufeff", "Sales export\n\n", "# made by a script\n"]),
        "pad": st.sampled_from(["", " "]),
        "spare": st.integers(0, 2),
        "empty rows": st.booleans(),
    }
)
PIECES = [
    *',,;\t|"" \n\n\r\\#-+.%$e{}[]:/\0',
    "\r\n",
    "0",
    "1",
    "25",
    "007",
    "a",
    "NA",
    "é",
    "2024-03-04",
    "sep=",
    "Total",
]
CELLS = [
    *["1", "0", "-7", "+5", "007", "-007", "-0", "2.5", "1.234", "1.", ".5", "1e3", "1_0", "0x1F", "9" * 17, "9" * 20],
    *[
        "",
        " ",
        " 3",
        "3 ",
        "\t007",
        "NA",
        "nan",
        "NaN",
        "inf",
        "-",
        '""',
        '"4"',
        '"1,5"',
        ' "a"',
        '"a" ',
        '"a"b',
        'a"b',
    ],
    *[
        "x",
        "a\x1c",
        "é",
        "\xa0x",
        '"a\nb"',
        '"a\r\nb"',
        '"a""b"',
        "\ufeffx",
        "2024-03-04",
        "2024-02-30",
        "2024-03-04 05:06:07",
    ],
    *["2024-03-04T05:06:07", "2024-03-04 23:59:60", "0000-01-01", "2024-3-004", "# note", "1,2"],
]


@st.composite
def tables(draw):
    """The first row is whole, so that every column shows its type."""
    rows, table = draw(st.integers(2, 12)), {}
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True)):
        values = VALUES[draw(st.sampled_from(list(VALUES)))]
        gaps = st.none() if table else st.nothing()
        table[name] = [draw(values), *draw(st.lists(values | gaps, min_size=rows - 1, max_size=rows - 1))]
    return table


def spelt(value, form):
    if value is None:
        return form["gap"]
    if isinstance(value, date):
        return format(value, form["dates"])
    if isinstance(value, str):
        return value
    text = format(value, "," if form["grouped"] else "")
    return text.translate(str.maketrans(".,", ",.")) if form["mark"] == "," else text


def written(table, form):
    writer = csv.writer(
        text := io.StringIO(), delimiter=form["sep"], quoting=form["quoting"], lineterminator=form["end"]
    )
    for row in [list(table), *zip(*table.values(), strict=True)]:
        writer.writerow([form["pad"] + spelt(value, form) for value in row] + [""] * form["spare"])
        writer.writerows([[]] * form["empty rows"])
    return form["above"] + text.getvalue()


def held(frame):
    def plain_value(value):
        return None if pd.isna(value) else value.date() if isinstance(value, pd.Timestamp) else value

    return {name: list(map(plain_value, column)) for name, column in frame.items()}


@settings(max_examples=150 * SCALE)
@given(tables(), FORMS)
def test_with_its_conventions_stated_a_table_reads_back(read, table, form):
    frame = read(written(table, form), decimal=form["mark"], day_first=form["dates"].startswith("%d"))
    assert held(frame) == table


@settings(max_examples=150 * SCALE)
@given(tables(), FORMS.filter(lambda form: not (form["grouped"] and form["mark"] == "," and form["sep"] != ";")))
def test_unaided_a_table_reads_back_or_the_flag_is_named(read, table, form):
    """Left out are thousands points outside semicolons, since 1.234 is a fraction there."""
    try:
        answer = held(read(written(table, form)))
    except InputError as error:
        answer = str(error)
    assert answer == table or "--decimal" in answer or "--day-first" in answer


@settings(max_examples=300 * SCALE)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_any_bytes_give_a_table_or_an_input_error(read, content):
    with suppress(InputError):
        frame = read(content)
        assert len(frame) > 0
        assert frame.columns.is_unique


def samples():
    frame = pl.DataFrame({"x": [1.5, None, 3], "town": ["Oslo", "Lima", "Oslo"], "on": [date(2024, 3, 4)] * 3})
    frame.write_parquet(parquet := io.BytesIO(), compression="uncompressed")
    pd.DataFrame(frame.to_dicts()).to_excel(book := io.BytesIO(), index=False)
    return {
        "parquet": parquet.getvalue(),
        "xlsx": book.getvalue(),
        "gzip": gzip.compress(frame.write_csv().encode(), mtime=0),
        "jsonl": frame.write_ndjson().encode(),
        "arff": b"@relation r\n@attribute x real\n@attribute y {a,'b c'}\n@data\n1.5,a\n?,'b c'\n{0 2}\n",
    }


@pytest.mark.parametrize("whole", (SAMPLES := samples()).values(), ids=SAMPLES)
@settings(max_examples=30 * SCALE)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_gives_a_table_or_an_input_error(read, whole, changes):
    content = bytearray(whole)
    for place, byte in changes:
        content[int(place * len(content))] = byte
    with suppress(InputError):
        assert len(read(bytes(content))) > 0


def outcome(read, text):
    try:
        frame = read(text)
    except InputError as error:
        return str(error)
    return frame.dtypes.to_dict(), frame.replace({np.nan: None}).to_dict("list"), frame.attrs["notes"]


@settings(max_examples=100 * SCALE)
@given(
    st.lists(st.sampled_from(["12", "2.5", "x", "2024-03-04", "2024-03-04 05:06:07", "NA"]), min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(12, 29), st.integers(0, 2), st.sampled_from(CELLS)), max_size=3),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_file_in_many_blocks_reads_like_one_whose_every_row_is_checked(read, usual, oddities, sep, end):
    rows = [list("abc"[: len(usual)]), *(list(usual) for _ in range(29))]
    for row, column, cell in oddities:
        rows[row][column % len(usual)] = cell
    text = "".join(sep.join(row) + end for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "SAMPLE_LINES", 12)  # the oddities lie below the sample
        in_one_block = outcome(read, text)
        patch.setattr(delimited, "BLOCK_SIZE", 40)
        in_many_blocks = outcome(read, text)
        patch.setattr(delimited, "is_regular", lambda *_: False)
        assert in_one_block == in_many_blocks == outcome(read, text)

"""Formats other than delimited text, packed files, pipes and encodings."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from fitdoctor import InputError, read_table

ROWS = [
    ["rooms", "area", "town", "sold"],
    [3, 71.5, "Köln", date(2024, 3, 4)],
    [2, None, "Le Mans", date(2023, 12, 31)],
    [4, 102.25, None, date(2024, 1, 2)],
]
CSV = "rooms,area,town,sold\n3,71.5,Köln,2024-03-04\n2,,Le Mans,2023-12-31\n4,102.25,,2024-01-02\n"
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
TABLE = pd.DataFrame(
    {
        "rooms": [3, 2, 4],
        "area": [71.5, np.nan, 102.25],
        "town": ["Köln", "Le Mans", np.nan],
        "sold": np.array([row[3] for row in ROWS[1:]], "M8[us]"),
    }
)
ARFF = """% Houses
@RELATION houses
@ATTRIBUTE rooms\tINTEGER
@ATTRIBUTE 'area' REAL
@ATTRIBUTE town {Köln, 'Le Mans'}
@ATTRIBUTE sold DATE "yyyy-MM-dd"
@DATA
3,71.5,Köln,2024-03-04
% a remark
2,?,'Le Mans',2023-12-31
4,102.25,?,2024-01-02
"""


def saved(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    return saved(book.save)


def parquet(data):
    return saved(pl.DataFrame(data).write_parquet)


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(content):
    entry = tarfile.TarInfo("houses")
    entry.size = len(content)
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


FORMATS = {
    "csv": CSV.encode(),
    "xlsx": workbook(houses=ROWS),
    "parquet": parquet(RECORDS),
    "jsonl": "".join(json.dumps(record, default=str) + "\n" for record in RECORDS).encode(),
    "json": json.dumps(RECORDS, default=str, indent=2).encode(),
    "arff": ARFF.encode(),
}
PACKINGS = {
    "plain": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda content: zipped({"data/": b"", "data/houses": content, "__MACOSX/._houses": b"\0"}),
    "tar.gz": tarred,
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_same_table_whatever_its_name(read, form, packing):
    frame = read(PACKINGS[packing](FORMATS[form]), "houses.dat")
    pd.testing.assert_frame_equal(frame, TABLE)
    assert frame.attrs["notes"] == ()


@pytest.mark.parametrize("form", FORMATS)
def test_standard_input(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMATS[form])))
    pd.testing.assert_frame_equal(read_table("-"), TABLE)


@pytest.mark.skipif(sys.platform == "win32", reason="pipes have no such path")
def test_a_pipe_by_its_path():
    script = "import fitdoctor; print(fitdoctor.read_table('/dev/stdin')['area'].sum())"
    done = subprocess.run([sys.executable, "-c", script], input=gzip.compress(CSV.encode()), capture_output=True)
    assert done.stdout.strip() == b"173.75"


@pytest.mark.parametrize("packing", list(PACKINGS)[1:])
def test_a_packed_file_that_is_cut_short_gives_no_rows(read, packing):
    with pytest.raises(InputError, match="damaged or cut short"):
        read(PACKINGS[packing](CSV.encode())[:-12])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"train.csv": CSV, "test.csv": CSV}), "'train.csv'.*'test.csv'"),
        (FORMATS["parquet"][:-20], "as Parquet"),
        (FORMATS["xlsx"][:-200], "damaged"),
        (b"\x80\x04\x95 rows", "a pickle"),
        (b"<!DOCTYPE html><title>Sign in</title>", "HTML"),
        (b'{"a": 1}\n{"a": 2\n', "line 2 .* not valid JSON"),
        (b'{"a": 1}\n\n[1]\n', "line 3 .* no object"),
        (b'{"a": 1.5}\n{"a": 2.5}\n{"a": "oops"}\n', "'oops' on line 3"),
        (b'[{"a": 1.5}, {"a": 2.5}, {"a": "oops"}]', "'oops' on row 3"),
        (ARFF.replace("3,71.5,Köln", "3,71.5,Bonn").encode(), "line 8"),
        (ARFF.replace("3,71.5,", "3,").encode(), "line 8"),
        (workbook(houses=[*ROWS, [], [5, "oops"]]), "'oops' on row 6 of sheet 'houses'"),
        (workbook(houses=ROWS[:1]), "no rows"),
        (workbook(houses=[]), "empty"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_fault_is_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("form", ["csv", "arff"])
@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "utf-16", "utf-16-le", "utf-32"])
def test_another_encoding_is_named_and_never_guessed(read, form, encoding):
    content = FORMATS[form].decode().encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    pd.testing.assert_frame_equal(read(content, encoding=encoding), TABLE)


def test_a_late_bad_byte_names_the_flag_too(read, any_block_size):
    with pytest.raises(InputError, match="--encoding"):
        read(b"x,y\n" + (b"1," + b"a" * 1000 + b"\n") * 1200 + b"2,K\xf6ln\n")


@pytest.mark.parametrize("form", ["csv", "jsonl", "json", "arff"])
def test_a_byte_order_mark_is_no_part_of_a_name(read, form):
    pd.testing.assert_frame_equal(read(codecs.BOM_UTF8 + FORMATS[form], encoding="utf-8"), TABLE)


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(read, encoding):
    with pytest.raises(InputError, match="Unknown --encoding"):
        read(CSV, encoding=encoding)


def test_the_sheet_is_the_first_visible_table_unless_named(read):
    def hide(book):
        book["lookup"].sheet_state = "hidden"
        book.active = 1

    book = workbook(hide, lookup=ROWS[:2], cover=[["Sales"]], houses=ROWS, **{"2024": ROWS[:3]})
    pd.testing.assert_frame_equal(frame := read(book), TABLE)
    assert "Read sheet 'houses'. --sheet" in frame.attrs["notes"][0]
    assert [len(read(book, sheet=sheet)) for sheet in ("HOUSES", "2024", 2024, 3, "lookup")] == [3, 2, 2, 2, 1]
    with pytest.raises(InputError, match="Did you mean 'houses'"):
        read(book, sheet="huoses")


def test_a_sheet_with_a_title_a_margin_and_a_total(read):
    rows = [[], ["Sales in 2024"], [], *ROWS[:2], [], *ROWS[2:], [None, 173.75, "Total"]]
    frame = read(workbook(houses=[[None, *row] for row in rows]))
    pd.testing.assert_frame_equal(frame, TABLE)
    assert [note.split(" (")[0] for note in frame.attrs["notes"]] == [
        "Skipped row 2",
        "Skipped row 9 of sheet 'houses'",
    ]


def test_the_cells_of_a_sheet(read):
    rows = [
        ["town", "code", "typed", "when", "share"],
        ["Oslo", "007", 1.234, datetime(2024, 3, 4, 18, 5), 0.5],
        [None, 12, "2.5", "2024-03-05", "#DIV/0!"],
    ]
    frame = read(workbook(lambda book: book["houses"].merge_cells("A2:A3"), houses=rows))
    assert frame.fillna({"share": -1}).to_dict("list") == {
        "town": ["Oslo", "Oslo"],
        "code": ["007", "12"],
        "typed": [1.234, 2.5],
        "when": [datetime(2024, 3, 4, 18, 5), datetime(2024, 3, 5)],
        "share": [0.5, -1],
    }


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pl.Series([1, -2], dtype=pl.Int8), "i", [1, -2]),
        (pl.Series([1, None], dtype=pl.UInt16), "f", [1, None]),
        (pl.Series([2**53 + 1, 2]), "i", [2**53 + 1, 2]),
        (pl.Series([2**53 + 1, None]), "O", [str(2**53 + 1), None]),
        (pl.Series([0.5, None], dtype=pl.Float32), "f", [0.5, None]),
        (pl.Series([Decimal("1.234"), None]), "f", [1.234, None]),
        (pl.Series([True, False]), "b", [True, False]),
        (pl.Series([True, None]), "f", [1, None]),
        (pl.Series(["a", None], dtype=pl.Categorical), "O", ["a", None]),
        (pl.Series([date(2024, 3, 4), None]), "M", [datetime(2024, 3, 4), None]),
        (pl.Series([datetime(2024, 3, 4, 1)]).dt.replace_time_zone("Asia/Tokyo"), "M", [datetime(2024, 3, 3, 16)]),
        (pl.Series([[1, 2], None]), "O", ["[1, 2]", None]),
    ],
    ids=lambda given: str(given.dtype) if isinstance(given, pl.Series) else "",
)
def test_the_types_of_parquet(read, column, kind, expected):
    values = read(parquet({'a"; --': column}))['a"; --']
    assert (values.dtype.kind, [None if pd.isna(value) else value for value in values]) == (kind, expected)


@pytest.mark.parametrize("name", ["it's [1].parquet", "year=2024/a.parquet"])
def test_the_path_of_parquet_is_no_pattern_and_no_column(tmp_path, name):
    (tmp_path / "it's 1.parquet").write_bytes(parquet({"other": [1]}))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(FORMATS["parquet"])
    pd.testing.assert_frame_equal(read_table(tmp_path / name), TABLE)


def test_records_may_nest_and_differ_in_their_keys(read):
    frame = read('{"a": {"b": 1}, "tags": ["x", 2], "Ok": true}\n\n{"a": null, "ok": false, "late": 0.5}\n')
    assert frame.astype(object).fillna("gap").to_dict("list") == {
        "a.b": [1, "gap"],
        "tags": ['["x", 2]', "gap"],
        "Ok": ["true", "false"],
        "late": ["gap", 0.5],
    }


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "lists"])
def test_a_json_document_that_holds_a_table(read, orient):
    frame = TABLE.astype({"sold": str})
    lists = json.dumps(frame.to_dict("list"))
    text = lists if orient == "lists" else frame.to_json(orient=orient, index=False if orient == "table" else None)
    pd.testing.assert_frame_equal(read(text), TABLE)


def test_a_lone_record_is_one_row_and_half_an_emoji_is_no_text(read):
    frame = read(r'{"x\ud83d": 1, "text": "a\ud83d", "items": [{"b": "\ud83d"}]}')
    assert frame.to_dict("records") == [{"x?": 1, "text": "a?", "items": '[{"b": "?"}]'}]


def test_an_infinite_date_is_missing(tmp_path):
    dates = "SELECT day::DATE AS a, day::TIMESTAMPTZ AS b FROM (VALUES ('2024-03-04'), ('infinity')) AS t(day)"
    duckdb.sql(dates).write_parquet(str(tmp_path / "a.parquet"))
    assert read_table(tmp_path / "a.parquet").count().tolist() == [1, 1]


def test_sparse_arff_keeps_fractions_and_nominal_digits(read):
    frame = read("@relation r\n@attribute x integer\n@attribute y {0,1}\n@data\n{0 1.5}\n{1 1}\n")
    assert frame.to_dict("list") == {"x": [1.5, 0], "y": ["0", "1"]}

"""A file past a limit is refused by name, before it takes the memory that it describes."""

import gzip
import io
import subprocess
import sys
import zipfile

import duckdb
import openpyxl
import pytest

from fitdoctor import InputError, read_table
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.limits import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_LINE_LENGTH, MB

# In a process of its own, since a library that is denied memory may abort.
CAPPED = """
import sys, psutil, duckdb, python_calamine
from fitdoctor import InputError, read_table
process = psutil.Process()
process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 2**29 + psutil.cpu_count() * 2**24,) * 2)
for file in sys.argv[1:]:
    try:
        print("read", read_table(file).shape)
    except InputError as error:
        print(error)
"""
ODS = (
    '<office:document-content xmlns:office="o" xmlns:table="t"><office:body><office:spreadsheet>'
    '<table:table table:name="rows">{}</table:table></office:spreadsheet></office:body></office:document-content>'
)
ODS_ROW = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
ODS_GAP = '<table:table-cell table:number-columns-repeated="{}"/>'
ODS_VALUE = '<table:table-cell table:number-columns-repeated="{}" office:value-type="float" office:value="1.5"/>'


def zipped(parts, claimed=None):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
        archive.infolist()[-1].file_size = claimed or archive.infolist()[-1].file_size
    return stream.getvalue()


def sheet(*cells):
    book = openpyxl.Workbook()
    for cell in cells:
        book.active[cell] = 1
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(*rows):
    content = ODS.format("".join(ODS_ROW.format(*row) for row in rows))
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet(folder, query):
    duckdb.sql(query).write_parquet(str(folder / "made.parquet"))
    return (folder / "made.parquet").read_bytes()


def arff(columns, rows):
    declared = "".join(f"@attribute x{index} numeric\n" for index in range(columns))
    return f"@relation r\n{declared}@data\n" + "{0 1}\n" * rows


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


OVERSIZED = {
    "columns": (lambda _: ("1," * 2_000_000 + "1\n") * 2, "limit is 65,536"),
    "JSON keys": (lambda _: "{" + ",".join(f'"{k}":1' for k in range(MAX_COLUMNS + 1)) + "}", "limit is 65,536"),
    "ARFF attributes": (lambda _: arff(MAX_COLUMNS + 1, 1), "limit is 65,536"),
    "line": (lambda _: "a,b\n1," + "x" * MAX_LINE_LENGTH + "\n", "limit of 8 MB"),
    "late line": (lambda _: "a,b\n" + "1,x\n" * 2000 + "1," + "x" * MAX_LINE_LENGTH + "\n", "limit of 8 MB"),
    "objects": (lambda _: nested(100_000), "limit of 64 levels"),
    "lists": (lambda _: '{"a":' + "[" * 100 + "]" * 100 + "}", "limit of 64 levels"),
    "gzip": (lambda _: gzip.compress(b"1,2\n" * MB) * 1000, "limit of 200 times"),
    "zip": (lambda _: zipped({"a.csv": "1,2\n"}, claimed=2**30), "limit of 200 times"),
    "huge zip": (lambda _: zipped({"a.csv": "1,2\n"}, claimed=2**35), "limit of 16 GB"),
    "workbook": (lambda _: zipped({"xl/workbook.xml": "<a/>"}, claimed=2**32), "limit of 2 GB"),
    "far cell": (lambda _: sheet("A1", "XFD1048576"), "limit is 50,000,000 cells"),
    "far ods cell": (
        lambda _: ods((1, ODS_VALUE.format(2)), (90_000, ""), (1, ODS_GAP.format(999) + ODS_VALUE.format(1))),
        "limit is 50,000,000 cells",
    ),
    "repeated ods cell": (lambda _: ods((90_000, ODS_VALUE.format(1000))), "limit is 50,000,000 cells"),
    "Parquet cells": (lambda at: parquet(at, "SELECT 1, 2, 3, 4, 5, 6 FROM range(9000000)"), "50,000,000 cells"),
    "Parquet text": (lambda at: parquet(at, "SELECT repeat('x', 1000) FROM range(1000000)"), "limit of 200 times"),
    "JSON cells": (lambda _: "".join(f'{{"{k}":1}}\n' for k in range(20_000)), "50,000,000 cells"),
    "ARFF cells": (lambda _: arff(2000, 26_000), "50,000,000 cells"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oversized")
    for name, (make, _) in OVERSIZED.items():
        content = make(folder)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    done = subprocess.run([sys.executable, "-uc", CAPPED, *OVERSIZED], cwd=folder, capture_output=True, text=True)
    return dict.fromkeys(OVERSIZED, done.stderr) | dict(zip(OVERSIZED, done.stdout.splitlines(), strict=False))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", OVERSIZED)
def test_a_file_past_a_limit_is_refused_under_a_cap_on_memory(answers, name):
    assert OVERSIZED[name][1] in answers[name]


def test_a_file_at_a_limit_is_read(read):
    assert read(nested(MAX_JSON_DEPTH)).shape == (1, 1)
    assert len(read("a,b\n1,y\n1," + "x" * (MAX_LINE_LENGTH - 3) + "\n")["b"][1]) == MAX_LINE_LENGTH - 3


def test_the_empty_cells_that_pad_an_ods_sheet_do_not_count(read):
    padded = ods((2, ODS_VALUE.format(3) + ODS_GAP.format(16_381)), (1_048_574, ODS_GAP.format(16_384)))
    assert read(padded).to_numpy().tolist() == [[1.5] * 3] * 2


def test_an_endless_line_on_standard_input_is_refused(monkeypatch):
    class Endless(io.RawIOBase):
        buffer = property(lambda self: self)

        def read(self, size):
            return b"x" * size

    monkeypatch.setattr(limits, "HARMLESS_SIZE", 4 * MB)
    monkeypatch.setattr(sys, "stdin", Endless())
    with pytest.raises(InputError, match="limit of 8 MB"):
        read_table("-")

"""Rows and cells that a plain reading gets wrong without an error."""

import io
import zipfile

import openpyxl
import pytest

from fitdoctor import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_file

pytestmark = pytest.mark.usefixtures("any_block_size")

REVIEWS = ["Fine", '"Great film', "Dull", "Too long", 'I liked the end"', "So so"]
SALES = "shop,units,price\nA,1,10.5\nB,2,20\nC,4,30\n"


def notes(frame):
    return " ".join(frame.attrs["notes"])


@pytest.mark.parametrize("row", ["{text}\t{k}", "{k}\t{text}", "{k}\t{text}\tx", "{text}\tw{k}"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_stray_quotes_between_tabs_swallow_no_rows(read, row, end):
    lines = [row.format(text=text, k=k) for k, text in [("stars", "review"), *enumerate(REVIEWS)]]
    frame = read(end.join([*lines, ""]))
    assert frame["review"].tolist() == REVIEWS
    assert notes(frame) == "Read lines 3 to 6 as 4 rows, and the quotes in them as text."


def test_quotes_count_in_csv_but_are_doubted(read):
    frame = read("review,stars\n" + "".join(f"{text},{k}\n" for k, text in enumerate(REVIEWS)))
    assert len(frame) == 3
    assert "Quotes join lines 3 to 6" in notes(frame)


@pytest.mark.parametrize(("sep", "cell"), [("\t", "two\nlines"), ("\t", "a\tb\nc"), (",", "Well, yes\nand no")])
def test_a_quoted_cell_may_span_lines(read, sep, cell):
    frame = read(f'review{sep}stars\nFine{sep}1\n"{cell}"{sep}2\n')
    assert (frame["review"].tolist(), notes(frame)) == (["Fine", cell], "")


def test_a_quoted_cell_may_have_a_line_indented_by_a_tab(read):
    frame = read('stars\tcode\n1\tpass\n2\t"if a:\n\treturn"\n')
    assert (frame["code"].tolist(), notes(frame)) == (["pass", "if a:\n\treturn"], "")


@pytest.mark.parametrize(
    "text",
    [
        *(f"{SALES}{label},7,60.5\n" for label in ("Total sales", "TOTAL (3)", "Subtotal", "Gesamtsumme", "")),
        SALES + "Total,7,60.5\nAverage,2.33,20.17\n",
        SALES + "Total,7,20.2\nSource: our tills,,\n",
        SALES.replace("A,", "Total,7,60.5\nA,"),
        SALES.replace("C,", "Total,3,30.5\nC,") + "Total,4,30\nGrand total,7,60.5\n",
        "units,shop,price\n1,A,10.5\n2,B,20\n4,C,30\n7,Total,\n",
        "shop;units;price\nA;1;10,5 €\nB;2;20 €\nC;4;1.030,25 €\nTotal 2024;7;1.060,75 €\n",
    ],
)
@pytest.mark.parametrize("keep_written", [False, True])
def test_totals_are_no_data(tmp_path, text, keep_written):
    (tmp_path / "sales.csv").write_bytes(text.encode())
    table = read_file(tmp_path / "sales.csv", FileOptions(), keep_written=keep_written)
    assert table.frame[["shop", "units"]].to_dict("list") == {"shop": ["A", "B", "C"], "units": [1, 2, 4]}
    assert table.notes[0].startswith("Skipped")


@pytest.mark.parametrize(
    "rows", ["Total Recall,3,25\n", "Total,7,60.5\nD,1,1\nTotal,5,9\n", "Summer,7,60.5\n", "Average,1,2\n", ",7,3\n"]
)
def test_a_row_that_only_seems_a_total_is_data(read, rows):
    frame = read(SALES + rows)
    assert (len(frame), notes(frame)) == (3 + rows.count("\n"), "")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("brand,price,pumps\nShell,1.5,3\nBP,1.7,4\nTotal,1.6,7\nEsso,1.4,9\n", 4),
        ("a,b\n1.5,0\n2.5,1\n3.5,2\n,3\n", 4),
        ("a,b\nA,1\nB,2\nC,3\nD,4\nE,5\n,15\n", 5),
    ],
)
def test_one_sum_proves_a_total_only_if_it_has_several_terms(read, text, rows):
    assert len(read(text)) == rows


@pytest.mark.parametrize(
    ("amount", "zero"), [("$ 5.50", " $ -   "), ("$5.50", "$-"), ("5,50 €", "- €"), ("€5.5", "€ –")]
)
def test_an_accounting_dash_is_zero(read, amount, zero):
    frame = read(text := f"k;cost\n1;{amount}\n2;{zero}\n")
    assert frame["cost"].tolist() == [5.5, 0]
    assert "as 0 in 'cost'" in notes(frame)
    assert read(text, na=[zero.strip()])["cost"].isna().tolist() == [False, True]


@pytest.mark.parametrize("before", [1, 1500])
def test_a_code_with_a_point_keeps_its_zeros(read, before):
    frame = read(text := "code,size\n" + "250.10,0.5\n" * before + "003.1,1.05\n")
    assert frame.iloc[[0, -1]].to_dict("list") == {"code": ["250.10", "003.1"], "size": [0.5, 1.05]}
    assert "Kept 'code' as text" in notes(frame)
    assert read(text, decimal=".")["code"].iloc[-1] == 3.1


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([f"{k * 7.25:06.2f}" for k in range(20)], "f"),
        ([*(str(k * 7.25) for k in range(20)), "05.5"], "f"),
        ([f"{k * 7:03}.{k}" for k in range(20)], "O"),
    ],
)
def test_many_padded_values_are_told_by_their_form(read, values, kind):
    frame = read("x,y\n" + "".join(f"{value},1\n" for value in values))
    assert frame["x"].dtype.kind == kind
    assert "leading zeros" in notes(frame)


def test_padded_amounts_are_numbers(read):
    assert read("x,y\n003.1,1\n-12.5,2\n")["x"].tolist() == [3.1, -12.5]


@pytest.mark.parametrize("before", [1, 1500])
def test_a_number_cut_short_reads_the_same_early_and_late(read, before):
    for first in ("1", "2.5"):
        assert read("x,y\n" + f"{first},2\n" * before + ".5,2\n")["x"].iloc[-1] == 0.5
    for sep, cut in [(";", "1,"), (",", "1,"), (";", ".5")]:
        with pytest.raises(InputError, match=f"'{cut}' on line {before + 3}"):
            read(f"x{sep}y\n" + f'"2,5"{sep}2\n' * (before + 1) + f'"{cut}"{sep}2\n')


@pytest.mark.parametrize(
    ("stored", "note"),
    [
        ("<v></v>", "Found 2 formulas with no stored value, so the reader sees a gap: in 'double', from row 2."),
        ("", "Found 2 formulas with no stored value"),
        ("<v>0</v>", "Found 2 formulas with 0 as the stored value"),
        ("<v>4</v>", ""),
    ],
)
def test_a_formula_that_was_never_calculated_is_named(read, stored, note):
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("sales")
    for row in (["size", "double"], [1, "=B2*2"], [2, "=B3*2"]):
        sheet.append([None, *row])
    book.save(written := io.BytesIO())
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("<v />", "<v></v>").replace("<v></v>", stored))
    frame = read(changed.getvalue(), sheet="sales")
    assert notes(frame).startswith(note)
    assert bool(notes(frame)) == bool(note)

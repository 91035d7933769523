"""Delimited text as people save it. Each case is read in one block, and in many as a large file is."""

import numpy as np
import pandas as pd
import pytest

from fitdoctor import InputError

pytestmark = pytest.mark.usefixtures("any_block_size")

CLEAN = "rooms,area,town,price\n3,71.5,Köln,1250.5\n2,,Le Mans,980\n4,102.25,Köln,-2100\n"
TABLE = pd.DataFrame(
    {
        "rooms": [3, 2, 4],
        "area": [71.5, np.nan, 102.25],
        "town": ["Köln", "Le Mans", "Köln"],
        "price": [1250.5, 980, -2100],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
UNREMARKED = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "spaces around values": CLEAN.replace(",", " ,  ").replace("Le Mans", '"Le Mans"'),
    "empty rows": CLEAN.replace("980\n", "980\n\n  \n,,,\n") + ",,,\n\x1a",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "a separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "a separator after the header": f"{HEADER},\n{BODY}",
    "aligned": 'rooms   area  town   price\n    3   71.5  Köln  1250.5\n2 ? "Le Mans"\t980\n4 102.25 Köln -2100\n',
    "aligned without quotes": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "markdown": f"|{HEADER}|\n|---|---|---|--:|\n".replace(",", " | ")
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines()),
    "numpy's header": "# " + CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250").replace("2100", "2.100"),
    "thousands spaces": GERMAN.replace("1250", "1\u202f250").replace("2100", "2 100"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"').replace("-2100", '"-2,100"'),
    "accounting": CLEAN.replace("1250.5", '"$1,250.50"').replace("980", "$ 980").replace("-2100", '"($2,100)"'),
    "euros": GERMAN.replace("1250,5", "1.250,50 €").replace("980", "980 €").replace("-2100", "−2.100 €"),
    "trailing minus": CLEAN.replace("-2100", "2100-"),
    "accents apart and no-break spaces": CLEAN.replace("ö", "o\u0308", 1).replace("Le ", "Le\xa0"),
    **{f"missing as {gap}": CLEAN.replace(",,", f",{gap},") for gap in ("?", "N/A", "null", "#DIV/0!", " ", "\\N")},
}
REMARKED = {
    "Sales export\n\n" + CLEAN: "Skipped line 1",
    "Sales, by town,,\n,,,\n" + CLEAN: "Skipped line 1",
    "# made, with, care, too\n# second\n" + CLEAN: "Skipped lines 1 to 2",
    "Date,2024-01-31\nRows,3\nBy,Ann\nUnit,EUR\nTool,x\n\n" + CLEAN: "Skipped lines 1 to 5",
    "House,House,Place,Sale\n" + CLEAN: "Skipped line 1",
    f"{HEADER}\n,m²,,EUR\n{BODY}": "seems to give units",
    "".join(f"{index},{line}\n" for index, line in zip(["", 7, 0, 3], CLEAN.splitlines(), strict=True)): "saved index",
    f"{HEADER}\n,-,,-\n{BODY}": "seems to give units",
    CLEAN.replace("Köln,-", "Ｋöln,-"): "Read 'Ｋöln' as 'Köln'",
    f"{HEADER}\n-,-,,$\n{BODY}": "Skipped line 2",
    CLEAN.replace("980\n", f"980\n\ufeff{HEADER}\n"): "1 repeat of the header",
    CLEAN + "Total,173.75,,130.5\n": r"line 5 \('Total'\)",
    CLEAN + ",173.75,Sum,130.5\n": r"line 5 \('Sum'\)",
    CLEAN + "\n(3 rows)\n": "from line 6",
    CLEAN.replace("980\n", f"980\n{HEADER}\n"): "repeat of the header, from line 4",
    CLEAN.replace("Köln,-", " KÖLN,-"): "Read 'KÖLN' as 'Köln' in 'town'",
    CLEAN.replace(",,", ",-,"): "Read '-' as missing in 'area'",
    CLEAN.replace("71.5", "71.5 m²").replace("102.25", "102.25 m²"): "numbers of 'm2'",
}


@pytest.mark.parametrize("form", UNREMARKED)
def test_a_saved_form_gives_the_clean_table(read, form):
    frame = read(UNREMARKED[form])
    pd.testing.assert_frame_equal(frame, TABLE)
    assert frame.attrs["notes"] == ()


@pytest.mark.parametrize(("text", "note"), REMARKED.items(), ids=REMARKED.values())
def test_what_the_reader_decides_is_noted(read, text, note):
    frame = read(text)
    pd.testing.assert_frame_equal(frame, TABLE)
    assert pd.Series(frame.attrs["notes"]).str.contains(note).tolist() == [True]


@pytest.mark.parametrize("text", [BODY, "Sales\n\n" + BODY, "a,x\nb,y\na,y\nb,x\n", "1,2,3\n4,5,6\n", "?,1\n2,3\n"])
def test_without_a_header_the_first_row_is_kept(read, text):
    frame = read(text)
    assert (frame.columns[0], len(frame)) == ("column1", text.removeprefix("Sales\n\n").count("\n"))
    assert "--header" in " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    "text",
    [
        "land,2019,2020\nPeru,1.5,7\nChad,2.5,8\n",
        "0,1,2\n0.5,1.5,2.5\n0.1,0.2,0.3\n",
        "name,town\nAnn,Oslo\nBob,Lima\n",
        "#,name,size\n1,Ann,2\n2,Bob,3\n",
        "colour,size\n#ff0000,2\n#00ff00,3\n",
        "full name\nAnn Lee\nBob Ray\n",
        "x,X\n1,2\n3,4\n",
    ],
)
def test_odd_headers_are_headers(read, text):
    frame = read(text)
    assert (list(frame), len(frame), frame.attrs["notes"]) == (text.split("\n")[0].split(","), 2, ())


def test_the_layout_can_be_stated(read):
    assert list(read("5,3\n1,2\n", header=True)) == ["5", "3"]
    assert read("a,b\nx,y\n", header=False).shape == (2, 2)
    assert read('x,y,z\n"open\na:b\n1:2\n', skip=2, sep=":").to_dict("list") == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12"], ["007", "12"]),
        (["2020_01", "2020_02"], ["2020_01", "2020_02"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["9" * 25, "1"], ["9" * 25, "1"]),
        (["yes", "no", "None", "-"], ["yes", "no", "None", "-"]),
        (["1", "2", "X", "X", "1"], ["1", "2", "X", "X", "1"]),
        (["1 star", "2 star"], ["1 star", "2 star"]),
        (["113803", "PC 17599", "373450", "A/5 21171", "330877"], None),
        ([*"abcdefgh", *"ABCDEFGH"], None),
        (["aB3x", "Ab3X", "aB3x"], None),
        (["14.9%", "0", "-5 %"], [0.149, 0, -0.05]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (['"1,234"', '"1,234,567"'], [1234, 1234567]),
        (['"1,234"', '"0,5"'], [1.234, 0.5]),
        (['"12,34,567"', "1'000"], [1234567, 1000]),
        (["1e3", "-inf", ".5"], [1000, -np.inf, 0.5]),
        (['"two\nlines"', '"a ""b"""', '5" disk'], ["two\nlines", 'a "b"', '5" disk']),
        (['"a \\"b\\", c"', "d"], ['a "b", c', "d"]),
    ],
)
def test_values(read, cells, expected):
    frame = read("x,y\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)))
    assert frame["x"].tolist() == (expected or cells)


@pytest.mark.parametrize(("late", "expected"), [("007", "007"), ("2.5", 2.5), ("9007199254740993", 9007199254740993)])
def test_a_late_value_counts_like_an_early_one(read, late, expected):
    assert read("x,y\n" + "1,2\n" * 1500 + f"{late},2\n")["x"].iloc[-1] == expected


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%y %H:%M",
        '"%a, %B %d, %Y %H:%M"',
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_dates(read, form):
    dates = pd.to_datetime(["2024-03-04 00:30", "2023-12-31 18:05"])
    assert read("when,y\n" + "".join(f"{date:{form}},1\n" for date in dates))["when"].tolist() == list(dates)


def test_offsets_are_moved_to_utc(read):
    assert read("when,y\n2024-03-04T01:00+02:00,1\n")["when"][0] == pd.Timestamp("2024-03-03 23:00")


@pytest.mark.parametrize(
    ("text", "flag", "options", "expected"),
    [
        ('x,y\n"1,234",1\n980,2\n', "--decimal", {"decimal": "."}, 1234),
        ("x;y\n1,234;1\n980;2\n", "--decimal", {"decimal": ","}, 1.234),
        ("x;y\n1.234;1\n980;2\n", "--decimal", {"decimal": ","}, 1234),
        ("x,y\n03/04/2024,1\n", "--day-first", {"day_first": True}, pd.Timestamp("2024-04-03")),
        ("x,y\n03/04/2024,1\n", "--month-first", {"day_first": False}, pd.Timestamp("2024-03-04")),
        ("x,y\n1.5,1\noops,2\n2.5,3\n", "'x'.*'oops' on line 3.*--na 'oops'", {"na": "oops"}, 1.5),
        ("x,y\n1,1\n0,2\noops,2\n1,3\n", "--text 'x'", {"text": ["X"]}, "1"),
        ("x,1.5,2.5\n1,2,3\n4,5,6\n", "--header", {"header": True}, 1),
    ],
)
def test_what_is_open_names_the_flag_that_settles_it(read, text, flag, options, expected):
    with pytest.raises(InputError, match=flag):
        read(text)
    assert read(text, **options)["x"][0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1.200;0,5\n", 1200),
        ("x\ty\n1.200\t0,5\n", 1200),
        ('x,y\n"1,200",0.5\n', 1200),
        ("x,y\n03/04/2024,12/31/2024\n", pd.Timestamp("2024-03-04")),
    ],
)
def test_one_column_settles_another_aloud(read, text, expected):
    frame = read(text)
    assert frame["x"][0] == expected
    assert "'x'" in frame.attrs["notes"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\n"x\ny",1\n\nz,2,3\nw,4\n', "line 5 .* more cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 .* fewer cells"),
        ("a,b,c\n1,2,3\n4,5,6\n1,234,5,\n", "line 4 .* more cells"),
        ("a,b,c\n1,2,3\n1,2,3,4,5,6,7\n", "line 3 .* more cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 .* more cells"),
        ("a,b,c\n" + "1,2,3\n" * 1500 + "4\n", "line 1502 .* fewer cells"),
        ('a,b\n1,x\n2,"open\n3,y\n', "line 3 .* quote"),
        ("a,b\n" + "1,2\n" * 1500 + ",\n1,two\n", "'two' on line 1503"),
        ("a,b\n2024-01-31,1\n2024-02-30,2\n2024-03-01,3\n", "'2024-02-30' on line 3"),
        ("a,b\n31/01/2024,1\n30/01/2024,2\n01/31/2024,3\n", "'01/31/2024' on line 4"),
        ("a;b\n1.5;1\n2.5;2\n3,5;3\n", "'3,5' on line 4"),
        ("a,b\n5%,1\n12,2\n", "'12' on line 3"),
        ("a,b\n$5,1\n€5,2\n", "'€5' on line 3"),
    ],
)
def test_a_fault_is_named_by_its_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_number_that_means_missing_does_so_in_any_spelling(read):
    assert read("x;y\n-200;-200,0\n1;2,5\n", na=[-200]).isna().to_numpy().tolist() == [[True, True], [False, False]]


def test_names_and_values_never_reach_sql(read):
    name, gap = "a\"); SELECT error('ran'); --", "'); SELECT error('ran'); --"
    frame = read(pd.DataFrame({name: [gap, "1"], "$path": [1, 2]}).to_csv(index=False), na=[gap])
    assert frame.fillna(0).to_dict("list") == {name: [0, 1], "$path": [1, 2]}


def test_copies_of_a_name_are_numbered(read):
    assert list(read("a,a,a_2\n1,2,3\n")) == ["a", "a_3", "a_2"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_large_file_reads_like_a_small_one(read, end):
    rows = ['7,0.1,"two\nlines",2024-03-04,01067', "8,NA,Köln,2024-03-05,10115"]
    small, large = (read(end.join(["n,x,text,day,zip", *rows * copies, ""])) for copies in (1, 10_000))
    pd.testing.assert_frame_equal(large, pd.concat([small] * 10_000, ignore_index=True))


def test_floats_keep_their_last_digit(read):
    values = np.random.default_rng(0).normal(size=200).tolist()
    assert read("x,y\n" + "".join(f"{value!r},1\n" for value in values))["x"].tolist() == values


@pytest.mark.parametrize("late", ["007", '"007"', " 007"])
def test_a_late_leading_zero_affects_only_its_own_column(read, late):
    frame = read("a,b,c\n" + '"x,\ny",1,2\n' * 600 + f'"x,\ny",{late},2\n')
    assert (frame["b"].iloc[-1], frame["c"].dtype) == ("007", np.int64)


def test_a_late_thousands_point_is_not_taken_for_a_fraction(read):
    with pytest.raises(InputError, match=r"'1\.000' on line 1502"):
        read("x;y\n" + "1;2\n" * 1500 + "1.000;2\n")


def test_a_nul_does_not_cut_a_cell_short(read):
    assert read("x,y\n1,c\n2,a\0b\n")["y"][1] == "a\0b"


def test_the_table_can_be_changed_in_place(read):
    frame = read(CLEAN)
    frame.iloc[0] = frame.iloc[2]
    assert frame.iloc[0].tolist() == TABLE.iloc[2].tolist()

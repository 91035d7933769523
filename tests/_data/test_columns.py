import pandas as pd
import pytest

from fitdoctor._data.columns import kind_of, numbers_held_as_text


def test_numbers_that_are_text_are_named_but_codes_and_words_are_not():
    amounts = [str(k / 4) for k in range(50)]
    X = pd.DataFrame({"area": [*amounts[1:], "#REF!"], "postcode": amounts, "id": [f"A{k}" for k in range(50)]})
    (note,) = numbers_held_as_text(X)
    assert "'area'" in note
    assert "'#REF!'" in note


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("my card {} has not come", "text"),
        ("POS PURCHASE CORNER SHOP {}", "text"),
        ("Ten Ways To Save Money In {}", "text"),
        ("/u/someone said {} things", "text"),
        ("我的银行卡还没有到{}", "text"),
        ("カードがまだ届きません{}", "text"),
        ("บัตรของฉันยังมาไม่ถึงเลยค่ะ{}", "text"),
        ("GB29 NWBK 6016 {}", "category"),
        ("+44 20 7946 {}", "category"),
        ("3f2a-77b1-{}", "category"),
        ("Anna Maria Berg{}", "category"),
        ("山田太郎{}", "category"),
        ("米饭很好吃{}", "text"),
        ("สมชาย ใจดี{}", "category"),
        ("holiday photos/day at the sea {}.jpg", "category"),
        ("C:\\My Files\\old tax forms {}", "category"),
        ("照片/我的假期照片第{}张.png", "category"),
    ],
)
def test_text_is_told_from_codes_names_and_paths(pattern, kind):
    assert kind_of(pd.Series([pattern.format(k) for k in range(50)])) == kind


@pytest.mark.parametrize(
    ("rows", "different", "kind"), [(8, 8, "text"), (30, 28, "text"), (30, 20, "category"), (7, 7, "category")]
)
def test_a_few_phrases_are_text_where_they_hardly_repeat(rows, different, kind):
    assert kind_of(pd.Series([f"please call me at {k % different}" for k in range(rows)])) == kind


def test_text_that_is_mostly_blank_is_still_text():
    assert kind_of(pd.Series([f"please call me at {k}" if k % 9 == 0 else "" for k in range(900)])) == "text"

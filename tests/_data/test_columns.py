import pandas as pd

from fitdoctor._data.columns import numbers_held_as_text


def test_numbers_that_are_text_are_named_but_codes_and_words_are_not():
    amounts = [str(k / 4) for k in range(50)]
    X = pd.DataFrame({"area": [*amounts[1:], "#REF!"], "postcode": amounts, "id": [f"A{k}" for k in range(50)]})
    (note,) = numbers_held_as_text(X)
    assert "'area'" in note
    assert "'#REF!'" in note

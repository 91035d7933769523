"""How two sets of images or texts differ, in plain words."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fitdoctor._data import image_measures
from fitdoctor._data.text_measures import word_marks

LEAST_RATIO = 3  # times a word's share of the first set's texts
LEAST_WORD_ROWS = 5
MOST_WORDS = 5  # that are named

# What a set is where a description is lower, and where it is higher.
COMPARISONS = {
    "sharpness": ("are blurrier", "are sharper"),
    "brightness": ("are darker", "are brighter"),
    "contrast": ("have less contrast", "have more contrast"),
    "saturation": ("are less colourful", "are more colourful"),
    "noise": ("are less noisy", "are noisier"),
    "blockiness": ("are less compressed", "are more compressed"),
    "width": ("are narrower", "are wider"),
    "height": ("are less tall", "are taller"),
    "length": ("are shorter", "are longer"),
    "capitals": ("have fewer capitals", "have more capitals"),
    "digits": ("have fewer digits", "have more digits"),
    "punctuation": ("have less punctuation", "have more punctuation"),
    "non_ascii": ("have fewer characters outside ASCII", "have more characters outside ASCII"),
}
LEAST_CHANGE = image_measures.LEAST_CHANGE | dict.fromkeys(["capitals", "digits", "punctuation", "non_ascii"], 0.005)
# A description that falls with another one (1), or as it rises (-1), says nothing new: blur and dim light lower noise.
FOLLOWS = {
    "noise": {"sharpness": 1, "brightness": 1, "contrast": 1, "blockiness": -1, "width": -1},
    "blockiness": {"sharpness": 1},
    "punctuation": {"length": -1},
    "capitals": {"length": -1},
}


class CommonerWords(NamedTuple):
    words: list[str]  # the most telling first
    shares: tuple[float, float]  # of each set's texts, that have any such word
    p_value: float  # corrected for the size of the vocabulary


def commoner_words(first: list[object], second: list[object], share: float, level: float) -> CommonerWords | None:
    """Words that are much commoner in the second set. `share` of the texts count as independent."""
    words, marks = word_marks([*first, *second], LEAST_WORD_ROWS)
    sides = marks[: len(first)], marks[len(first) :]
    before, after = (side.sum(axis=0) for side in sides)
    # Where nothing differs, each use of a word falls in the second set with the chance of that set's size.
    chance = len(second) / (len(first) + len(second))
    p_values = len(words) * special.betainc(np.maximum(share * after, 1e-9), share * before + 1, chance)
    # Longer texts have more of every word.
    ratio = LEAST_RATIO * max(after.sum() / max(before.sum(), 1), len(second) / len(first))
    if not len(found := np.flatnonzero((p_values < level) & (after >= ratio * before))):
        return None
    named: list[str] = []
    for k in found[np.argsort(p_values[found], kind="stable")]:
        overlaps = not words[k].isascii() and any(words[k] in other or other in words[k] for other in named)
        if len(named) < MOST_WORDS and not overlaps:
            named.append(words[k])
    a, b = (float((side[:, found].sum(axis=1) > 0).mean()) for side in sides)
    return CommonerWords(named, (a, b), float(p_values[found].min()))

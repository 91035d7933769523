"""Images and texts that are the same but for size, compression, light or a few characters."""

from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from fitdoctor._core.types import Array, BoolArray, IntArray
from fitdoctor._data.descriptions import Medium
from fitdoctor._data.text_measures import letters_of

# Distances are 1 less the product of two fingerprints. Digits drawn by different people come within 0.005 of each
# other, but then so do many more. A copy is near, and also much nearer than the tenth nearest item.
FARTHEST = {"image": 0.02, "text": 0.3}
SHARE_OF_TENTH = {"image": 0.1, "text": 0.6}
NEIGHBOUR = 10
SAME = 1e-5  # rounding
MOST_PAIRS = 4_000_000  # compared at once
MOST_CANDIDATES = 3  # of one text, compared letter by letter
LONGEST_ALIGNED = 200  # letters; aligning takes the square of that, and longer texts have steady fingerprints
CHANGED_SHARE, FEW_CHANGES = 0.08, 5  # of a text's letters, and a count that a long text exceeds by one in a hundred
TRIGRAMS_PER_CHANGE = 3


def near_copies(medium: Medium, frame: pd.DataFrame, rows: IntArray, others: pd.DataFrame, pool: IntArray) -> BoolArray:
    """For each of the rows of `frame`, which of the `pool` of `others` are near copies."""
    probes, known = medium.fingerprints(frame, rows), medium.fingerprints(others, pool)
    texts, pooled = (medium.items(frame, rows), medium.items(others, pool)) if medium.kind == "text" else ([], [])
    near = np.zeros((len(rows), len(pool)), bool)
    for batch in np.array_split(np.arange(len(rows)), 1 + near.size // MOST_PAIRS):
        distances = 1 - probes[batch] @ known.T
        near[batch] = distances < np.minimum(FARTHEST[medium.kind], SHARE_OF_TENTH[medium.kind] * _tenth(distances))
        for row, apart in zip(batch, distances, strict=True) if texts else ():
            candidates = np.flatnonzero(near[row] & (apart > SAME))
            near[row, candidates] = False
            for k in candidates[np.argsort(apart[candidates])[:MOST_CANDIDATES]]:
                near[row, k] = _few_changes(letters_of(texts[row]), letters_of(pooled[k]), apart[k])
    return near


def _tenth(distances: Array) -> Array:
    """Exact copies are passed over, however many there are."""
    k = min(NEIGHBOUR, distances.shape[1]) - 1
    return np.partition(np.where(distances > SAME, distances, 1), k)[:, k, None]


def _few_changes(first: str, second: str, distance: float) -> bool:
    """Another number makes another text, as in a form that was filled in twice."""
    length = max(len(first), len(second))
    allowed = min(CHANGED_SHARE * length, FEW_CHANGES + length / 100)
    digits = [list(filter(str.isdigit, text)) for text in (first, second)]
    if abs(len(first) - len(second)) > allowed or (all(digits) and digits[0] != digits[1]):
        return False
    if length > LONGEST_ALIGNED:
        return distance * length <= TRIGRAMS_PER_CHANGE * allowed
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return length - sum(block.size for block in blocks) <= allowed

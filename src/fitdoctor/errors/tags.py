"""What each tag is worth. templates/tagging.js works out the same figures in the browser."""

import numpy as np
import pandas as pd

from fitdoctor._core.estimate import Estimate
from fitdoctor.errors.records import Tag, WorstRows
from fitdoctor.errors.sampling import Sampling, wilson
from fitdoctor.errors.tag_file import TagFile


def weigh_tags(given: TagFile, worst: WorstRows, error: float) -> tuple[Tag, ...]:
    """Highest ceiling first. Only the error of the unread rows has to be estimated."""
    read = pd.Series(worst.ceilings, worst.positions).loc[given.read]
    unread, by_error = max(error - read.sum(), 0.0), Sampling(read.to_numpy())
    tags = []
    for name, positions in given.tagged.items():
        marked = np.isin(given.read, positions)
        known, part = float(read[marked].sum()), by_error.share(marked)
        tags.append(
            Tag(
                name=name,
                positions=tuple(sorted(positions.tolist())),
                share=wilson(float(marked.mean()), len(read)),
                ceiling=Estimate(*(float(known + unread * share) for share in (part.value, part.low, part.high))),
                least_ceiling=known,
            )
        )
    return tuple(sorted(tags, key=lambda tag: -tag.ceiling.value))

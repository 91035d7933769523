"""Validation curves, read off the walks that the search made."""

import math
from collections import defaultdict
from collections.abc import Iterator
from numbers import Real
from typing import Any

from fitdoctor.core.results import CurveRecord
from fitdoctor.judge.remedies import caveat_for
from fitdoctor.measure.curves import point
from fitdoctor.remedies.search import Attempt, Search

LEAST_POINTS = 3


def validation_curves(search: Search) -> Iterator[CurveRecord]:
    by_knob: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in search.attempts:
        if attempt.direction.knob:
            by_knob[attempt.direction.knob].append(attempt)
    for knob, attempts in by_knob.items():
        rung = min(attempts[0].results)
        points = [point(a.recipe.setting(knob), a.results[rung]) for a in attempts]
        places = [_place(a.recipe.setting(knob)) for a in attempts]
        has_own = search.own is search.recipe.entry
        if has_own:
            points.append(point(attempts[0].direction.start.setting(knob), search.own_at(rung)))
            places.append(_place(attempts[0].direction.position))
        order = sorted(range(len(points)), key=places.__getitem__)
        if len(points) >= LEAST_POINTS:
            yield CurveRecord(
                metric=search.study.metric.name,
                points=tuple(points[k] for k in order),
                setting=knob.rpartition("__")[2],
                current=order.index(len(points) - 1) if has_own else None,
                caveat=caveat_for(search.own_at(rung), search.own_at(search.study.full)),
            )


def _place(value: Any) -> float:
    return float(value) if isinstance(value, Real) else math.inf

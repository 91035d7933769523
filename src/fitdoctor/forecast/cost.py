"""The labels that it takes to reach a target error, and what they cost."""

import math
from numbers import Real

from msgspec import Struct

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import amount, counted, figure
from fitdoctor._core.metrics import metric_label
from fitdoctor.forecast.result import REACH, Forecast

DECIDES = 5  # the most rows over the fewest; within it, a budget can be planned


class LabelCost(Struct, frozen=True, kw_only=True):
    """Further training rows, with the ends of their 90% interval. None is out of reach. Print it for a sentence."""

    metric: str
    error: float
    rows: int | None
    fewest: int | None
    most: int | None
    price: float | None
    cost: float | None  # of `rows`
    caveat: str = ""

    def __str__(self) -> str:
        aim = f"Dev {metric_label(self.metric)} {figure(self.error)}"
        if self.rows == 0:
            return f"{aim} is reached already."
        if self.rows is None:
            luck = "" if self.fewest is None else f" At best it would take {self._amount(self.fewest)}."
            return f"{aim} is out of reach, even with {REACH:,} times the rows.{luck} Change the model or its features."
        worst = self._amount(self.most) if self.most else "no number is enough"
        span = f"At best it takes {self._amount(self.fewest or 0)}, and at worst {worst}."
        decides = self.most is not None and self.most <= DECIDES * max(self.fewest or 0, self.rows / DECIDES)
        doubt = "" if decides else "That is too wide to decide on, so label a small batch first and forecast again."
        return " ".join(filter(None, [f"{aim} should take {self._amount(self.rows)}.", span, doubt, self.caveat]))

    def _amount(self, rows: int) -> str:
        return counted(rows, "more row") + ("" if self.price is None else f" (a cost of {amount(rows * self.price)})")


def label_cost(forecast: Forecast, metric: str, rows: int, error: float, price: float | None) -> LabelCost:
    """`rows` are those that are trained on now."""
    if price is not None and not (isinstance(price, Real) and 0 <= float(price) < math.inf):
        raise InputError(f"The price of a label must be a number from 0 upward, not {price!r}.")
    needed, fewest, most = (forecast.rows_needed(error, end) for end in ("value", "low", "high"))
    more, fewest, most = (None if each is None else max(each - rows, 0) for each in (needed, fewest, most))
    return LabelCost(
        metric=metric,
        error=float(error),
        rows=more,
        fewest=fewest,
        most=most,
        price=None if price is None else float(price),
        cost=None if price is None or more is None else more * float(price),
        caveat=forecast.caveat_at(needed or 0),
    )

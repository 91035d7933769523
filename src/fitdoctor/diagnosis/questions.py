"""The flags that ask a diagnosis, new or saved, what more rows are worth."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fitdoctor._core.exceptions import InputError

if TYPE_CHECKING:
    from fitdoctor.diagnosis.result import Diagnosis


@dataclass(frozen=True, kw_only=True)
class Questions:
    more_rows: Annotated[
        int | None, Option(metavar="N", min=1, help="Forecast the gain from this many further training rows.")
    ] = None
    target_error: Annotated[
        str | None,
        Option("--target-error", "--rows-needed", metavar="E", help="Forecast the rows needed for this dev error."),
    ] = None
    label_price: Annotated[
        str | None, Option(metavar="PRICE", help="Of one label, to show what those rows would cost.")
    ] = None

    def __bool__(self) -> bool:
        return any(each is not None for each in (self.more_rows, self.target_error, self.label_price))

    def figures(self) -> tuple[float | None, float | None]:
        """The target error and the price. Call it before the work too, so that a slip does not waste it."""
        from fitdoctor._io.typed_figures import read_figure

        if self.label_price is not None and self.target_error is None and self.more_rows is None:
            raise InputError("--label-price needs rows to price. Give --target-error or --more-rows too.")
        typed = {"--target-error": self.target_error, "--label-price": self.label_price}
        error, price = (None if text is None else read_figure(text, flag) for flag, text in typed.items())
        if negative := [flag for flag, value in zip(typed, (error, price), strict=True) if value and value < 0]:
            raise InputError(f"{negative[0]} must be 0 or more.")
        return error, price

    def answered(self, diagnosis: "Diagnosis") -> "Diagnosis":
        from msgspec.structs import replace

        from fitdoctor._core.formatting import amount

        if not self:
            return diagnosis
        error, price = self.figures()
        rows = diagnosis.more_rows(self.more_rows) if self.more_rows else None
        if rows and self.more_rows and price is not None:
            rows = replace(rows, detail=f"{rows.detail} Their labels cost {amount(self.more_rows * price)}.")
        return replace(
            diagnosis, asked_rows=rows, asked_cost=None if error is None else diagnosis.label_cost(error, price)
        )

"""What the user says about a file. Apart from the reader, so that the command line can name it without loading that."""

import io
from dataclasses import dataclass

from fitdoctor._core.exceptions import InputError

ENCODING = "utf-8-sig"
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The keywords of `read_table`. None leaves the choice to the reader."""

    encoding: str = ENCODING
    sheet: str | int | None = None
    header: bool | None = None
    na: tuple[str, ...] = ()
    sep: str | None = None
    skip: int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    text: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"Unknown --encoding {self.encoding!r}. Give one such as cp1252, gbk or utf-16.") from None
        if not isinstance(self.header, bool | None):
            raise InputError(f"header is {self.header!r}. Give True or False, and skip=N for lines above the table.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--sep {self.sep!r} cannot separate cells. Give one character, or tab, or space.")
        if self.skip is not None and not (isinstance(self.skip, int) and self.skip >= 0):
            raise InputError(f"--skip is {self.skip!r}. Give the number of lines above the table.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Give '.' or ','.")

    @property
    def separator(self) -> str | None:
        return None if self.sep is None else SEPARATOR_NAMES.get(self.sep, self.sep)

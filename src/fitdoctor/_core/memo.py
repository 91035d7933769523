"""Results that are kept for as long as memory allows, since a search asks for the same ones again and again."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Any, NamedTuple


class Memo:
    """Past `most_bytes`, the result that has gone unused for longest is dropped."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._lock = most_bytes, Lock()
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._kept:
                return None
            self._kept.move_to_end(key)
            return self._kept[key][0]

    def has_room_for(self, size: float) -> bool:
        return 2 * size <= self._most_bytes

    def keep(self, key: Hashable, result: object, size: int) -> None:
        with self._lock:
            self._kept[key] = result, size
            while sum(size for _, size in self._kept.values()) > self._most_bytes:
                self._kept.popitem(last=False)


class RowsMemo(NamedTuple):
    """Where to keep what is worked out from some training rows and the rows that are scored with them."""

    results: Memo
    rows: Hashable

"""What a tensor list is while ops are interpreted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorbrook._src.core import dtypes, shapes
from tensorbrook._src.core.ir.nodes import DTYPES
from tensorbrook._src.core.shapes import Dims
from tensorbrook._src.core.storage import Flat, Variant

_SPARE_WRITES = 32
# The form in which a list, given its rows, enters compiled code. `lowered.py` fills this hook.
flat_list: Callable[[TensorList, np.ndarray, bool], Flat] = NotImplemented


class Variants(list[Any], Variant):
    """A vector of variants."""

    @property
    def shape(self) -> Any:  # type: ignore[override]
        return (len(self),)

    def unstack(self) -> list[Variant]:
        return self


class TensorList(Variant):
    """An immutable list whose updates take constant time, amortized.

    The versions of a list share one log of writes, and each ignores those made after it. Only the
    newest may add to the log: a write to any other starts a copy. An item that was never written
    stands for zeros. Gradients and histories have no end: their `length` is None.
    """

    __slots__ = ("_flat", "_log", "_newest", "_version", "dims", "is_history", "length", "rows")

    def __init__(
        self, length: int | None, dims: Dims = None, rows: Any = (), is_history: bool = False
    ) -> None:
        self.length, self.dims = length, dims
        self.is_history = is_history  # Only the items that were written will be read.
        self.rows = rows  # The items before any write: an array, or a list of them.
        # For each index, a chain of (version, item, the entry that it replaced).
        self._log: dict[int, tuple[int, Any, Any]] = {}
        self._version = 0
        self._flat: dict[bool, Flat | None] = {}
        self._newest = [True]  # Popping it is atomic, so only one thread gets to extend the log.

    def get(self, index: int) -> Any:
        """The item, or None if it was never written."""
        entry = self._log.get(index)
        while entry is not None:
            if entry[0] <= self._version:
                return entry[1]
            entry = entry[2]
        if index >= len(self.rows):
            return None
        return self.rows[index, ...] if self.is_dense else self.rows[index]

    @property
    def is_dense(self) -> bool:
        return type(self.rows) is np.ndarray

    @property
    def is_unwritten(self) -> bool:
        return self._version == 0 and not self._log

    def items(self) -> dict[int, Any]:
        indices = {*range(len(self.rows)), *list(self._log)}
        return {index: item for index in indices if (item := self.get(index)) is not None}

    def updated(self, changes: dict[int, Any], length: int | None) -> TensorList:
        result = TensorList(length, self.dims, self.rows)
        if self._version <= 2 * len(self._log) + _SPARE_WRITES and self._claim_log():
            result._log, result._version = self._log, self._version
        else:
            current = ((index, self.get(index)) for index in list(self._log))
            result._log = {index: (0, item, None) for index, item in current if item is not None}
        result._version += len(changes)
        for index, item in changes.items():
            result._log[index] = (result._version, item, result._log.get(index))
        return result

    def _claim_log(self) -> bool:
        try:
            return self._newest.pop()
        except IndexError:
            return False

    def resized(self, length: int) -> TensorList:
        if self.length is not None and length >= self.length:
            return self.updated({}, length)
        kept = {index: item for index, item in self.items().items() if index < length}
        return TensorList(length, self.dims).updated(kept, length)

    def item_dims(self, hint: Dims) -> Dims:
        """The shape of the zeros that stand for a missing item."""
        dims = shapes.merge(self.dims, hint)
        if not shapes.is_known(dims):
            for item in self.items().values():
                dims = shapes.merge(dims, item.shape)
        if not shapes.is_known(dims):
            raise ValueError(
                f"an item that was never written is needed, but the list's element shape "
                f"{shapes.show(dims)} is not fully known"
            )
        return dims

    def flattened(self, roomy: bool) -> Flat | None:
        if roomy not in self._flat:
            rows = self.rows if self.is_dense and self.is_unwritten else _stacked(self.items())
            if rows is None or dtypes.OF_STORAGE[rows.dtype] not in DTYPES:
                self._flat[roomy] = None
            else:
                self._flat[roomy] = flat_list(self, rows, roomy)
        return self._flat[roomy]

    def zeros_like(self) -> TensorList:
        return TensorList(None)

    def add(self, other: TensorList) -> TensorList:
        small, large = sorted((self, other), key=lambda each: len(each.rows) + len(each._log))
        sums = {}
        for index, term in small.items().items():
            old = large.get(index)
            if old is not None:
                term = old.add(term) if isinstance(old, Variant) else np.asarray(old + term)
            sums[index] = term
        return large.updated(sums, None)


def _stacked(items: dict[int, Any]) -> np.ndarray | None:
    """With zeros for those that are missing. None unless they are arrays of one kind."""
    if not items:
        return np.empty(0)
    forms = {(type(item), item.dtype, item.shape) for item in items.values()}
    kind, dtype, shape = forms.pop()
    if forms or kind is not np.ndarray:
        return None
    rows = np.zeros((max(items) + 1, *shape), dtype)
    for index, item in items.items():
        rows[index] = item
    return rows

"""RowPartition: how a sequence of values is cut into rows."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import dtypes, shapes, static
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.ops import (
    arithmetic,
    asserts,
    casts,
    comparisons,
    creation,
    gathering,
    joining,
    rearranging,
    reductions,
    scans,
    segments,
    shaping,
)


def _indices(value: Any, what: str, rank: int, dtype: Any, dtype_hint: Any = None) -> Tensor:
    keeps_int32 = dtype is None and getattr(value, "dtype", None) == dtypes.int32
    hint = dtypes.int32 if keeps_int32 else dtype or dtype_hint or dtypes.int64
    tensor = convert_to_tensor(value, None, hint)
    if tensor.dtype not in dtypes.INDICES:
        raise ValueError(f"{what} must be int32 or int64, not {tensor.dtype.name}")
    if tensor.dims is None:
        tensor = shaping.ensure_shape(tensor, (None,) * rank)
    shapes.with_rank(tensor.dims, rank, what)
    return casts.cast(tensor, dtype or tensor.dtype)


def _require_sorted(vector: Tensor, what: str) -> None:
    previous = joining.concat([[0], vector], 0)[:-1]
    asserts.require(vector >= previous, [f"{what} must not be negative or decrease:", vector])


class RowPartition:
    """Row `i` holds the values from `row_splits[i]` up to `row_splits[i + 1]`.

    Make one with a `from_` method. With `validate`, those check their arguments at run time.
    """

    def __init__(self, row_splits: Tensor, uniform_row_length: Tensor | None = None) -> None:
        self._splits, self._uniform = row_splits, uniform_row_length

    @classmethod
    def from_row_splits(
        cls, row_splits: Any, validate: bool = True, dtype: Any = None, dtype_hint: Any = None
    ) -> RowPartition:
        if not isinstance(validate, bool):
            raise TypeError(f"validate must be a bool, not {validate!r}")
        splits = _indices(row_splits, "row_splits", 1, dtype, dtype_hint)
        if splits.dims == (0,):
            raise ValueError("row_splits must not be empty")
        if validate:
            asserts.require(comparisons.equal(splits[0], 0), ["row_splits must start with 0"])
            _require_sorted(splits, "row_splits")
        return cls(splits)

    @classmethod
    def from_row_lengths(
        cls, row_lengths: Any, validate: bool = True, dtype: Any = None, dtype_hint: Any = None
    ) -> RowPartition:
        lengths = _indices(row_lengths, "row_lengths", 1, dtype, dtype_hint)
        if validate:
            asserts.require(lengths >= 0, ["row_lengths must not be negative:", lengths])
        return cls(joining.concat([[0], scans.cumsum(lengths)], 0))

    @classmethod
    def from_row_starts(
        cls,
        row_starts: Any,
        nvals: Any,
        validate: bool = True,
        dtype: Any = None,
        dtype_hint: Any = None,
    ) -> RowPartition:
        starts = _indices(row_starts, "row_starts", 1, dtype, dtype_hint)
        splits = joining.concat([starts, [_indices(nvals, "nvals", 0, starts.dtype)]], 0)
        return cls.from_row_splits(splits, validate)

    @classmethod
    def from_row_limits(
        cls, row_limits: Any, validate: bool = True, dtype: Any = None, dtype_hint: Any = None
    ) -> RowPartition:
        limits = _indices(row_limits, "row_limits", 1, dtype, dtype_hint)
        return cls.from_row_splits(joining.concat([[0], limits], 0), validate)

    @classmethod
    def from_value_rowids(
        cls,
        value_rowids: Any,
        nrows: Any = None,
        validate: bool = True,
        dtype: Any = None,
        dtype_hint: Any = None,
    ) -> RowPartition:
        ids = _indices(value_rowids, "value_rowids", 1, dtype, dtype_hint)
        needed = arithmetic.maximum(reductions.reduce_max(ids), -1) + 1
        count = needed if nrows is None else _indices(nrows, "nrows", 0, ids.dtype)
        known = static.value(count), static.value(needed)
        if all(each is not None for each in known) and known[0] < known[1]:
            raise ValueError(f"nrows is {known[0]}, but value_rowids need {known[1]} rows")
        if validate:
            _require_sorted(ids, "value_rowids")
        lengths = segments.unsorted_segment_sum(creation.ones_like(ids), ids, count)
        return cls.from_row_lengths(lengths, validate=False)

    @classmethod
    def from_uniform_row_length(
        cls,
        uniform_row_length: Any,
        nvals: Any = None,
        nrows: Any = None,
        validate: bool = True,
        dtype: Any = None,
        dtype_hint: Any = None,
    ) -> RowPartition:
        if nvals is None and nrows is None:
            raise ValueError("a uniform partition needs nvals or nrows")
        length = _indices(uniform_row_length, "uniform_row_length", 0, dtype, dtype_hint)
        total = None if nvals is None else _indices(nvals, "nvals", 0, length.dtype)
        if nrows is None:
            nrows = total // arithmetic.maximum(length, 1)
        count = _indices(nrows, "nrows", 0, length.dtype)
        if validate:
            fits = (length >= 0) & (total is None or comparisons.equal(count * length, total))
            known = static.value(fits)
            if known is not None and not known:
                raise ValueError(f"rows of length {static.value(length)} do not fit the values")
            asserts.require(fits, ["the values do not fit rows of length", length])
        return cls(creation.range_(count + 1) * length, length)

    @property
    def dtype(self) -> DType:
        return self._splits.dtype

    @property
    def static_nrows(self) -> int | None:
        count = shapes.element_count(self._splits.dims)
        return None if count is None else count - 1

    @property
    def static_nvals(self) -> int | None:
        known = static.value(self._splits)
        return None if known is None else int(known[-1])

    @property
    def static_uniform_row_length(self) -> int | None:
        known = None if self._uniform is None else static.value(self._uniform)
        return None if known is None else int(known)

    def is_uniform(self) -> bool:
        return self._uniform is not None

    def uniform_row_length(self) -> Tensor | None:
        return self._uniform

    def nrows(self) -> Tensor:
        return shaping.size(self._splits, self.dtype) - 1

    def nvals(self) -> Tensor:
        return self._splits[-1]

    def row_splits(self) -> Tensor:
        return self._splits

    def row_starts(self) -> Tensor:
        return self._splits[:-1]

    def row_limits(self) -> Tensor:
        return self._splits[1:]

    def row_lengths(self) -> Tensor:
        return self.row_limits() - self.row_starts()

    def value_rowids(self) -> Tensor:
        """The row of each value."""
        return rearranging.owners(self.row_lengths())

    def offsets_in_rows(self) -> Tensor:
        """The position of each value in its row."""
        return creation.range_(self.nvals()) - self.spread(self.row_starts())

    def spread(self, per_row: Any) -> Any:
        """For each value, its row's slice of `per_row`."""
        return gathering.gather(per_row, self.value_rowids())

    def with_dtype(self, dtype: Any) -> RowPartition:
        if dtypes.as_dtype(dtype) not in dtypes.INDICES:
            raise ValueError(f"a partition must be int32 or int64, not {dtype!r}")
        if dtype == self.dtype:
            return self
        uniform = None if self._uniform is None else casts.cast(self._uniform, dtype)
        return RowPartition(casts.cast(self._splits, dtype), uniform)

    def require_same(self, other: RowPartition) -> None:
        """Check that the two cut their values at the same places."""
        if self._splits is not other._splits:
            mine, theirs = self._splits, casts.cast(other._splits, self.dtype)
            problem = ["the row splits must be the same, but are", mine, "and", theirs]
            asserts.require(comparisons.equal(shaping.size(mine), shaping.size(theirs)), problem)
            asserts.require(comparisons.equal(mine, theirs), problem)

    def __repr__(self) -> str:
        if self._uniform is not None:
            return f"tf.RowPartition(nrows={self.nrows()}, uniform_row_length={self._uniform})"
        return f"tf.RowPartition(row_splits={self._splits})"


def of_lengths(lengths: Tensor, uniform: Tensor | None = None) -> RowPartition:
    """A partition from lengths that need no checking, and that are all `uniform` if it is given."""
    return RowPartition(RowPartition.from_row_lengths(lengths, False).row_splits(), uniform)


def of_grid(nrows: Any, length: Any, dtype: DType = dtypes.int64) -> RowPartition:
    """A uniform partition from sizes that need no checking."""
    return RowPartition.from_uniform_row_length(length, None, nrows, False, dtype)


def row_splits_to_segment_ids(splits: Any, name: str | None = None, out_type: Any = None) -> Tensor:
    """The row of each value."""
    ids = RowPartition.from_row_splits(splits, validate=False).value_rowids()
    return casts.cast(ids, out_type or ids.dtype, name)


def segment_ids_to_row_splits(
    segment_ids: Any, num_segments: Any = None, out_type: Any = None, name: str | None = None
) -> Tensor:
    """The row splits for a sorted vector with the row of each value."""
    splits = RowPartition.from_value_rowids(segment_ids, num_segments, False, out_type).row_splits()
    return shaping.identity(splits, name)

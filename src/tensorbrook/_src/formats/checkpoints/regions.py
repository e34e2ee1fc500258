"""Rectangular parts of a tensor, in which partitioned variables are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorbrook._src import protos

WHOLE_AXIS = (0, -1)


class Region(NamedTuple):
    """A (start, length) for each axis of a tensor of shape `whole`."""

    whole: tuple[int, ...]
    extents: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, whole: Sequence[int], extents: Sequence[tuple[int, int]] | None = None) -> Region:
        region = cls(tuple(whole), tuple(extents or [WHOLE_AXIS] * len(whole)))
        if len(region.extents) != len(whole) or not all(
            0 <= axis.start <= axis.stop <= size for axis, size in zip(region.axes, whole)
        ):
            raise ValueError(f"the slice {list(region.extents)} is outside the shape {list(whole)}")
        return region

    @classmethod
    def parse(cls, text: bytes) -> Region | None:
        """From the form "4 3 0,2:-", which is the first two rows of a 4 by 3 tensor."""
        if not text:
            return None
        try:
            *sizes, slices = text.split()
            pairs = [
                WHOLE_AXIS if axis == b"-" else axis.split(b",") for axis in slices.split(b":")
            ]
            whole, extents = list(map(int, sizes)), [(int(a), int(b)) for a, b in pairs]
        except ValueError:
            raise ValueError(f"{text!r} is not a shape and a slice, such as '4 3 0,2:-'") from None
        return cls.of(whole, extents)

    @classmethod
    def from_proto(cls, whole: Sequence[int], proto: Any) -> Region:
        extents = [
            (x.start, x.length) if x.HasField("length") else WHOLE_AXIS for x in proto.extent
        ]
        return cls.of(whole, extents)

    def to_proto(self) -> Any:
        extents = [{"start": a, "length": b} if b >= 0 else {} for a, b in self.extents]
        return protos.TensorSliceProto(extent=extents)

    @property
    def axes(self) -> list[range]:
        return [
            range(size) if extent == WHOLE_AXIS else range(extent[0], sum(extent))
            for extent, size in zip(self.extents, self.whole)
        ]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    def overlap(self, other: Region) -> Any:
        """Where the elements that `other` has too lie in this region's array."""
        return tuple(
            slice(max(b.start - a.start, 0), max(min(a.stop, b.stop) - a.start, 0))
            for a, b in zip(self.axes, other.axes)
        )

    def meets(self, other: Region) -> bool:
        return all(axis.start < axis.stop for axis in self.overlap(other))

    def assemble(self, parts: Sequence[tuple[Region, np.ndarray]], dtype: Any) -> np.ndarray:
        """This region's array, out of the arrays of regions that cover it."""
        pieces = [(self.overlap(part), array[(*part.overlap(self), ...)]) for part, array in parts]
        if sum(piece.size for _, piece in pieces) == np.prod(self.shape, dtype=object):
            result, covered = np.empty(self.shape, dtype), np.zeros(self.shape, bool)
            for place, piece in pieces:
                result[(*place, ...)], covered[place] = piece, True
            if covered.all():
                return result
        raise ValueError("its stored slices overlap or leave a gap")

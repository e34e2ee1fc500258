"""Placing temporary buffers in one arena, where those that are never live together overlap."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tensorbrook._src.compiler.cpu.expressions import Buffer
from tensorbrook._src.compiler.cpu.kernels import Control
from tensorbrook._src.compiler.cpu.machine import CACHE_LINE
from tensorbrook._src.compiler.cpu.staging import Stage

Lifetimes = dict[Buffer, tuple[int, int]]


def _padded(size: int) -> int:
    # The odd line keeps equal-sized buffers from mapping to the same cache sets.
    return -(-size // CACHE_LINE) * CACHE_LINE + CACHE_LINE * (size >= 4096)


def _place(lifetimes: Lifetimes, sizes: dict[Buffer, int]) -> int:
    """Set each buffer's offset, first fit in order of birth. Returns the bytes needed."""
    deaths: dict[int, list[Buffer]] = defaultdict(list)
    births: dict[int, list[Buffer]] = defaultdict(list)
    for buffer, (first, last) in lifetimes.items():
        births[first].append(buffer)
        deaths[last].append(buffer)
    gaps, peak = [(0, 1 << 62)], 0
    for moment in sorted({*births, *deaths}):
        for buffer in births[moment]:
            size = _padded(sizes[buffer])
            at = next(at for at, (start, stop) in enumerate(gaps) if stop - start >= size)
            buffer.offset, stop = gaps[at]
            gaps[at : at + 1] = [(buffer.offset + size, stop)] * (buffer.offset + size < stop)
            peak = max(peak, buffer.offset + size)
        for buffer in deaths[moment]:
            start, stop = buffer.offset, buffer.offset + _padded(sizes[buffer])
            at = bisect.bisect(gaps, (start, stop))
            if at < len(gaps) and gaps[at][0] == stop:
                stop = gaps.pop(at)[1]
            if at and gaps[at - 1][1] == start:
                at -= 1
                start = gaps.pop(at)[0]
            gaps.insert(at, (start, stop))
    return peak


def all_stages(stages: Iterable[Stage]) -> Iterator[Stage]:
    """Those of loops and branches too, with each control stage both before and after its bodies."""
    for stage in stages:
        yield stage
        if isinstance(control := stage.kernels[0], Control):
            for body in control.bodies:
                yield from all_stages(body)
            yield stage


def _lifetimes(moments: Iterable[Iterable[Buffer]]) -> Lifetimes:
    lifetimes: Lifetimes = {}
    for moment, buffers in enumerate(moments):
        for buffer in buffers:
            lifetimes[buffer] = lifetimes.get(buffer, (moment,))[0], moment
    return lifetimes


def place_temporaries(stages: Sequence[Stage]) -> tuple[int, int]:
    """The bytes that the threads share, and the bytes that each needs for its private blocks."""
    flat = list(all_stages(stages))
    shared = _lifetimes(
        [b.root for b in stage.uses if b.root.kind == "temporary" and b not in stage.private]
        for stage in flat
    )
    per_thread = 0
    for stage in flat:
        private = _lifetimes([b for b in k.uses or () if b in stage.private] for k in stage.kernels)
        sizes = {buffer: buffer.bytes // stage.rows * stage.block for buffer in private}
        per_thread = max(per_thread, _place(private, sizes))
    return _place(shared, {buffer: buffer.bytes for buffer in shared}), per_thread


def place_side_by_side(buffers: Sequence[Buffer]) -> int:
    return _place(dict.fromkeys(buffers, (0, 0)), {buffer: buffer.bytes for buffer in buffers})

"""Positions in flat, row-major arrays, as functions of a kernel's loop counters.

A reshape leaves a flat position alone, and every other view is a Layout. A position that is not
linear in the counters has a Digit in it, which splitting a loop in two usually removes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tensorbrook._src.core import ir

STRIDED_VIEWS = frozenset({"broadcast", "transpose", "slice", "windows"})
VIEWS = STRIDED_VIEWS | {"reshape", "gather"}


class Loop(NamedTuple):
    """A counter over [0, extent). One step of it moves `pitch` places in the kernel's domain."""

    pitch: int
    extent: int


class Digit(NamedTuple):
    """`of // pitch % extent`."""

    of: Index
    pitch: int
    extent: int


class Lookup(NamedTuple):
    """An instruction's value, clamped to [0, extent)."""

    instruction: int
    loops: frozenset[Loop]
    extent: int


class Index(NamedTuple):
    """`offset`, plus a multiple of each of some Loops, Digits and Lookups."""

    terms: tuple[tuple[Any, int], ...] = ()
    offset: int = 0

    @staticmethod
    def of(atom: Loop | Digit | Lookup) -> Index:
        return Index(((atom, 1),)) if atom.extent > 1 else Index()

    @staticmethod
    def combine(parts: Iterable[tuple[Index, int]], offset: int = 0) -> Index:
        factors: dict[Any, int] = {}
        for index, scale in parts:
            offset += index.offset * scale
            for atom, factor in index.terms:
                factors[atom] = factors.get(atom, 0) + factor * scale
        terms = [term for term in factors.items() if term[1]]
        terms.sort(key=lambda term: (-abs(term[1]), hash(term[0])))
        return Index(tuple(terms), offset)

    def bounds(self) -> tuple[int, int]:
        spans = [factor * (atom.extent - 1) for atom, factor in self.terms]
        low = self.offset + sum(span for span in spans if span < 0)
        return low, low + sum(map(abs, spans))

    def digit(self, pitch: int, extent: int) -> Index:
        """`self // pitch % extent`."""
        quotient = self
        if pitch > 1:
            quotient, rest, high = self._divide(pitch)
            if high >= pitch:
                coarse, _, unit = rest._without_fine_terms(pitch)
                carry = Index.of(Digit(coarse, pitch // unit, high // pitch + 1))
                quotient = Index.combine([(quotient, 1), (carry, 1)])
        _, rest, high = quotient._divide(extent)
        if high < extent:
            return rest
        coarse, fine, unit = rest._without_fine_terms(extent)
        return Index.combine([(Index.of(Digit(coarse, 1, extent // unit)), unit), (fine, 1)])

    def _without_fine_terms(self, divisor: int) -> tuple[Index, Index, int]:
        """(coarse, fine, unit), where this is coarse * unit + fine, and fine < unit.

        Dividing by a multiple of `unit` leaves the fine terms alone, so their loops stay linear.
        """
        for _, factor in self.terms:
            unit = math.gcd(factor, divisor)
            coarse, fine, high = self._divide(unit)
            if high < unit:
                return coarse, fine, unit
        return self, Index(), 1

    def _divide(self, divisor: int) -> tuple[Index, Index, int]:
        """(whole, rest, the greatest rest): this is whole * divisor + rest, and rest >= 0."""
        rest = Index(tuple(term for term in self.terms if term[1] % divisor), self.offset)
        low, high = rest.bounds()
        shift = low // divisor
        whole = tuple(
            (atom, factor // divisor) for atom, factor in self.terms if not factor % divisor
        )
        rest = Index(rest.terms, self.offset - shift * divisor)
        return Index(whole, shift), rest, high - shift * divisor

    def loops(self) -> frozenset[Loop]:
        return frozenset().union(*(_loops_of(atom) for atom, _ in self.terms))

    def stride(self, loop: Loop) -> int | None:
        """How far one step of `loop` moves this position, or None if that varies."""
        stride = 0
        for atom, factor in self.terms:
            if type(atom) is Loop:
                stride += factor * (atom == loop)
            elif loop in _loops_of(atom):
                return None
        return stride

    def wanted_pitches(self) -> Iterator[int]:
        """The pitches of the further loops that would let Digits go."""
        for digit, _ in self.terms:
            if type(digit) is Digit:
                yield from digit.of.wanted_pitches()
                boundary = digit.pitch if digit.pitch > 1 else digit.extent
                for loop, factor in digit.of.terms:
                    steps, left = divmod(boundary, abs(factor))
                    if type(loop) is Loop and not left and 1 < steps < loop.extent:
                        yield loop.pitch * steps


def _loops_of(atom: Any) -> frozenset[Loop]:
    if type(atom) is Loop:
        return frozenset({atom})
    return atom.loops if type(atom) is Lookup else atom.of.loops()


def loops_between(pitches: Iterable[int]) -> list[Loop]:
    """Outermost first. `pitches` holds 1 and the domain's size, and each divides the next."""
    ordered = sorted(set(pitches), reverse=True)
    return [Loop(inner, outer // inner) for outer, inner in zip(ordered, ordered[1:])]


def refine(pitches: set[int], indices: Iterable[Index]) -> bool:
    """Add the pitches that `indices` want, where they fit. Returns whether there were any."""
    count = len(pitches)
    for wanted in sorted({pitch for index in indices for pitch in index.wanted_pitches()}):
        if all(max(wanted, pitch) % min(wanted, pitch) == 0 for pitch in pitches):
            pitches.add(wanted)
    return len(pitches) > count


def position(loops: Sequence[Loop]) -> Index:
    return Index(tuple((loop, loop.pitch) for loop in loops))


def row_major_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


class Layout(NamedTuple):
    """Where each element of an array lies in another: a (size, stride) for each axis."""

    axes: tuple[tuple[int, int], ...]
    offset: int = 0

    @staticmethod
    def of(shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Layout:
        axes: list[tuple[int, int]] = []
        for size, stride in zip(shape, strides, strict=True):
            if size != 1:
                outer = axes.pop()[0] if axes and axes[-1][1] == size * stride else 1
                axes.append((outer * size, stride))
        return Layout(tuple(axes), offset)

    def at(self, index: Index) -> Index:
        if len(self.axes) == 1:
            return Index.combine([(index, self.axes[0][1])], self.offset)
        parts, pitch = [], 1
        for size, stride in reversed(self.axes):
            if stride:
                parts.append((index.digit(pitch, size), stride))
            pitch *= size
        return Index.combine(parts, self.offset)


def repeating(shape: Sequence[int], smaller: Sequence[int]) -> Layout:
    """From `shape` into an array that has size 1 along some of its axes."""
    strides = [stride * (size > 1) for size, stride in zip(smaller, row_major_strides(smaller))]
    return Layout.of(shape, strides)


def stepping(shape: Sequence[int], whole: Sequence[int], starts: Any, steps: Any) -> Layout:
    strides = row_major_strides(whole)
    offset = sum(start * stride for start, stride in zip(starts, strides))
    return Layout.of(shape, [step * stride for step, stride in zip(steps, strides)], offset)


def windowing(shape: Sequence[int], whole: Sequence[int], steps: Any, dilations: Any) -> Layout:
    strides = row_major_strides(whole) * 2
    return Layout.of(shape, [step * stride for step, stride in zip(steps + dilations, strides)])


def layout_of(view: ir.Value) -> Layout:
    source = view.args[0].shape
    match view.primitive:
        case "broadcast":
            return repeating(view.shape, source)
        case "transpose":
            strides = row_major_strides(source)
            return Layout.of(view.shape, [strides[axis] for axis in view.attrs])
        case "slice":
            return stepping(view.shape, source, *view.attrs)
    return windowing(view.shape, source, *view.attrs)


def base_of(value: ir.Value) -> ir.Value:
    """What `value` is a view of, or itself."""
    while value.primitive in VIEWS:
        value = value.args[0]
    return value

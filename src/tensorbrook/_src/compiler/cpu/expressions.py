"""Buffers, and the scalar instructions that compute one element of a value from them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tensorbrook._src.compiler.cpu.indexing import STRIDED_VIEWS, Index, Lookup, Loop, layout_of
from tensorbrook._src.core import dtypes, ir
from tensorbrook._src.core.dtypes import DType
from tensorbrook._src.core.ir.elementwise import TRANSCENDENTALS

_COSTS = dict.fromkeys(TRANSCENDENTALS, 20) | {"divide": 8, "sqrt": 10, "remainder": 40}


def cost_of(function: str) -> int:
    """Roughly, in vector instructions."""
    return _COSTS.get(function, 1)


class Buffer:
    """Memory for one value.

    Its kind is "temporary", "input", "output", "variable", "constant", or "prepared" for what is
    computed once from constants. Coalescing makes several buffers share the memory of one `root`.
    """

    def __init__(self, size: int, dtype: DType, kind: str = "temporary", slot: int = 0) -> None:
        self.size, self.dtype, self.kind = size, dtype, kind
        # Its address is `offset` bytes past the pointer in this slot of the call's table.
        self.slot, self.offset = slot, 0
        self.merged_into: Buffer | None = None

    @property
    def root(self) -> Buffer:
        buffer = self
        while buffer.merged_into is not None:
            buffer = buffer.merged_into
        return buffer

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.size


class Access(NamedTuple):
    buffer: Buffer
    # None for a loop or a branch, which may touch any element.
    at: Any


class Instruction(NamedTuple):
    """A scalar function of earlier instructions, or "load", "literal" or "position" of `detail`."""

    function: str
    args: tuple[int, ...]
    detail: Any
    dtype: DType
    loops: frozenset[Loop]


class Expressions:
    """A straight line of distinct instructions."""

    def __init__(self, buffer_of: Callable[[ir.Value], Buffer | None]) -> None:
        self.instructions: list[Instruction] = []
        # Buffers whose current element this line has just computed, and need not load.
        self.forwarded: dict[Buffer, int] = {}
        self._buffer_of = buffer_of
        self._numbers: dict[Instruction, int] = {}
        self._elements: dict[tuple[ir.Value, Index], int] = {}

    def loads(self) -> list[Access]:
        return [each.detail for each in self.instructions if each.function == "load"]

    def indices(self) -> list[Index]:
        positions = [each.detail for each in self.instructions if each.function == "position"]
        return positions + [access.at for access in self.loads()]

    def element(self, value: ir.Value, index: Index, compute: bool = False) -> int:
        """The instruction for `value[index]`. With `compute`, even a stored value is not loaded."""
        found = self._elements.get((value, index))
        if found is None:
            base, at = self.resolve(value, index, compute)
            buffer = None if compute and base is value else self._buffer_of(base)
            found = self._compute(base, at) if buffer is None else self.load(buffer, at)
            self._elements[value, index] = found
        return found

    def resolve(
        self, value: ir.Value, index: Index, compute: bool = False
    ) -> tuple[ir.Value, Index]:
        """Follow views down to a value that is stored or computed."""
        while compute or self._buffer_of(value) is None:
            if value.primitive in STRIDED_VIEWS:
                index = layout_of(value).at(index)
            elif value.primitive == "gather":
                index = self.row_lookup(index, value.args[1], value.shape, value.args[0].shape[1])
            elif value.primitive != "reshape":
                break
            value, compute = value.args[0], False
        return value, index

    def row_lookup(self, index: Index, rows: ir.Value, shape: tuple[int, ...], limit: int) -> Index:
        """From a position in [outer, len(rows), inner] to the one in [outer, limit, inner]."""
        outer, count, inner = shape
        number = self.element(rows, index.digit(inner, count))
        row = Index.of(Lookup(number, self.instructions[number].loops, limit))
        parts = [(index.digit(count * inner, outer), limit * inner), (row, inner)]
        return Index.combine([*parts, (index.digit(1, inner), 1)])

    def load(self, buffer: Buffer, index: Index) -> int:
        if buffer in self.forwarded:
            return self.forwarded[buffer]
        return self._add("load", (), Access(buffer, index), buffer.dtype, index.loops())

    def _compute(self, value: ir.Value, index: Index) -> int:
        match value.primitive:
            case "constant":
                return self._add("literal", (), value.attrs.tobytes(), value.dtype, frozenset())
            case "uninitialized":
                return self._add("literal", (), bytes(value.dtype.size), value.dtype, frozenset())
            case "iota":
                counter = dtypes.int32 if value.size < 2**31 else dtypes.int64
                number = self._add("position", (), index, counter, index.loops())
                if value.dtype is counter:
                    return number
                return self._add("cast", (number,), None, value.dtype, index.loops())
        args = tuple(self.element(arg, index) for arg in value.args)
        loops = frozenset().union(*(self.instructions[arg].loops for arg in args))
        return self._add(value.primitive, args, None, value.dtype, loops)

    def _add(self, *fields: Any) -> int:
        instruction = Instruction(*fields)
        number = self._numbers.setdefault(instruction, len(self.instructions))
        if number == len(self.instructions):
            self.instructions.append(instruction)
        return number

"""What planning needs to know of a processor."""

from typing import NamedTuple

from tensorbrook._src.core.dtypes import DType

LEVEL_1_BYTES = 32 << 10
LEVEL_2_BYTES = 512 << 10
CACHE_LINE = 64


class Machine(NamedTuple):
    vector_bytes: int
    vector_registers: int
    threads: int

    def lanes(self, dtype: DType) -> int:
        return self.vector_bytes // max(dtype.size, 4)

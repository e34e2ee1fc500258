"""Collectives on vectors, as StableHLO. Every one waits until all workers have begun it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tensorbrook._src.compiler.stablehlo.writer import tensor_type
from tensorbrook._src.core import dtypes

_MOST_PROGRAMS = 256
_SUM = """"stablehlo.all_reduce"(%x) ({{
    ^bb0(%a: {scalar}, %b: {scalar}):
      %sum = stablehlo.add %a, %b : {scalar}
      stablehlo.return %sum : {scalar}
    }}) {{replica_groups = {everyone}}}"""
_GATHER = '"stablehlo.all_gather"(%x) {{all_gather_dim = 0 : i64, replica_groups = {everyone}}}'
_PROGRAM = """module {{
  func.func @main(%x: {given}) -> {result} {{
    %y = {collective} : ({given}) -> {result}
    return %y : {result}
  }}
}}"""


class Communicator:
    """Takes and gives arrays on a `processor` whose client spans `count` workers.

    XLA runs the collectives on Gloo if that is a CPU's client, and on NCCL if it is CUDA's.
    """

    def __init__(self, processor: Any, count: int) -> None:
        self.processor, self.count = processor, count
        self._program = functools.lru_cache(_MOST_PROGRAMS)(self._compile)

    def _compile(
        self, collective: str, dtype: Any, size: int, result_size: int
    ) -> Callable[[Any], Any]:
        dtype = dtypes.OF_STORAGE[dtype]
        everyone = f"dense<{[list(range(self.count))]}> : tensor<1x{self.count}xi64>"
        text = _PROGRAM.format(
            given=tensor_type([size], dtype),
            result=tensor_type([result_size], dtype),
            collective=collective.format(scalar=tensor_type([], dtype), everyone=everyone),
        )
        return self.processor.replicated(text)

    def all_reduce(self, flat: Any) -> Any:
        """The sum of the workers' vectors."""
        return self._program(_SUM, flat.dtype, flat.size, flat.size)(flat)

    def all_gather(self, flat: Any) -> Any:
        """The workers' vectors, one after another."""
        return self._program(_GATHER, flat.dtype, flat.size, flat.size * self.count)(flat)

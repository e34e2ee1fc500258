"""tf.function."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.core import nest
from tensorbrook._src.core.conversion import convert_to_tensor
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.specs import TensorSpec
from tensorbrook._src.core.tensor import wrap
from tensorbrook._src.runtime.runner import Runner


class ConcreteFunction:
    def __init__(self, func: Any, specs: Any, jit_compile: bool) -> None:
        graph = self.graph = Graph()
        with graph.as_default():
            graph.inputs = [
                graph.placeholder(s.dtype, s.shape.as_dims()) for s in nest.flatten(specs)
            ]
            result = func(*nest.pack_sequence_as(specs, graph.inputs))
            self.structured_outputs = nest.map_structure(
                lambda x: x if x is None else graph.capture(convert_to_tensor(x)), result
            )
        graph.outputs = [x for x in nest.flatten(self.structured_outputs) if x is not None]
        self.runner = Runner(graph, jit_compile)

    def __call__(self, *args: Any) -> Any:
        results = iter(self.runner([x.storage for x in nest.flatten(args) + self.graph.captured]))
        return nest.map_structure(
            lambda x: x if x is None else wrap(next(results)), self.structured_outputs
        )


class Function:
    def __init__(self, func: Any, jit_compile: bool = False, autograph: bool = True) -> None:
        self.func, self.jit_compile, self.cache = func, jit_compile, {}

    def get_concrete_function(self, *args: Any) -> ConcreteFunction:
        specs = nest.map_structure(lambda x: TensorSpec(x.shape, x.dtype), args)
        key = tuple(nest.flatten(specs))
        if key not in self.cache:
            self.cache[key] = ConcreteFunction(self.func, specs, self.jit_compile)
        return self.cache[key]

    def __call__(self, *args: Any) -> Any:
        return self.get_concrete_function(*args)(*args)


function = Function

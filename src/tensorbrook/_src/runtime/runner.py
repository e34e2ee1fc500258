from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tensorbrook._src.core import mode
from tensorbrook._src.core.graph import Graph
from tensorbrook._src.core.tensor import as_storage, wrap


class Runner:
    """Runs a finished graph on storages: one for each of its `inputs`, then one for each capture."""

    def __init__(self, graph: Graph, jit_compile: bool = False) -> None:
        self.graph, self.operations = graph, graph.live_operations()

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        return mode.kernel_context().run(self._interpret, arguments)

    def specialized(self, arguments: Sequence[Any]) -> Any:
        """Once there is one: a function from the `inputs`' storages, by position, to a tuple of the
        outputs', valid for arguments with these shapes and resources. Until then, None."""
        return None

    def _interpret(self, arguments: Sequence[Any]) -> list[Any]:
        values = {id(p): a for p, a in zip(self.graph.parameters, arguments, strict=True)}
        for node in self.operations:
            op, args = node.definition, [values[id(x)] for x in node.inputs]
            try:
                if not op.self_checking:
                    op.shape(*map(wrap, args), **node.attrs)
                results = op.to_list(op.kernel(*args, **node.attrs))
            except Exception as error:
                raise op.explain(error, list(map(wrap, args)), node.attrs, node.line) from None
            values.update(zip(map(id, node.outputs), map(as_storage, results)))
        return [values[id(x)] for x in self.graph.outputs]

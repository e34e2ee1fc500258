"""An eager backward pass that keeps recurring becomes a graph, which is compiled once it is hot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tensorbrook._src.autodiff.backward import Gradient, backward
from tensorbrook._src.autodiff.trace import Entry, Trace
from tensorbrook._src.core import nest, settings
from tensorbrook._src.core.dtypes import INDICES, DType, resource
from tensorbrook._src.core.graph import Graph, SymbolicTensor
from tensorbrook._src.core.indexed_slices import IndexedSlices
from tensorbrook._src.core.storage import VariableStorage, Variant
from tensorbrook._src.core.tensor import Tensor, wrap

# Gives a graph its Runner. `wiring.py` installs it.
runner_for: Callable[[Graph], Any] = NotImplemented

REPEATS = 16
_MOST_PASSES, _MOST_TENSORS = 128, 4096
# A graph holds all of a tape's values to the end, where the eager pass frees them one by one.
_MOST_BYTES = 512 << 20
# Integer tensors up to this size may be axes or shapes, so a graph may build in their values.
_LARGEST_SHAPE = 8
_PLAIN_ATTRS = (int, float, str, bytes, DType, type(None))
_passes: dict[tuple[Any, ...], _Pass] = {}


def gradients(
    trace: Trace, targets: Sequence[Tensor], seeds: Sequence[Any], sources: Sequence[Tensor]
) -> list[Gradient | None] | None:
    """What `backward` would give, or None if it has to be run after all."""
    if settings.op_determinism:
        return None
    try:
        outline = _Outline(trace, targets, seeds, sources)
        known = _passes.get(outline.key)
        same = known is not None and known.attrs == outline.attrs
    except (AttributeError, ValueError):  # A value is not in this memory, or the tape is too long.
        return None
    if known is None or not same:
        if len(_passes) >= _MOST_PASSES:
            _passes.clear()
        if all(isinstance(each, _PLAIN_ATTRS) for each in nest.flatten(outline.attrs)):
            _passes[outline.key] = _Pass(outline.attrs, outline.shapes)
        return None
    if known.shapes not in (None, outline.shapes):
        known = _passes[outline.key] = _Pass(outline.attrs, None)
    known.count += 1
    if known.count == REPEATS:
        known.prepare(outline, targets, seeds, sources)
    return None if known.run is None else known.gradients(outline.storages)


class _Outline:
    """All that a backward pass depends on, with its tensors numbered in the order they are met."""

    def __init__(
        self,
        trace: Trace,
        targets: Sequence[Tensor],
        seeds: Sequence[Any],
        sources: Sequence[Tensor],
    ) -> None:
        numbers: dict[Any, int] = {}
        entries: dict[Entry, None] = {}
        key: list[Any] = [seed is None for seed in seeds]
        storages: list[Any] = []
        shapes: dict[int, bytes] = {}
        met = [*targets, *(seed for seed in seeds if seed is not None)]
        produced = trace.produced
        for tensor in met:  # The list grows as it is read.
            identity = tensor.trace_id or id(tensor)
            if identity in numbers:
                key.append(numbers[identity])
                continue
            numbers[identity] = len(numbers)
            storages.append(storage := tensor.storage)
            key += (tensor.dtype, storage.shape)
            if identity in produced:
                entry = produced[identity].entry
                if entry not in entries:
                    entries[entry] = None
                    key.append((entry.definition, len(entry.inputs)))
                    met += entry.inputs
                    if len(entry.outputs) > 1:
                        met += entry.outputs
                    if len(met) > _MOST_TENSORS:
                        raise ValueError("too many tensors")
            elif tensor.dtype is resource:
                key.append(storage.dims)
            elif tensor.dtype in INDICES and storage.size <= _LARGEST_SHAPE:
                shapes[len(storages) - 1] = storage.tobytes()
        key += [numbers.get(each.trace_id) for each in sources]
        self.key, self.attrs = tuple(key), [entry.attrs for entry in entries]
        self.numbers, self.entries, self.storages, self.shapes = numbers, entries, storages, shapes


class _Pass:
    """`shapes` holds, by number, the small integer tensors, unless they have been seen to vary."""

    def __init__(self, attrs: list[dict[str, Any]], shapes: dict[int, bytes] | None) -> None:
        self.attrs, self.shapes, self.count = attrs, shapes, 0
        self.run: Callable[..., Any] | None = None

    def prepare(self, outline: _Outline, *request: Sequence[Any]) -> None:
        """Leaves `run` unset unless the pass is a pure function that only our own rules define."""
        own_rules = all(entry.definition.gradient for entry in outline.entries)
        plain = not any(isinstance(each, Variant) for each in outline.storages)
        if (
            not (own_rules and plain)
            or sum(getattr(x, "nbytes", 0) for x in outline.storages) > _MOST_BYTES
        ):
            return
        with Graph("backward").as_default() as graph:
            stand_ins = [
                _stand_in(graph, storage, number in (self.shapes or ()))
                for number, storage in enumerate(outline.storages)
            ]
            try:
                self._results = _trace_backward(outline, stand_ins, *request)
            except Exception:  # The eager pass will raise it too, unless it only needed values.
                return
            self._sparse = any(type(each) is IndexedSlices for each in self._results)
            flat = nest.flatten(self._results, expand_composites=True)
            graph.outputs = [graph.capture(each) for each in flat if each is not None]
        if graph.stateful:
            return
        live = set(graph.live_operations())
        read = {id(x) for x in graph.outputs} | {id(x) for each in live for x in each.inputs}
        self._used = [at for at, x in enumerate(stand_ins) if id(x) in read and x.known is None]
        graph.inputs = [stand_ins[at] for at in self._used]
        runner = runner_for(graph)

        def run_until_compiled(*arguments: Any) -> Any:
            results = runner(arguments)
            self.run = runner.specialized(arguments) or run_until_compiled
            return results

        self.run = run_until_compiled

    def gradients(self, storages: Sequence[Any]) -> list[Gradient | None]:
        values = map(wrap, self.run(*map(storages.__getitem__, self._used)))  # type: ignore[misc]
        flat = nest.flatten(self._results, True) if self._sparse else self._results
        filled: list[Any] = [None if each is None else next(values) for each in flat]
        return nest.pack_sequence_as(self._results, filled, True) if self._sparse else filled


def _stand_in(graph: Graph, storage: Any, constant: bool) -> SymbolicTensor:
    dtype = wrap(storage).dtype
    if constant:
        return graph.constant(storage.copy(), dtype)
    contents = None
    if type(storage) is VariableStorage:  # An empty one, so that the variable can be freed.
        contents = VariableStorage(storage.element_dtype, storage.dims, storage.name)
    return graph.placeholder(dtype, storage.shape, contents=contents)


def _trace_backward(
    outline: _Outline,
    stand_ins: Sequence[Tensor],
    targets: Sequence[Tensor],
    seeds: Sequence[Any],
    sources: Sequence[Tensor],
) -> list[Gradient | None]:
    def symbolic(tensors: Sequence[Any]) -> list[Any]:
        numbers = [x if x is None else outline.numbers.get(x.trace_id or id(x)) for x in tensors]
        return [None if number is None else stand_ins[number] for number in numbers]

    producers = {}
    for entry in outline.entries:
        call = Entry()
        call.definition, call.attrs, call.order = entry.definition, entry.attrs, entry.order
        call.inputs, call.outputs = symbolic(entry.inputs), symbolic(entry.outputs)
        producers.update(dict.fromkeys(map(id, call.outputs), call))
    reached = [each for each in symbolic(sources) if each is not None]
    found = backward(symbolic(targets), symbolic(seeds), reached, lambda x: producers.get(id(x)))
    by_source = dict(zip(map(id, reached), found))
    return [by_source.get(id(each)) for each in symbolic(sources)]

"""TensorFlow 1's summaries: ops give serialized messages, which the program gives to a writer."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes, errors, mode, shapes
from tensorbrook._src.core.conversion import constant, convert_to_tensor
from tensorbrook._src.core.op import Op, no_gradient
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.formats.graphs import defaults
from tensorbrook._src.formats.summaries.event_files import EventFile
from tensorbrook._src.ops import scopes
from tensorbrook._src.ops.strings.items import items

_COLLECTION = "summaries"


def _serialized(values: Iterable[Any]) -> np.ndarray:
    return np.array(protos.Summary(value=values).SerializeToString(), object)


def _scalars(tags: np.ndarray, values: np.ndarray) -> np.ndarray:
    pairs = zip(items(tags), items(values))
    return _serialized([{"tag": tag, "simple_value": value} for tag, value in pairs])


def _scalars_dims(tags: Tensor, values: Tensor) -> shapes.Dims:
    if shapes.element_count(tags.dims) != 1 or shapes.element_count(values.dims) != 1:
        shapes.merge(tags.dims, values.dims)
    return ()


@functools.cache
def _bucket_limits() -> np.ndarray:
    """Zero, and on each side limits that grow by a tenth from 1e-12 to 1e20."""
    growing = np.cumprod([1e-12, *[1.1] * 800])
    positive = np.append(growing[growing < 1e20], sys.float_info.max)
    return np.concatenate([-positive[::-1], [0], positive])


def _histogram(tag: np.ndarray, values: np.ndarray) -> np.ndarray:
    values, limits = values.astype(np.float64).ravel(), _bucket_limits()
    if not np.isfinite(values).all():
        raise ValueError(f"the histogram {tag.item()!r} was given a NaN or an infinity")
    counts = np.bincount(np.searchsorted(limits[:-1], values, "right"), minlength=len(limits))
    kept = (counts > 0) | np.append(counts[1:] > 0, True)  # One bucket stands for an empty run.
    histogram = {
        "min": values.min(initial=limits[-1]),
        "max": values.max(initial=limits[0]),
        "num": values.size,
        "sum": values.sum(),
        "sum_squares": values @ values,
        "bucket_limit": limits[kept].tolist(),
        "bucket": counts[kept].tolist(),
    }
    return _serialized([{"tag": tag.item(), "histo": histogram}])


def _merge(*inputs: np.ndarray) -> np.ndarray:
    merged = protos.parse("Summary", b"".join(each for array in inputs for each in items(array)))
    tags = [value.tag for value in merged.value if value.tag]
    if len({*tags}) < len(tags):
        raise ValueError(f"summaries that are merged need different tags, not {tags!s:.200}")
    return _serialized(merged.value)


SCALAR_SUMMARY = Op(
    "ScalarSummary(tags: string, values: T) -> summary: string",
    kernel=_scalars,
    shape=_scalars_dims,
    gradient=no_gradient,
    types=dtypes.REALS,
)
HISTOGRAM_SUMMARY = Op(
    "HistogramSummary(tag: string, values: T) -> summary: string",
    kernel=_histogram,
    shape=lambda tag, values: shapes.with_rank(tag.dims, 0, "the tag"),
    gradient=no_gradient,
    types=dtypes.REALS,
)
MERGE_SUMMARY = Op(
    "MergeSummary(inputs: N*string) -> summary: string",
    kernel=_merge,
    shape=lambda *inputs: (),
    gradient=no_gradient,
)


def _require_graph(what: str) -> None:
    if mode.executing_eagerly():
        raise RuntimeError(f"{what} needs a graph; eagerly, use tf.summary")


def _collected(op: Op, name: str, values: Any, collections: Any, family: str | None) -> Tensor:
    name, prefix = re.sub(r"[^-/\w.]", "_", name).lstrip("/"), f"{family}/" if family else ""
    with scopes.name_scope(prefix + name) as scope:
        summary = op(constant(prefix + scope.rstrip("/")), convert_to_tensor(values))
    if not mode.executing_eagerly():
        defaults.add_to_collections([_COLLECTION] if collections is None else collections, summary)
    return summary


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A serialized Summary of one number."""
    return _collected(SCALAR_SUMMARY, name, tensor, collections, family)


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A serialized Summary of how `values` are spread."""
    return _collected(HISTOGRAM_SUMMARY, name, values, collections, family)


def merge(inputs: Any, collections: Any = None, name: str | None = None) -> Tensor:
    """One serialized Summary with the values of all of `inputs`."""
    _require_graph("merging summaries")
    summary = MERGE_SUMMARY(*(convert_to_tensor(each, dtypes.string) for each in inputs), name=name)
    defaults.add_to_collections(collections or [], summary)
    return summary


def merge_all(key: str = _COLLECTION, scope: str | None = None, name: str | None = None) -> Any:
    """The summaries in the graph's collection `key`, merged; None if there are none."""
    _require_graph("merging summaries")
    summaries = defaults.get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    """Writes the summaries that a session computed to a new event file in `logdir`."""

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        errors.reject("FileWriter", session=session)
        _require_graph("FileWriter")
        self._settings = str(logdir), filename_suffix or "", max_queue, flush_secs
        self._file = EventFile(*self._settings)
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._settings[0]

    def add_event(self, event: Any) -> None:
        self._file.add(event)

    def _add(self, step: Any, **contents: Any) -> None:
        self.add_event(protos.Event(step=0 if step is None else int(step), **contents))

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Add a Summary message, or a serialized one."""
        data = summary if isinstance(summary, bytes) else summary.SerializeToString()
        self._add(global_step, summary=protos.parse("Summary", data))

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        if graph is not None and graph_def is not None:
            raise ValueError("give either graph or graph_def, not both")
        graph = graph_def if graph is None else graph
        graph_def = graph.as_graph_def(add_shapes=True) if hasattr(graph, "as_graph_def") else graph
        self._add(global_step, graph_def=graph_def.SerializeToString())

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        tagged = {"tag": tag, "run_metadata": run_metadata.SerializeToString()}
        self._add(global_step, tagged_run_metadata=tagged)

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def reopen(self) -> None:
        """After `close`, go on in a new file."""
        if not self._file.is_open:
            self._file = EventFile(*self._settings)

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

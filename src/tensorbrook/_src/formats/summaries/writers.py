"""Summary writers, and the state that says whether, where and at which step summaries go."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tensorbrook._src import protos
from tensorbrook._src.core import dtypes, errors, mode, static
from tensorbrook._src.core.conversion import constant, convert_to_tensor
from tensorbrook._src.core.tensor import Tensor, wrap
from tensorbrook._src.formats.summaries import event_files
from tensorbrook._src.ops import scopes
from tensorbrook._src.state.trackable import Trackable
from tensorbrook._src.tracing.control_flow import branches


class _State(threading.local):
    writer: Any = None
    step: Any = None
    condition: Any = True


_state = _State()


class SummaryWriter(Trackable):
    """Where summaries go while it is the default. This base class discards them."""

    def set_as_default(self, step: Any = None) -> None:
        """Be this thread's writer from now on."""

    def as_default(self, step: Any = None) -> Any:
        """A context in which this is the writer, and `step`, if given, the default step."""
        return contextlib.nullcontext()

    def init(self) -> None:
        """A writer is ready when it is made, so this has nothing left to do."""

    def flush(self) -> Any:
        """Write out what is buffered."""

    def close(self) -> None:
        """Flush, and take no more summaries."""


class _AsDefault:
    def __init__(self, writer: FileWriter, step: Any) -> None:
        self._writer, self._step = writer, step

    def __enter__(self) -> FileWriter:
        self._outer = _state.writer, _state.step
        self._writer.set_as_default(self._step)
        return self._writer

    def __exit__(self, *exception: Any) -> None:
        _state.writer = self._outer[0]
        if self._step is not None:
            _state.step = self._outer[1]
        self._writer.flush()


class FileWriter(SummaryWriter):
    def __init__(self, file: event_files.EventFile) -> None:
        self.file, self.handle = file, wrap(file)

    def _check_open(self) -> None:
        if not self.file.is_open:
            raise RuntimeError(f"the writer of {self.file.path} has been closed")

    def set_as_default(self, step: Any = None) -> None:
        self._check_open()
        _state.writer = self
        if step is not None:
            _state.step = step

    def as_default(self, step: Any = None) -> Any:
        self._check_open()
        return _AsDefault(self, step)

    def init(self) -> None:
        self._check_open()

    def flush(self) -> Any:
        return scopes.call_for_effect(event_files.FLUSH, self.handle)

    def close(self) -> None:
        if not mode.executing_eagerly():
            raise NotImplementedError("a summary writer cannot be closed while a graph is traced")
        self.file.close()


def _known(value: Any, default: Any, what: str) -> Any:
    if not isinstance(value, Tensor):
        return default if value is None else value
    if (known := static.value(value)) is None:
        raise ValueError(
            f"{what} must be known when the writer is made, and not computed by a graph"
        )
    return known.item()


def create_file_writer(
    logdir: Any,
    max_queue: Any = None,
    flush_millis: Any = None,
    filename_suffix: Any = None,
    name: str | None = None,
    experimental_trackable: bool = False,
    experimental_mesh: Any = None,
) -> SummaryWriter:
    """A writer of a new event file in `logdir`."""
    errors.reject(
        "create_file_writer",
        experimental_trackable=experimental_trackable or None,
        experimental_mesh=experimental_mesh,
    )
    if logdir is None:
        raise ValueError("a summary writer needs a logdir")
    file = event_files.EventFile(
        _known(logdir, None, "logdir"),
        os.fsdecode(_known(filename_suffix, ".v2", "filename_suffix")),
        _known(max_queue, 10, "max_queue"),
        _known(flush_millis, 120_000, "flush_millis") / 1000,
    )
    return FileWriter(file)


def create_noop_writer() -> SummaryWriter:
    """A writer that writes nothing."""
    return SummaryWriter()


def flush(writer: Any = None, name: str | None = None) -> Any:
    """Write out what `writer`, or the default writer, has buffered."""
    writer = _state.writer if writer is None else writer
    if writer is not None and not isinstance(writer, SummaryWriter):
        raise ValueError(f"expected a SummaryWriter, not {writer!r:.80}")
    return None if writer is None else writer.flush()


def get_step() -> Any:
    """This thread's default step, or None."""
    return _state.step


def set_step(step: Any) -> None:
    """Set this thread's default step: a number, an int64 variable, or None."""
    _state.step = step


@contextlib.contextmanager
def record_if(condition: Any) -> Iterator[None]:
    """Write summaries only if `condition` holds: a bool, a tensor, or a function that gives one."""
    outer, _state.condition = _state.condition, condition
    try:
        yield
    finally:
        _state.condition = outer


def should_record_summaries() -> Tensor:
    """Whether there is a default writer, and the condition of `record_if` holds."""
    condition = _state.writer is not None and _state.condition
    condition = condition() if callable(condition) else condition
    return convert_to_tensor(True if condition is None else condition, dtype_hint=dtypes.bool_)


@contextlib.contextmanager
def summary_scope(
    name: str | None, default_name: str = "summary", values: Any = None
) -> Iterator[tuple[str, str]]:
    """A name scope for a summary's ops. It gives the summary's tag, and the scope's name."""
    name, outer = name or default_name, scopes.get_current_name_scope()
    scope_name = re.sub(r"^[^A-Za-z0-9.]+|[^-\w/.]", "", name, flags=re.ASCII) or default_name
    with scopes.name_scope(scope_name) as scope:
        yield (f"{outer}/{name}" if outer else name), scope


def _record(step: Any, emit: Callable[[Tensor, Tensor], Any]) -> Tensor:
    """Call `emit(writer, step)` if summaries are being recorded, and say whether they are."""
    writer, step = _state.writer, _state.step if step is None else step

    def record() -> Tensor:
        if step is None:
            raise ValueError("a summary needs a step: pass one, or call experimental.set_step")
        emit(writer.handle, convert_to_tensor(step, dtypes.int64))
        return constant(True)

    wanted = should_record_summaries()
    known = static.value(wanted)
    if known is None:
        return branches.cond(wanted, record, lambda: constant(False))
    return record() if known else constant(False)


def write(
    tag: Any, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None
) -> Tensor:
    """Write `tensor`, or what that function returns, under `tag`. True if it was written."""
    if hasattr(metadata, "SerializeToString"):
        metadata = metadata.SerializeToString()

    def emit(writer: Tensor, step: Tensor) -> None:
        value = convert_to_tensor(tensor() if callable(tensor) else tensor)
        labels = tag, b"" if metadata is None else metadata
        strings = [convert_to_tensor(each, dtypes.string) for each in labels]
        event_files.WRITE_SUMMARY(writer, step, value, *strings, name=name)

    return _record(step, emit)


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Tensor:
    """Write one or more serialized Summary messages. True if they were written."""

    def emit(writer: Tensor, step: Tensor) -> None:
        summaries = convert_to_tensor(tensor, dtypes.string)
        event_files.WRITE_RAW_SUMMARY(writer, step, summaries, name=name)

    return _record(step, emit)


def graph(graph_data: Any) -> bool:
    """Write a Graph or a GraphDef for TensorBoard to draw. True if it was written."""
    if not mode.executing_eagerly():
        raise ValueError("tf.summary.graph can be called only eagerly")
    if not should_record_summaries():
        return False
    graph_def = graph_data.as_graph_def() if hasattr(graph_data, "as_graph_def") else graph_data
    if not isinstance(graph_def, protos.GraphDef):
        raise ValueError(f"expected a Graph or a GraphDef, not {graph_data!r:.80}")
    _state.writer.file.add(protos.Event(graph_def=graph_def.SerializeToString()))
    return True

"""An event file, and the ops that add to one."""

from __future__ import annotations

import itertools
import os
import socket
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorbrook._src import protos
from tensorbrook._src.core import errors, shapes
from tensorbrook._src.core.op import Op
from tensorbrook._src.core.storage import Resource
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.files import gfile, records
from tensorbrook._src.ops import tensor_protos
from tensorbrook._src.ops.strings.items import items

_serial_numbers = itertools.count()


class EventFile(Resource):
    """A new file in `logdir`. It is flushed when `max_queue` events or `flush_seconds` pass."""

    def __init__(self, logdir: Any, suffix: str, max_queue: int, flush_seconds: float) -> None:
        gfile.makedirs(logdir)
        origin = f"{socket.gethostname()}.{os.getpid()}.{next(_serial_numbers)}"
        self.path = gfile.join(logdir, f"events.out.tfevents.{int(time.time())}.{origin}{suffix}")
        self._writer = records.TFRecordWriter(self.path)
        self._close = weakref.finalize(self, self._writer.close)  # It also runs at exit.
        self._max_queue, self._flush_seconds = max_queue, flush_seconds
        self._waiting, self._flushed_at = 0, time.monotonic()
        self._lock = threading.RLock()
        self.add(protos.Event(file_version="brain.Event:2"))
        self.flush()

    @property
    def is_open(self) -> bool:
        return self._close.alive

    def add(self, event: Any) -> None:
        event.wall_time = event.wall_time or time.time()
        with self._lock:
            if not self.is_open:
                raise errors.NotFoundError.of(f"the writer of {self.path} has been closed")
            self._writer.write(event.SerializeToString())
            self._waiting += 1
            waited = time.monotonic() - self._flushed_at
            if self._waiting > self._max_queue or waited >= self._flush_seconds:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if self.is_open:
                self._writer.flush()
            self._waiting, self._flushed_at = 0, time.monotonic()

    def close(self) -> None:
        with self._lock:
            self._close()


def summary_iterator(path: Any) -> Iterator[Any]:
    """The Event messages of an event file."""
    return (protos.parse("Event", record) for record in records.tf_record_iterator(path))


def _write(writer: EventFile, step: Any, tensor: Any, tag: Any, metadata: Any) -> None:
    event = protos.Event(step=step.item())
    value = event.summary.value.add(tag=tag.item())
    tensor_protos.array_to_proto(tensor, value.tensor)
    if metadata.item():
        value.metadata.CopyFrom(protos.parse("SummaryMetadata", metadata.item()))
    writer.add(event)


def _write_raw(writer: EventFile, step: np.ndarray, summaries: np.ndarray) -> None:
    merged = protos.parse("Summary", b"".join(items(summaries)))
    writer.add(protos.Event(step=step.item(), summary=merged))


def _check_step(writer: Tensor, step: Tensor, *others: Tensor) -> list[shapes.Dims]:
    shapes.with_rank(step.dims, 0, "the step")
    return []


WRITE_SUMMARY = Op(
    "WriteSummary(writer: resource, step: int64, tensor: T, tag: string, summary_metadata: string)",
    kernel=_write,
    shape=_check_step,
    stateful=True,
)
WRITE_RAW_SUMMARY = Op(
    "WriteRawProtoSummary(writer: resource, step: int64, tensor: string)",
    kernel=_write_raw,
    shape=_check_step,
    stateful=True,
)
FLUSH = Op(
    "FlushSummaryWriter(writer: resource)",
    kernel=EventFile.flush,
    shape=lambda writer: [],
    stateful=True,
)

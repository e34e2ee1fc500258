"""Overlapping a pipeline's work. Threads live only as long as the stream that started them."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from tensorbrook._src.compiler.llvm import solo
from tensorbrook._src.core import errors, locks, settings
from tensorbrook._src.data.plans.streams import Failure, Stream

# Computing fewer numbers than this is not worth handing an element to another thread.
WORTH_A_THREAD = 200_000
_MOST_AHEAD = 1 << 14
# Enough that the threads keep working while one element is slow, or a batch is put together.
_QUEUED_PER_THREAD = 4
_SECONDS_TO_WAIT_FOR_EXIT = 1
_END = object()


def _serve(tasks: SimpleQueue[Any], stopped: list[bool], fills_cores: bool) -> None:
    if fills_cores:  # The pool's threads would only take cores from this one's fellows.
        solo.work_alone()
    while (task := tasks.get()) is not None:
        function, arguments, reply = task
        try:
            if not stopped:
                reply.put(function(*arguments))
        except BaseException as error:
            reply.put(Failure(error))


class Workers:
    """Up to `limit` threads, which drop their remaining tasks and exit when this object goes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tasks: SimpleQueue[Any] = SimpleQueue()
        self._stopped: list[bool] = []
        self._threads: list[threading.Thread] = []
        self.lost_in_fork = False
        _all_workers.add(self)

    def submit(self, reply: SimpleQueue[Any], function: Callable[..., Any], *args: Any) -> None:
        """Have `function(*args)` put into `reply`."""
        self._tasks.put((function, args, reply))
        if len(self._threads) < self._limit:
            shared = self._tasks, self._stopped, self._limit >= settings.usable_cpus()
            thread = threading.Thread(target=_serve, args=shared, name="tf.data", daemon=True)
            thread.start()
            self._threads.append(thread)

    def __del__(self) -> None:
        self._stopped.append(True)
        for _ in self._threads:
            self._tasks.put(None)
        if sys.is_finalizing():
            return
        for thread in self._threads:
            if thread.ident != threading.get_ident():
                thread.join(_SECONDS_TO_WAIT_FOR_EXIT / len(self._threads))


_all_workers: weakref.WeakSet[Workers] = weakref.WeakSet()


def _note_fork() -> None:
    for workers in _all_workers:
        workers.lost_in_fork = True


locks.on_fork(after_in_child=_note_fork)


def read_ahead(stream: Stream, depth: int) -> Stream:
    """The same items, of which a thread keeps `depth` ready from now on."""
    worker, ready = Workers(1), SimpleQueue[Any]()
    for _ in range(min(depth, _MOST_AHEAD)):
        worker.submit(ready, next, stream, _END)
    return _collect(worker, ready, stream)


def _collect(worker: Workers, ready: SimpleQueue[Any], stream: Stream) -> Stream:
    while not worker.lost_in_fork:
        if (item := ready.get()) is _END:
            return
        worker.submit(ready, next, stream, _END)
        yield item
    raise errors.FailedPreconditionError.of(
        "this iterator's threads stayed in the process that forked; make a new iterator here"
    )


def parallel_map(call: Callable[[Any], Any], stream: Stream, count: int, ordered: bool) -> Stream:
    """`call` of each element, on `count` threads. Unless `ordered`, results come as they finish."""
    workers, shared = Workers(count), SimpleQueue[Any]()

    def start(item: Any) -> SimpleQueue[Any]:
        reply = SimpleQueue[Any]() if ordered else shared
        if type(item) is Failure:
            reply.put(item)
        else:
            workers.submit(reply, call, item)
        return reply

    for reply in read_ahead(map(start, stream), count * _QUEUED_PER_THREAD):
        yield reply if type(reply) is Failure else reply.get()

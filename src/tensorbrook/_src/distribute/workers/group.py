"""This process's membership of a group of workers, and waiting for them without hanging."""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import math
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from tensorbrook._src.core import cancellation, errors
from tensorbrook._src.distribute.clusters import timeouts
from tensorbrook._src.distribute.workers import liveness
from tensorbrook._src.distribute.workers.gloo import Gloo
from tensorbrook._src.distribute.workers.liveness import Beacon, Task

_Result = TypeVar("_Result")
_POLL_SECONDS, _PROBE_SECONDS, _PARTING_SECONDS = 0.1, 1.0, 3.0
_DIGEST_BYTES, NOTE_BYTES = 8, 247
_WAITING = "the wait for the other workers"


class Unanimous(Exception):
    """Its argument is an error that every worker raises at this point, so they stay in step."""


class Group:
    """Runs collectives on a thread of their own, since XLA's waits cannot be interrupted.

    A collective that is left unfinished puts the workers out of step, so all later ones fail.
    """

    def __init__(self, tasks: Sequence[Task], index: int) -> None:
        self.tasks, self.index = list(tasks), index
        self._others = [task for task in tasks if task is not tasks[index]]
        timeouts.WORKER.seconds()  # A bad setting is refused now, and not in the first long wait.
        self.gloo, self._lock, self._process = Gloo(), threading.Lock(), os.getpid()
        self._work, self._outcomes = queue.SimpleQueue[Any](), queue.SimpleQueue[Any]()
        self._failure: str | None = None
        self._working = threading.Lock()
        self._beacon: Beacon | None = None
        try:
            self._join()
        except BaseException:
            self._fall_silent()
            raise

    def _join(self) -> None:
        """XLA aborts the process if a worker does not come, so it starts only once all are there.

        The first worker waits for the others' beacons, and they wait for its service.
        """
        first, own = self.tasks[0], self.tasks[self.index]
        if own is first:
            liveness.check_address_is_free(own)
            _await_start(self._others, must_reply=True)
        else:
            self._beacon = Beacon(own)
            _await_start([first], must_reply=False)
        threading.Thread(target=self._serve, name="collectives", daemon=True).start()
        arguments = first.resolved(), own.resolved(), self.index, len(self.tasks)
        self._work.put(lambda: self.gloo.join(*arguments))
        self._outcome(watched=[])
        self._beacon = self._beacon or Beacon(own)

    def _fall_silent(self) -> None:
        if self._beacon is not None:
            self._beacon.close()

    def _serve(self) -> None:
        while True:
            work = self._work.get()
            with self._working:
                try:
                    self._outcomes.put((work(), None))
                except Exception as error:
                    self._outcomes.put((None, error))
            del work

    def _end_abandoned_work(self) -> None:
        """If XLA returned to a thread while Python shuts down, the process would abort."""
        self.gloo.disconnect()
        if not self._working.acquire(timeout=_PARTING_SECONDS):
            # NCCL's kernel waits for ever, and CUDA may wait for it before the process can end.
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(math.ceil(timeouts.WORKER.seconds()))

    def run(self, work: Callable[[], _Result], timeout: float | None = None) -> _Result:
        """The result of `work`, which makes collectives. Only Unanimous leaves the group whole."""
        if os.getpid() != self._process:
            raise errors.FailedPreconditionError.of("a forked process is not one of the workers")
        with self._lock, cancellation.using(timeout=timeout):
            if self._failure is not None:
                raise errors.UnavailableError.of(f"the workers are out of step: {self._failure}")
            self._work.put(work)
            return self._outcome(self._others)

    def agree(self, what: str, note: bytes = b"") -> list[bytes]:
        """Check that all workers are about to do the same, since XLA would abort or mix up data.

        It is for work that `run` runs, and returns each worker's `note`, of up to NOTE_BYTES.
        """
        digest = hashlib.blake2b(what.encode(), digest_size=_DIGEST_BYTES).digest()
        header = digest + bytes([len(note)]) + note.ljust(NOTE_BYTES, b"\0")
        rows = [row.tobytes() for row in self.gloo.all_gather(np.frombuffer(header, np.uint8))]
        for task, row in zip(self.tasks, rows):
            if not row.startswith(digest):
                problem = f"this worker began {what:.300}, but {task} began another collective"
                raise Unanimous(errors.InvalidArgumentError.of(problem))
        return [row[_DIGEST_BYTES + 1 :][: row[_DIGEST_BYTES]] for row in rows]

    def _outcome(self, watched: Sequence[Task]) -> Any:
        try:
            result, error = self._wait(watched)
            if isinstance(error, errors.OpError):
                raise error
            if error is not None and not isinstance(error, Unanimous):
                lost = _listed(liveness.silent_among(watched)) or "a worker"
                raise errors.UnavailableError.of(f"lost {lost}: {error}")
        except BaseException as failure:
            self._failure = getattr(failure, "message", repr(failure))
            self._fall_silent()
            atexit.register(self._end_abandoned_work)
            raise
        if error is not None:
            raise error.args[0]
        return result

    def _wait(self, watched: Sequence[Task]) -> Any:
        # Silence counts from the first missed probe, so a pause of this process is no one's loss.
        probed, silent_since = time.monotonic(), dict[Task, float]()
        while True:
            with contextlib.suppress(queue.Empty):
                return self._outcomes.get(timeout=_POLL_SECONDS)
            cancellation.check(_WAITING)
            if (asked := time.monotonic()) - probed < _PROBE_SECONDS:
                continue
            silent, probed = liveness.silent_among(watched), time.monotonic()
            silent_since = {task: silent_since.get(task, probed) for task in silent}
            lost = [x for x in silent if asked - silent_since[x] >= timeouts.WORKER.seconds()]
            if lost and self._outcomes.empty():
                raise errors.UnavailableError.of(
                    f"lost {_listed(lost)}: no answer for {timeouts.WORKER}"
                )


def _await_start(missing: Sequence[Task], must_reply: bool) -> None:
    deadline = time.monotonic() + timeouts.STARTUP.seconds()
    while missing := liveness.silent_among(missing, must_reply):
        cancellation.check(_WAITING)
        if time.monotonic() > deadline:
            raise errors.UnavailableError.of(
                f"{_listed(missing)} was not ready within {timeouts.STARTUP}"
            )
        time.sleep(_POLL_SECONDS)


def _listed(tasks: Sequence[Task]) -> str:
    return " and ".join(map(str, tasks))


_group: Group | None = None


def join(tasks: Sequence[Task], index: int) -> None:
    """Become a member. A process can belong to only one group."""
    global _group
    if _group is None:
        _group = Group(tasks, index)
    elif (_group.tasks, _group.index) != (list(tasks), index):
        raise RuntimeError(
            f"this process is already {_group.tasks[_group.index]} of another cluster"
        )


def current() -> Group:
    if _group is None:
        raise errors.FailedPreconditionError.of("this process has not joined a group of workers")
    return _group

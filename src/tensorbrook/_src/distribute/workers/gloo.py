"""The connections between the workers' hosts. Every call blocks until all workers have made it."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
from collections.abc import Iterator

import numpy as np

from tensorbrook._src.distribute.workers.communicator import Communicator
from tensorbrook._src.distribute.workers.liveness import Task

JOINING_SECONDS = 120


def _open_sockets() -> set[tuple[int, int]]:
    """The descriptor and the inode of each socket of this process."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK((status := os.fstat(descriptor)).st_mode):
                found.add((descriptor, status.st_ino))
    return found


class Gloo:
    """XLA's CPU client with Gloo's connections to the other workers, apart from any of JAX's."""

    def __init__(self) -> None:
        from tensorbrook._src.compiler.stablehlo import pjrt  # noqa: PLC0415 (it imports jax)

        self.pjrt = pjrt
        self._sockets: set[tuple[int, int]] = set()

    def join(self, first: Task, own: Task, index: int, count: int) -> None:
        """Meet the others, on the first worker's address, which is then free again."""
        pjrt = self.pjrt
        service = pjrt.coordination_service(first.address, count) if index == 0 else None
        with pjrt.meeting(first.address, own.host, index, count, JOINING_SECONDS) as meeting:
            self._communicator = Communicator(pjrt.Processor(pjrt.gloo_client(meeting)), count)
            with self.noting_sockets():
                self.all_gather(np.zeros(1, np.uint8))
        if service is not None:
            service.shutdown()

    @contextlib.contextmanager
    def noting_sockets(self) -> Iterator[None]:
        """A scope whose new connections `disconnect` ends."""
        before = _open_sockets()
        yield
        self._sockets |= _open_sockets() - before

    def disconnect(self) -> None:
        """Make a collective that is waiting fail. XLA has no way to cancel one."""
        for descriptor, _ in self._sockets & _open_sockets():
            with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as copy:
                copy.getpeername()  # It fails for a listener, whose end would make Gloo abort.
                copy.shutdown(socket.SHUT_RDWR)

    def all_reduce(self, flat: np.ndarray) -> np.ndarray:
        """The sum of the workers' vectors."""
        communicator = self._communicator
        return np.asarray(communicator.all_reduce(communicator.processor.put(flat)))

    def all_gather(self, flat: np.ndarray) -> np.ndarray:
        """A row for each worker's vector."""
        communicator = self._communicator
        gathered = np.asarray(communicator.all_gather(communicator.processor.put(flat)))
        return gathered.reshape(communicator.count, -1)

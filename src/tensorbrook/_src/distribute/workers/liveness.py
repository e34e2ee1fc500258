"""Telling a worker that is late from one that is lost: each answers on its own address."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from collections.abc import Iterable
from typing import NamedTuple

from tensorbrook._src.core import errors

_LONGEST_PROBE = 1.0


class Task(NamedTuple):
    name: str
    host: str
    port: int

    @classmethod
    def at(cls, name: str, address: str) -> Task:
        host, _, port = address.rpartition("://")[2].rpartition(":")
        if not host or not port.isdecimal() or not 0 < int(port) < 1 << 16:
            raise ValueError(f"the address of {name} must be 'host:port', not {address!r}")
        return cls(name, host.strip("[]"), int(port))

    def resolved(self) -> Task:
        """With a numeric host, of IPv4 if there is a choice, so that all libraries agree."""
        found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        return self._replace(host=str(min(found, key=lambda each: each[0])[4][0]))

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def answers(self, must_reply: bool = True) -> bool:
        """Whether its beacon replies or, without `must_reply`, anything listens on its address."""
        try:
            with socket.create_connection((self.host, self.port), _LONGEST_PROBE) as connection:
                return not must_reply or bool(connection.recv(1))
        except OSError:
            return False

    def __str__(self) -> str:
        return f"{self.name} at {self.address}"


def check_address_is_free(task: Task) -> None:
    """It never listens, or another worker could take it for the task's service."""
    _bound(task).close()


def with_free_port(task: Task) -> Task:
    with _bound(task._replace(port=0)) as bound:
        return task._replace(port=bound.getsockname()[1])


def _bound(task: Task) -> socket.socket:
    with contextlib.ExitStack() as stack:
        try:
            host = task.resolved().host
            made = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
            stack.enter_context(made).setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.bind((host, task.port))
        except OSError as error:
            raise errors.UnknownError.of(f"cannot listen as {task}: {error}") from None
        stack.pop_all()
    return made


class Beacon:
    """Sends a byte to whoever connects to the task's address. It reads nothing."""

    def __init__(self, task: Task) -> None:
        self._socket = _bound(task)
        self._socket.listen(1024)
        threading.Thread(target=self._serve, name="beacon", daemon=True).start()

    def _serve(self) -> None:
        while self._socket.fileno() >= 0:
            try:
                with self._socket.accept()[0] as connection:
                    connection.send(b"+")
            except OSError:
                time.sleep(0.01)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # Closing alone would not end `accept`.
        self._socket.close()


def silent_among(tasks: Iterable[Task], must_reply: bool = True) -> list[Task]:
    """Those that do not answer now. All are asked at once."""
    answered: dict[Task, bool] = dict.fromkeys(tasks, False)

    def ask(task: Task) -> None:
        answered[task] = task.answers(must_reply)

    threads = [threading.Thread(target=ask, args=(task,), daemon=True) for task in answered]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + 2 * _LONGEST_PROBE
    for thread in threads:
        thread.join(deadline - time.monotonic())
    return [task for task, heard in answered.items() if not heard]

"""Connecting the workers' devices, so that either all succeed or all know why not."""

from __future__ import annotations

import threading
import time
from concurrent import futures
from typing import Any

import numpy as np

from tensorbrook._src.core import errors, log
from tensorbrook._src.core.devices.device import Device
from tensorbrook._src.distribute.workers import gloo, liveness
from tensorbrook._src.distribute.workers.communicator import Communicator
from tensorbrook._src.distribute.workers.device_route import DeviceRoute
from tensorbrook._src.distribute.workers.group import NOTE_BYTES, Group, Unanimous
from tensorbrook._src.runtime.xla.device import XlaDevice

_POLL_SECONDS = 0.05
_BUSY, _DONE, _FAILED = b".", b"+", b"!"


class _Obstacle(Exception):
    """Why the devices cannot be connected. Every worker raises the same."""


class Link:
    """The connection between each worker's first device, which is made when first asked for."""

    def __init__(self, group: Group, device: Device) -> None:
        self._group, self._device = group, device
        self._route: DeviceRoute | None = None
        self._obstacle: str | None = None
        self._tried = self._warned = False

    def may_serve(self, implementation: str) -> bool:
        """Whether `route` might do anything but return None."""
        given_up = self._tried and self._route is None and implementation == "AUTO"
        return implementation != "RING" and not given_up

    def route(self, implementation: str) -> DeviceRoute | None:
        """None if values must go through the host. All workers ask at once, in `Group.run`."""
        if implementation == "RING":
            return None
        if not self._tried:
            self._tried = True
            try:
                self._route = self._connect() if self._have_fit_devices() else None
            except _Obstacle as obstacle:
                self._obstacle = obstacle.args[0]
        if self._obstacle is not None:
            self._complain(implementation)
        return self._route

    def _complain(self, implementation: str) -> None:
        problem = f"NCCL cannot connect the workers' devices: {self._obstacle}"
        if implementation == "NCCL":
            advice = "With CommunicationImplementation.RING, values go through the host instead"
            raise Unanimous(errors.InternalError.of(f"{problem}. {advice}"))
        if not self._warned:
            self._warned = True
            log.get_logger().warning("%s. Values go through the host, as with RING", problem)

    def _have_fit_devices(self) -> bool:
        """False if none has a device other than the host."""
        device, tasks = self._device, self._group.tasks
        uuid = device.uuid.hex() if isinstance(device, XlaDevice) else ""
        notes = self._group.agree("to list devices", f"{device.spec.device_type} {uuid}".encode())
        kinds, uuids = zip(*(note.decode().split(" ") for note in notes))
        for position, (task, kind, uuid) in enumerate(zip(tasks, kinds, uuids)):
            if kind != kinds[0]:
                raise _Obstacle(f"{tasks[0]} runs on a {kinds[0]}, and {task} on a {kind}")
            if uuid and uuid in uuids[:position]:
                raise _Obstacle(
                    f"{tasks[uuids.index(uuid)]} and {task} have the same first GPU; "
                    "give each its own with CUDA_VISIBLE_DEVICES"
                )
        return isinstance(device, XlaDevice)

    def _connect(self) -> DeviceRoute:
        group, pjrt = self._group, self._group.gloo.pjrt
        own, count, port = group.tasks[group.index].resolved(), len(group.tasks), b""
        if group.index == 0:
            host = liveness.with_free_port(own)
            # It stays, since CUDA's client would log a warning for every second without it.
            self._service, port = pjrt.coordination_service(host.address, count), b"%d" % host.port
        first = group.tasks[0].resolved()._replace(port=int(group.agree("to meet", port)[0]))
        place = first.address, own.host, group.index, count, gloo.JOINING_SECONDS
        with pjrt.meeting(*place) as meeting, group.gloo.noting_sockets():
            attempt = futures.Future[DeviceRoute]()
            threading.Thread(target=self._attempt, args=(meeting, attempt), daemon=True).start()
            obstacle = self._verdict(attempt)
        if obstacle:
            futures.wait([attempt], 1)  # The end of the meeting wakes one that waits for a key.
            raise _Obstacle(obstacle)
        return attempt.result()

    def _attempt(self, meeting: Any, outcome: futures.Future[DeviceRoute]) -> None:
        """It has a thread of its own, as it may wait for ever if another worker's fails."""
        group, device = self._group, self._device
        assert isinstance(device, XlaDevice)
        try:
            processor = group.gloo.pjrt.Processor(device.collectives_client(meeting))
            route = DeviceRoute(device, Communicator(processor, meeting.total), group.index == 0)
            own, everyone = np.array([group.index], np.int32), np.arange(meeting.total)
            gathered, (summed,) = route.gather(own, 0, [1] * meeting.total), route.sum([own])
            if not np.array_equal(np.append(gathered, summed), [*everyone, everyone.sum()]):
                raise RuntimeError("the first collectives gave wrong results")
            outcome.set_result(route)
        except Exception as error:
            outcome.set_exception(error)

    def _verdict(self, attempt: futures.Future[DeviceRoute]) -> str:
        """The first failure among the workers' attempts, or nothing once all have succeeded."""
        deadline = time.monotonic() + gloo.JOINING_SECONDS
        while True:
            if futures.wait([attempt], _POLL_SECONDS).done:
                error = attempt.exception()
                state = _DONE if error is None else _FAILED + f"failed: {error}".encode()
            elif time.monotonic() > deadline:
                state = _FAILED + b"was not connected after %d s" % gloo.JOINING_SECONDS
            else:
                state = _BUSY
            states = self._group.agree("to connect devices", state[:NOTE_BYTES])
            for task, each in zip(self._group.tasks, states):
                if each.startswith(_FAILED):
                    whole = state if task is self._group.tasks[self._group.index] else each
                    return f"{task} {whole[1:].decode(errors='replace')}"
            if _BUSY not in states:
                return ""

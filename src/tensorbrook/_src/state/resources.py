"""Trackables that stand for a resource."""

from __future__ import annotations

import functools

from tensorbrook._src.core import mode
from tensorbrook._src.core.tensor import Tensor
from tensorbrook._src.state.trackable import Trackable


class TrackableResource(Trackable):
    """The base class of an object whose `_create_resource` makes a handle, such as a table's."""

    def __init__(self, device: str = "") -> None:
        self._resource_device = device

    def _create_resource(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _create_resource")

    @functools.cached_property
    def resource_handle(self) -> Tensor:
        """The handle, which is made on first use."""
        with mode.init_scope():
            return self._create_resource()

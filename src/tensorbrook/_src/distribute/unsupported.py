"""Classes that libraries test for with `isinstance`, and that cannot be made yet."""

from __future__ import annotations

from typing import Any

from tensorbrook._src.distribute.strategy import Strategy


class _Unsupported:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(
            f"tf.distribute.{type(self).__name__} is not supported by tensorbrook, "
            "whose strategies have one replica"
        )


class MultiWorkerMirroredStrategy(_Unsupported, Strategy):
    """Replicas in several processes."""


class TPUStrategy(_Unsupported, Strategy):
    """Replicas on TPU cores."""


class DistributedValues(_Unsupported):
    """A value for each of several replicas."""


class DistributedDataset(_Unsupported):
    """A dataset of DistributedValues."""


class DistributedIterator(_Unsupported):
    """An iterator over a DistributedDataset."""

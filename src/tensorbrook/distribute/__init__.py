"""tf.distribute."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.distribute.context import (
        InputContext as InputContext,
        ReduceOp as ReduceOp,
        ReplicaContext as ReplicaContext,
    )
    from tensorbrook._src.distribute.strategy import (
        MirroredStrategy as MirroredStrategy,
        OneDeviceStrategy as OneDeviceStrategy,
        Strategy as Strategy,
        StrategyExtended as StrategyExtended,
        get_replica_context as get_replica_context,
        get_strategy as get_strategy,
        has_strategy as has_strategy,
        in_cross_replica_context as in_cross_replica_context,
    )
    from tensorbrook._src.distribute.unsupported import (
        DistributedDataset as DistributedDataset,
        DistributedIterator as DistributedIterator,
        DistributedValues as DistributedValues,
        MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy,
        TPUStrategy as TPUStrategy,
    )
    from tensorbrook.distribute import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)

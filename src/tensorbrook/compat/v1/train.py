"""tf.compat.v1.train."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.checkpoints.folders import (
        checkpoint_exists as checkpoint_exists,
        generate_checkpoint_state_proto as generate_checkpoint_state_proto,
        get_checkpoint_mtimes as get_checkpoint_mtimes,
        remove_checkpoint as remove_checkpoint,
        update_checkpoint_state as update_checkpoint_state,
    )
    from tensorbrook._src.formats.checkpoints.reading import CheckpointReader as NewCheckpointReader

__getattr__, __dir__ = _namespace.lazy(__name__)

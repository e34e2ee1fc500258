"""tf.compat.v1.random.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.ops.random.choosing import stateless_shuffle as stateless_shuffle
    from tensorbrook._src.ops.random.keys import Algorithm as Algorithm
    from tensorbrook._src.ops.random.permuting import index_shuffle as index_shuffle
    from tensorbrook._src.ops.random.sampling import (
        fold_in as stateless_fold_in,
        split as stateless_split,
    )
    from tensorbrook._src.state.generator import (
        Generator as Generator,
        create_rng_state as create_rng_state,
        get_global_generator as get_global_generator,
        set_global_generator as set_global_generator,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

"""tf.compat.v1.manip."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.functions import gather_nd as gather_nd
    from tensorbrook._src.ops.layout import reverse as reverse, tile as tile
    from tensorbrook._src.ops.nn.blocks import (
        batch_to_space as batch_to_space_nd,
        space_to_batch as space_to_batch_nd,
    )
    from tensorbrook._src.ops.rearranging import roll as roll
    from tensorbrook._src.ops.scattering import scatter_nd as scatter_nd

__getattr__, __dir__ = _namespace.lazy(__name__)

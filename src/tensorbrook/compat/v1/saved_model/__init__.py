"""tf.compat.v1.saved_model."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.formats.saved_model.loading import load_in_session as load
    from tensorbrook.compat.v1.saved_model import loader as loader

__getattr__, __dir__ = _namespace.lazy(__name__)

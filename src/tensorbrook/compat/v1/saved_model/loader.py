"""tf.compat.v1.saved_model.loader."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.saved_models import load as load
    from tensorbrook._src.formats.saved_model.folder import (
        contains_saved_model as maybe_saved_model_directory,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

"""tf.__internal__.tracking."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.state.trackable import (
        AutoTrackable as AutoTrackable,
        Trackable as Trackable,
        no_automatic_dependency_tracking as no_automatic_dependency_tracking,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

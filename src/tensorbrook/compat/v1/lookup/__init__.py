"""tf.compat.v1.lookup."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.state.lookup import (
        KeyValueTensorInitializer as KeyValueTensorInitializer,
        StaticHashTable as StaticHashTable,
        StaticVocabularyTable as StaticVocabularyTable,
        TextFileIndex as TextFileIndex,
        TextFileInitializer as TextFileInitializer,
    )
    from tensorbrook.compat.v1.lookup import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)

"""tf.data."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.data.dataset import Dataset as Dataset, DatasetSpec as DatasetSpec
    from tensorbrook._src.data.iterator import (
        Iterator as Iterator,
        IteratorSpec as IteratorSpec,
        NumpyIterator as NumpyIterator,
    )
    from tensorbrook._src.data.options import (
        Options as Options,
        ThreadingOptions as ThreadingOptions,
    )
    from tensorbrook._src.data.plans.plan import (
        AUTOTUNE as AUTOTUNE,
        INFINITE_CARDINALITY as INFINITE_CARDINALITY,
        UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY,
    )
    from tensorbrook._src.data.readers import (
        FixedLengthRecordDataset as FixedLengthRecordDataset,
        TextLineDataset as TextLineDataset,
        TFRecordDataset as TFRecordDataset,
    )
    from tensorbrook.data import experimental as experimental

__getattr__, __dir__ = _namespace.lazy(__name__)

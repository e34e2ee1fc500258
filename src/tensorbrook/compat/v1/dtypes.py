"""tf.compat.v1.dtypes."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.dtypes import (
        QUANTIZED_DTYPES as QUANTIZED_DTYPES,
        DType as DType,
        as_dtype as as_dtype,
        bfloat16 as bfloat16,
        bool_ as bool,
        complex64 as complex64,
        complex128 as complex128,
        float16 as float16,
        float16 as half,
        float32 as float32,
        float64 as double,
        float64 as float64,
        int8 as int8,
        int16 as int16,
        int32 as int32,
        int64 as int64,
        qint8 as qint8,
        qint16 as qint16,
        qint32 as qint32,
        quint8 as quint8,
        quint16 as quint16,
        resource as resource,
        string as string,
        uint8 as uint8,
        uint16 as uint16,
        uint32 as uint32,
        uint64 as uint64,
        variant as variant,
    )
    from tensorbrook._src.ops.casts import (
        cast as cast,
        complex_ as complex,
        saturate_cast as saturate_cast,
    )
    from tensorbrook._src.ops.strings.numbers import as_string as as_string

__getattr__, __dir__ = _namespace.lazy(__name__)

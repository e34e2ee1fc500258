"""tf.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.devices.custom import (
        CustomDevice as CustomDevice,
        register_custom_device as register_custom_device,
    )
    from tensorbrook._src.core.devices.execution import (
        async_clear_error as async_clear_error,
        async_scope as async_scope,
    )
    from tensorbrook._src.core.dtypes import (
        float8_e4m3fn as float8_e4m3fn,
        float8_e5m2 as float8_e5m2,
    )
    from tensorbrook._src.data.optional import Optional as Optional
    from tensorbrook._src.distribute.parallel_device import ParallelDevice as ParallelDevice
    from tensorbrook._src.files.backends import (
        register_filesystem_plugin as register_filesystem_plugin,
    )
    from tensorbrook._src.ops.extensions.dispatch import (
        dispatch_for_api as dispatch_for_api,
        dispatch_for_binary_elementwise_apis as dispatch_for_binary_elementwise_apis,
        dispatch_for_unary_elementwise_apis as dispatch_for_unary_elementwise_apis,
        unregister_dispatch_for as unregister_dispatch_for,
    )
    from tensorbrook._src.ops.extensions.types import (
        BatchableExtensionType as BatchableExtensionType,
        ExtensionType as ExtensionType,
        ExtensionTypeSpec as ExtensionTypeSpec,
    )
    from tensorbrook._src.ops.ragged.partition import RowPartition as RowPartition
    from tensorbrook._src.ops.ragged.shape import DynamicRaggedShape as DynamicRaggedShape
    from tensorbrook.experimental import (
        dlpack as dlpack,
        dtensor as dtensor,
        extension_type as extension_type,
        numpy as numpy,
        unified as unified,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

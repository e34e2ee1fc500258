"""tf.compat.v1.config.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.config import (
        enable_tensor_float_32_execution as enable_tensor_float_32_execution,
        tensor_float_32_execution_enabled as tensor_float_32_execution_enabled,
    )
    from tensorbrook._src.core.devices.config import (
        LogicalDeviceConfiguration as VirtualDeviceConfiguration,
        get_device_details as get_device_details,
        get_device_policy as get_device_policy,
        get_logical_device_configuration as get_virtual_device_configuration,
        get_memory_growth as get_memory_growth,
        get_memory_info as get_memory_info,
        get_memory_usage as get_memory_usage,
        get_visible_devices as get_visible_devices,
        list_logical_devices as list_logical_devices,
        list_physical_devices as list_physical_devices,
        reset_memory_stats as reset_memory_stats,
        set_device_policy as set_device_policy,
        set_logical_device_configuration as set_virtual_device_configuration,
        set_memory_growth as set_memory_growth,
        set_visible_devices as set_visible_devices,
    )
    from tensorbrook._src.core.devices.execution import (
        get_synchronous_execution as get_synchronous_execution,
        set_synchronous_execution as set_synchronous_execution,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

"""tf.compat.v1.data.experimental."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.core.specs import TypeSpec as Structure
    from tensorbrook._src.data.bridges import (
        DatasetInitializer as DatasetInitializer,
        TFRecordWriter as TFRecordWriter,
        index_table_from_dataset as index_table_from_dataset,
        parse_example_dataset as parse_example_dataset,
        table_from_dataset as table_from_dataset,
    )
    from tensorbrook._src.data.dataset import (
        DatasetSpec as DatasetStructure,
        from_list as from_list,
    )
    from tensorbrook._src.data.experimental import (
        Reducer as Reducer,
        assert_cardinality as assert_cardinality,
        bucket_by_sequence_length as bucket_by_sequence_length,
        cardinality as cardinality,
        copy_to_device as copy_to_device,
        dense_to_ragged_batch as dense_to_ragged_batch,
        dense_to_sparse_batch as dense_to_sparse_batch,
        enumerate_dataset as enumerate_dataset,
        from_variant as from_variant,
        get_next_as_optional as get_next_as_optional,
        get_single_element as get_single_element,
        get_structure as get_structure,
        group_by_reducer as group_by_reducer,
        group_by_window as group_by_window,
        ignore_errors as ignore_errors,
        map_and_batch as map_and_batch,
        pad_to_cardinality as pad_to_cardinality,
        parallel_interleave as parallel_interleave,
        prefetch_to_device as prefetch_to_device,
        rejection_resample as rejection_resample,
        scan as scan,
        shuffle_and_repeat as shuffle_and_repeat,
        snapshot as snapshot,
        take_while as take_while,
        to_variant as to_variant,
        unbatch as unbatch,
        unique as unique,
    )
    from tensorbrook._src.data.optional import (
        Optional as Optional,
        OptionalSpec as OptionalStructure,
    )
    from tensorbrook._src.data.options import (
        AutoShardPolicy as AutoShardPolicy,
        AutotuneAlgorithm as AutotuneAlgorithm,
        AutotuneOptions as AutotuneOptions,
        DistributeOptions as DistributeOptions,
        ExternalStatePolicy as ExternalStatePolicy,
        OptimizationOptions as OptimizationOptions,
        ServiceOptions as ServiceOptions,
        ThreadingOptions as ThreadingOptions,
    )
    from tensorbrook._src.data.plans.plan import (
        AUTOTUNE as AUTOTUNE,
        INFINITE_CARDINALITY as INFINITE_CARDINALITY,
        UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY,
    )
    from tensorbrook._src.data.traced import enable_debug_mode as enable_debug_mode

__getattr__, __dir__ = _namespace.lazy(__name__)

"""tf.compat.v1."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook import compat as compat, raw_ops as raw_ops
    from tensorbrook._src.autodiff.custom_gradient import (
        custom_gradient as custom_gradient,
        grad_pass_through as grad_pass_through,
        recompute_grad as recompute_grad,
    )
    from tensorbrook._src.autodiff.registry import (
        RegisterGradient as RegisterGradient,
        no_gradient as NoGradient,
        no_gradient as NotDifferentiable,
        no_gradient as no_gradient,
    )
    from tensorbrook._src.autodiff.sources import UnconnectedGradients as UnconnectedGradients
    from tensorbrook._src.autodiff.symbolic import AggregationMethod as AggregationMethod
    from tensorbrook._src.autodiff.tape import GradientTape as GradientTape
    from tensorbrook._src.compat.helpers import (
        dimension_at_index as dimension_at_index,
        dimension_value as dimension_value,
        newaxis as newaxis,
    )
    from tensorbrook._src.compat.placeholders import (
        placeholder as placeholder,
        placeholder_with_default as placeholder_with_default,
        sparse_placeholder as sparse_placeholder,
    )
    from tensorbrook._src.compat.v1.app import flags as flags
    from tensorbrook._src.compat.v1.checks import (
        assert_equal as assert_equal,
        assert_greater as assert_greater,
        assert_greater_equal as assert_greater_equal,
        assert_less as assert_less,
        assert_less_equal as assert_less_equal,
        assert_near as assert_near,
        assert_negative as assert_negative,
        assert_non_negative as assert_non_negative,
        assert_non_positive as assert_non_positive,
        assert_none_equal as assert_none_equal,
        assert_positive as assert_positive,
        assert_rank as assert_rank,
        assert_rank_at_least as assert_rank_at_least,
        assert_rank_in as assert_rank_in,
    )
    from tensorbrook._src.compat.v1.functions import (
        arg_max as arg_max,
        arg_min as arg_min,
        argmax as argmax,
        argmin as argmin,
        boolean_mask as boolean_mask,
        cond as cond,
        constant as constant,
        convert_to_tensor as convert_to_tensor,
        expand_dims as expand_dims,
        gather as gather,
        gather_nd as gather_nd,
        gradients as gradients,
        multinomial as multinomial,
        name_scope as name_scope,
        ones_like as ones_like,
        pad as pad,
        parse_example as parse_example,
        parse_single_example as parse_single_example,
        py_func as py_func,
        reduce_all as reduce_all,
        reduce_any as reduce_any,
        reduce_max as reduce_max,
        reduce_mean as reduce_mean,
        reduce_min as reduce_min,
        reduce_prod as reduce_prod,
        reduce_sum as reduce_sum,
        shape as shape,
        size as size,
        sparse_concat as sparse_concat,
        squeeze as squeeze,
        to_complex64 as to_complex64,
        to_complex128 as to_complex128,
        to_double as to_double,
        to_float as to_float,
        to_int32 as to_int32,
        to_int64 as to_int64,
        transpose as transpose,
        where as where,
        while_loop as while_loop,
        zeros_like as zeros_like,
    )
    from tensorbrook._src.compat.v1.initializers import (
        constant_initializer as constant_initializer,
        glorot_normal_initializer as glorot_normal_initializer,
        glorot_uniform_initializer as glorot_uniform_initializer,
        ones_initializer as ones_initializer,
        orthogonal_initializer as orthogonal_initializer,
        random_normal_initializer as random_normal_initializer,
        random_uniform_initializer as random_uniform_initializer,
        truncated_normal_initializer as truncated_normal_initializer,
        variance_scaling_initializer as variance_scaling_initializer,
        zeros_initializer as zeros_initializer,
    )
    from tensorbrook._src.compat.v1.reordered import (
        bincount as bincount,
        confusion_matrix as confusion_matrix,
        count_nonzero as count_nonzero,
        decode_csv as decode_csv,
        decode_raw as decode_raw,
        depth_to_space as depth_to_space,
        extract_image_patches as extract_image_patches,
        hessians as hessians,
        norm as norm,
        random_poisson as random_poisson,
        reduce_join as reduce_join,
        reduce_logsumexp as reduce_logsumexp,
        reverse_sequence as reverse_sequence,
        space_to_depth as space_to_depth,
        sparse_add as sparse_add,
        sparse_reduce_sum as sparse_reduce_sum,
        string_to_hash_bucket as string_to_hash_bucket,
        string_to_number as string_to_number,
        substr as substr,
        tuple_ as tuple,
        verify_tensor_all_finite as verify_tensor_all_finite,
    )
    from tensorbrook._src.compat.v1.retired import (
        Print as Print,
        all_variables as all_variables,
        batch_gather as batch_gather,
        convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
        convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
        div as div,
        scatter_add as scatter_add,
        scatter_div as scatter_div,
        scatter_max as scatter_max,
        scatter_min as scatter_min,
        scatter_mul as scatter_mul,
        scatter_nd_add as scatter_nd_add,
        scatter_nd_sub as scatter_nd_sub,
        scatter_nd_update as scatter_nd_update,
        scatter_sub as scatter_sub,
        scatter_update as scatter_update,
        setdiff1d as setdiff1d,
        sparse_to_dense as sparse_to_dense,
        string_split as string_split,
    )
    from tensorbrook._src.compat.v1.variables import (
        AUTO_REUSE as AUTO_REUSE,
        VariableV1 as Variable,
        assign as assign,
        assign_add as assign_add,
        assign_sub as assign_sub,
        get_variable as get_variable,
        get_variable_scope as get_variable_scope,
        global_variables as global_variables,
        global_variables_initializer as global_variables_initializer,
        global_variables_initializer as initialize_all_variables,
        is_variable_initialized as is_variable_initialized,
        local_variables as local_variables,
        local_variables_initializer as initialize_local_variables,
        local_variables_initializer as local_variables_initializer,
        make_template as make_template,
        report_uninitialized_variables as report_uninitialized_variables,
        tables_initializer as initialize_all_tables,
        tables_initializer as tables_initializer,
        trainable_variables as trainable_variables,
        variable_scope as variable_scope,
        variables_initializer as initialize_variables,
        variables_initializer as variables_initializer,
    )
    from tensorbrook._src.core.build import (
        COMPILER_VERSION as COMPILER_VERSION,
        GIT_VERSION as GIT_VERSION,
        GRAPH_DEF_VERSION as GRAPH_DEF_VERSION,
        GRAPH_DEF_VERSION_MIN_CONSUMER as GRAPH_DEF_VERSION_MIN_CONSUMER,
        GRAPH_DEF_VERSION_MIN_PRODUCER as GRAPH_DEF_VERSION_MIN_PRODUCER,
        VERSION as VERSION,
    )
    from tensorbrook._src.core.conversion import (
        is_symbolic_tensor as is_symbolic_tensor,
        is_tensor as is_tensor,
        register_tensor_conversion_function as register_tensor_conversion_function,
    )
    from tensorbrook._src.core.devices.device_names import DeviceSpec as DeviceSpec
    from tensorbrook._src.core.dimension import Dimension as Dimension
    from tensorbrook._src.core.dtypes import (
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
    from tensorbrook._src.core.errors import OpError as OpError
    from tensorbrook._src.core.graph.collections import GraphKeys as GraphKeys
    from tensorbrook._src.core.graph.graph import Graph as Graph
    from tensorbrook._src.core.graph.operation import Operation as Operation
    from tensorbrook._src.core.indexed_slices import (
        IndexedSlices as IndexedSlices,
        IndexedSlicesSpec as IndexedSlicesSpec,
    )
    from tensorbrook._src.core.log import get_logger as get_logger
    from tensorbrook._src.core.mode import (
        executing_eagerly as executing_eagerly,
        init_scope as init_scope,
    )
    from tensorbrook._src.core.shapes import TensorShape as TensorShape
    from tensorbrook._src.core.specs import (
        TensorSpec as TensorSpec,
        TypeSpec as TypeSpec,
        type_spec_from_value as type_spec_from_value,
    )
    from tensorbrook._src.core.tensor import Tensor as Tensor
    from tensorbrook._src.data.optional import OptionalSpec as OptionalSpec
    from tensorbrook._src.data.queues import (
        FIFOQueue as FIFOQueue,
        PaddingFIFOQueue as PaddingFIFOQueue,
        PriorityQueue as PriorityQueue,
        QueueBase as QueueBase,
        RandomShuffleQueue as RandomShuffleQueue,
    )
    from tensorbrook._src.data.structure import NoneTensorSpec as NoneTensorSpec
    from tensorbrook._src.formats.graphs.cutting import wrap_function as wrap_function
    from tensorbrook._src.formats.graphs.defaults import (
        add_to_collection as add_to_collection,
        add_to_collections as add_to_collections,
        colocate_with as colocate_with,
        container as container,
        device as device,
        disable_eager_execution as disable_eager_execution,
        disable_eager_execution as disable_v2_behavior,
        enable_eager_execution as enable_eager_execution,
        enable_eager_execution as enable_v2_behavior,
        executing_eagerly_outside_functions as executing_eagerly_outside_functions,
        get_collection as get_collection,
        get_collection_ref as get_collection_ref,
        get_default_graph as get_default_graph,
        get_default_session as get_default_session,
        reset_default_graph as reset_default_graph,
    )
    from tensorbrook._src.formats.graphs.importing import import_graph_def as import_graph_def
    from tensorbrook._src.formats.graphs.messages import (
        AttrValue as AttrValue,
        ConfigProto as ConfigProto,
        GPUOptions as GPUOptions,
        GraphDef as GraphDef,
        GraphOptions as GraphOptions,
        MetaGraphDef as MetaGraphDef,
        NameAttrList as NameAttrList,
        NodeDef as NodeDef,
        OptimizerOptions as OptimizerOptions,
        RunMetadata as RunMetadata,
        RunOptions as RunOptions,
        TensorInfo as TensorInfo,
    )
    from tensorbrook._src.formats.graphs.requests import SparseTensorValue as SparseTensorValue
    from tensorbrook._src.formats.graphs.session import (
        InteractiveSession as InteractiveSession,
        Session as Session,
    )
    from tensorbrook._src.ops.arithmetic import (
        abs_ as abs,
        accumulate_n as accumulate_n,
        add as add,
        add_n as add_n,
        ceil as ceil,
        divide as divide,
        divide_no_nan as div_no_nan,
        floor as floor,
        maximum as maximum,
        minimum as minimum,
        multiply as multiply,
        negative as negative,
        pow_ as pow,
        realdiv as realdiv,
        reciprocal as reciprocal,
        rint as rint,
        round_ as round,
        rsqrt as rsqrt,
        scalar_mul as scalar_mul,
        sign as sign,
        sqrt as sqrt,
        square as square,
        squared_difference as squared_difference,
        subtract as subtract,
        truediv as truediv,
    )
    from tensorbrook._src.ops.asserts import (
        Assert as Assert,
        assert_integer as assert_integer,
        assert_proper_iterable as assert_proper_iterable,
        assert_same_float_dtype as assert_same_float_dtype,
        assert_type as assert_type,
        check_numerics as check_numerics,
        is_numeric_tensor as is_numeric_tensor,
    )
    from tensorbrook._src.ops.casts import (
        angle as angle,
        bitcast as bitcast,
        cast as cast,
        complex_ as complex,
        conj as conj,
        imag as imag,
        real as real,
        saturate_cast as saturate_cast,
    )
    from tensorbrook._src.ops.clipping import (
        clip_by_global_norm as clip_by_global_norm,
        clip_by_norm as clip_by_norm,
        clip_by_value as clip_by_value,
        global_norm as global_norm,
    )
    from tensorbrook._src.ops.comparisons import (
        equal as equal,
        greater as greater,
        greater_equal as greater_equal,
        is_finite as is_finite,
        is_inf as is_inf,
        is_nan as is_nan,
        less as less,
        less_equal as less_equal,
        logical_and as logical_and,
        logical_not as logical_not,
        logical_or as logical_or,
        logical_xor as logical_xor,
        not_equal as not_equal,
    )
    from tensorbrook._src.ops.counting import (
        histogram_fixed_width as histogram_fixed_width,
        histogram_fixed_width_bins as histogram_fixed_width_bins,
    )
    from tensorbrook._src.ops.creation import (
        eye as eye,
        fill as fill,
        linspace as lin_space,
        linspace as linspace,
        meshgrid as meshgrid,
        one_hot as one_hot,
        ones as ones,
        range_ as range,
        sequence_mask as sequence_mask,
        zeros as zeros,
    )
    from tensorbrook._src.ops.einsum import einsum as einsum
    from tensorbrook._src.ops.gamma import (
        betainc as betainc,
        digamma as digamma,
        igamma as igamma,
        igammac as igammac,
        lbeta as lbeta,
        lgamma as lgamma,
        polygamma as polygamma,
        zeta as zeta,
    )
    from tensorbrook._src.ops.image.augmentation import random_crop as random_crop
    from tensorbrook._src.ops.io.examples import (
        parse_single_sequence_example as parse_single_sequence_example,
    )
    from tensorbrook._src.ops.io.features import (
        FixedLenFeature as FixedLenFeature,
        FixedLenSequenceFeature as FixedLenSequenceFeature,
        SparseFeature as SparseFeature,
        VarLenFeature as VarLenFeature,
    )
    from tensorbrook._src.ops.io.messages import decode_json_example as decode_json_example
    from tensorbrook._src.ops.io.whole_files import (
        decode_compressed as decode_compressed,
        matching_files as matching_files,
        read_file as read_file,
        write_file as write_file,
    )
    from tensorbrook._src.ops.joining import (
        concat as concat,
        parallel_stack as parallel_stack,
        split as split,
        stack as stack,
        unstack as unstack,
    )
    from tensorbrook._src.ops.layout import (
        broadcast_to as broadcast_to,
        invert_permutation as invert_permutation,
        reverse as reverse,
        reverse as reverse_v2,
        tile as tile,
    )
    from tensorbrook._src.ops.linalg.determinants import det as matrix_determinant
    from tensorbrook._src.ops.linalg.diagonals import (
        diag as matrix_diag,
        diag_part as matrix_diag_part,
        set_diag as matrix_set_diag,
        tensor_diag as diag,
        tensor_diag_part as diag_part,
    )
    from tensorbrook._src.ops.linalg.factorizations import cholesky as cholesky, qr as qr
    from tensorbrook._src.ops.linalg.functions import sqrtm as matrix_square_root
    from tensorbrook._src.ops.linalg.matrices import (
        band_part as matrix_band_part,
        cross as cross,
        matrix_transpose as matrix_transpose,
        trace as trace,
    )
    from tensorbrook._src.ops.linalg.solvers import (
        cholesky_solve as cholesky_solve,
        inv as matrix_inverse,
        lstsq as matrix_solve_ls,
        solve as matrix_solve,
        triangular_solve as matrix_triangular_solve,
    )
    from tensorbrook._src.ops.linalg.spectra import (
        eigh as self_adjoint_eig,
        eigvalsh as self_adjoint_eigvals,
        svd as svd,
    )
    from tensorbrook._src.ops.matmul import matmul as matmul, tensordot as tensordot
    from tensorbrook._src.ops.nn.blocks import (
        batch_to_space as batch_to_space_nd,
        required_space_to_batch_paddings as required_space_to_batch_paddings,
        space_to_batch as space_to_batch_nd,
    )
    from tensorbrook._src.ops.nn.convolution import conv as conv
    from tensorbrook._src.ops.nn.patches import extract_volume_patches as extract_volume_patches
    from tensorbrook._src.ops.partitioning import (
        dynamic_partition as dynamic_partition,
        dynamic_stitch as dynamic_stitch,
        unique as unique,
        unique_with_counts as unique_with_counts,
    )
    from tensorbrook._src.ops.quantization import (
        fake_quant_with_min_max_args as fake_quant_with_min_max_args,
        fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
        fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
        fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
        fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
        fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,
    )
    from tensorbrook._src.ops.quantized_types import dequantize as dequantize, quantize as quantize
    from tensorbrook._src.ops.quotients import (
        floordiv as floor_div,
        floordiv as floordiv,
        floormod as floormod,
        floormod as mod,
        truncatediv as truncatediv,
        truncatemod as truncatemod,
    )
    from tensorbrook._src.ops.ragged.spec import RaggedTensorSpec as RaggedTensorSpec
    from tensorbrook._src.ops.ragged.tensor import RaggedTensor as RaggedTensor
    from tensorbrook._src.ops.random.choosing import shuffle as random_shuffle
    from tensorbrook._src.ops.random.parametric import gamma as random_gamma
    from tensorbrook._src.ops.random.permuting import random_index_shuffle as random_index_shuffle
    from tensorbrook._src.ops.random.sampling import (
        normal as random_normal,
        truncated_normal as truncated_normal,
        uniform as random_uniform,
    )
    from tensorbrook._src.ops.random.streams import (
        get_seed as get_seed,
        set_seed as set_random_seed,
    )
    from tensorbrook._src.ops.rearranging import (
        repeat as repeat,
        roll as roll,
        unravel_index as unravel_index,
    )
    from tensorbrook._src.ops.scans import cumprod as cumprod, cumsum as cumsum
    from tensorbrook._src.ops.scattering import (
        scatter_nd as scatter_nd,
        tensor_scatter_nd_add as tensor_scatter_add,
        tensor_scatter_nd_add as tensor_scatter_nd_add,
        tensor_scatter_nd_max as tensor_scatter_nd_max,
        tensor_scatter_nd_min as tensor_scatter_nd_min,
        tensor_scatter_nd_sub as tensor_scatter_nd_sub,
        tensor_scatter_nd_sub as tensor_scatter_sub,
        tensor_scatter_nd_update as tensor_scatter_nd_update,
        tensor_scatter_nd_update as tensor_scatter_update,
    )
    from tensorbrook._src.ops.scopes import (
        control_dependencies as control_dependencies,
        group as group,
        no_op as no_op,
    )
    from tensorbrook._src.ops.segments import (
        segment_max as segment_max,
        segment_mean as segment_mean,
        segment_min as segment_min,
        segment_prod as segment_prod,
        segment_sum as segment_sum,
        unsorted_segment_max as unsorted_segment_max,
        unsorted_segment_mean as unsorted_segment_mean,
        unsorted_segment_min as unsorted_segment_min,
        unsorted_segment_prod as unsorted_segment_prod,
        unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
        unsorted_segment_sum as unsorted_segment_sum,
    )
    from tensorbrook._src.ops.selection import where as where_v2
    from tensorbrook._src.ops.shaping import (
        broadcast_dynamic_shape as broadcast_dynamic_shape,
        broadcast_static_shape as broadcast_static_shape,
        ensure_shape as ensure_shape,
        get_static_value as get_static_value,
        guarantee_const as guarantee_const,
        identity as identity,
        identity_n as identity_n,
        rank as rank,
        reshape as reshape,
        shape_n as shape_n,
        stop_gradient as stop_gradient,
    )
    from tensorbrook._src.ops.signal.any_axes import (
        raw_fftnd as fftnd,
        raw_ifftnd as ifftnd,
        raw_irfftnd as irfftnd,
        raw_rfftnd as rfftnd,
    )
    from tensorbrook._src.ops.signal.fourier import (
        fft as fft,
        fft2d as fft2d,
        fft3d as fft3d,
        ifft as ifft,
        ifft2d as ifft2d,
        ifft3d as ifft3d,
    )
    from tensorbrook._src.ops.slicing import slice_ as slice, strided_slice as strided_slice
    from tensorbrook._src.ops.sorting import (
        approx_top_k as approx_top_k,
        argsort as argsort,
        searchsorted as searchsorted,
        sort as sort,
    )
    from tensorbrook._src.ops.sparse.arrays import (
        mask as sparse_mask,
        reorder as sparse_reorder,
        reset_shape as sparse_reset_shape,
        retain as sparse_retain,
        slice_ as sparse_slice,
        to_dense as sparse_tensor_to_dense,
        to_indicator as sparse_to_indicator,
        transpose as sparse_transpose,
    )
    from tensorbrook._src.ops.sparse.filling import (
        fill_empty_rows as sparse_fill_empty_rows,
        ragged_fill_empty_rows as ragged_fill_empty_rows,
        ragged_fill_empty_rows_grad as ragged_fill_empty_rows_grad,
    )
    from tensorbrook._src.ops.sparse.math import (
        maximum as sparse_maximum,
        minimum as sparse_minimum,
        softmax as sparse_softmax,
    )
    from tensorbrook._src.ops.sparse.products import (
        sparse_dense_matmul as sparse_tensor_dense_matmul,
    )
    from tensorbrook._src.ops.sparse.reshaping import reshape as sparse_reshape
    from tensorbrook._src.ops.sparse.rows import edit_distance as edit_distance
    from tensorbrook._src.ops.sparse.serializing import (
        deserialize_many_sparse as deserialize_many_sparse,
    )
    from tensorbrook._src.ops.sparse.tensor import (
        SparseTensor as SparseTensor,
        SparseTensorSpec as SparseTensorSpec,
    )
    from tensorbrook._src.ops.special import log_sigmoid as log_sigmoid
    from tensorbrook._src.ops.statistics import (
        is_non_decreasing as is_non_decreasing,
        is_strictly_increasing as is_strictly_increasing,
    )
    from tensorbrook._src.ops.strings.binary import (
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
    )
    from tensorbrook._src.ops.strings.hashing import (
        fingerprint as fingerprint,
        to_hash_bucket_fast as string_to_hash_bucket_fast,
        to_hash_bucket_strong as string_to_hash_bucket_strong,
    )
    from tensorbrook._src.ops.strings.numbers import as_string as as_string
    from tensorbrook._src.ops.strings.regex import regex_replace as regex_replace
    from tensorbrook._src.ops.strings.text import join as string_join, strip as string_strip
    from tensorbrook._src.ops.tensor_protos import (
        make_ndarray as make_ndarray,
        make_tensor_proto as make_tensor_proto,
        parse_tensor as parse_tensor,
        serialize_tensor as serialize_tensor,
    )
    from tensorbrook._src.ops.transcendental import (
        acos as acos,
        acosh as acosh,
        asin as asin,
        asinh as asinh,
        atan as atan,
        atan2 as atan2,
        atanh as atanh,
        cos as cos,
        cosh as cosh,
        erf as erf,
        erfc as erfc,
        exp as exp,
        expm1 as expm1,
        log as log,
        log1p as log1p,
        sigmoid as sigmoid,
        sin as sin,
        sinh as sinh,
        tan as tan,
        tanh as tanh,
    )
    from tensorbrook._src.protos.public import (
        Event as Event,
        HistogramProto as HistogramProto,
        LogMessage as LogMessage,
        SessionLog as SessionLog,
        Summary as Summary,
        SummaryMetadata as SummaryMetadata,
    )
    from tensorbrook._src.runtime.callbacks import (
        numpy_function as numpy_function,
        py_function as py_function,
    )
    from tensorbrook._src.runtime.printing import print_ as print, timestamp as timestamp
    from tensorbrook._src.state.creation import (
        VariableAggregation as VariableAggregation,
        VariableSynchronization as VariableSynchronization,
        variable_creator_scope as variable_creator_scope,
    )
    from tensorbrook._src.state.module import Module as Module
    from tensorbrook._src.tracing.batching.vectorize import vectorized_map as vectorized_map
    from tensorbrook._src.tracing.control_flow.branches import (
        case as case,
        switch_case as switch_case,
    )
    from tensorbrook._src.tracing.control_flow.folds import (
        foldl as foldl,
        foldr as foldr,
        map_fn as map_fn,
        scan as scan,
    )
    from tensorbrook._src.tracing.function import function as function
    from tensorbrook._src.tracing.tensor_lists.tensor_array import (
        TensorArray as TensorArray,
        TensorArraySpec as TensorArraySpec,
    )
    from tensorbrook.compat.v1 import (
        app as app,
        audio as audio,
        autograph as autograph,
        bitwise as bitwise,
        config as config,
        data as data,
        debugging as debugging,
        distribute as distribute,
        dtypes as dtypes,
        errors as errors,
        experimental as experimental,
        gfile as gfile,
        graph_util as graph_util,
        image as image,
        initializers as initializers,
        io as io,
        linalg as linalg,
        logging as logging,
        lookup as lookup,
        losses as losses,
        manip as manip,
        math as math,
        metrics as metrics,
        nest as nest,
        nn as nn,
        python_io as python_io,
        quantization as quantization,
        queue as queue,
        ragged as ragged,
        random as random,
        saved_model as saved_model,
        sets as sets,
        signal as signal,
        sparse as sparse,
        spectral as spectral,
        strings as strings,
        summary as summary,
        sysconfig as sysconfig,
        test as test,
        train as train,
        types as types,
        version as version,
    )

__getattr__, __dir__ = _namespace.lazy(__name__)

"""TensorFlow builds a graph of one op, and both runtimes run it and differentiate it."""

import copy

import numpy as np
import pytest

import tensorbrook as tb
from tests.ops.harness import assert_same, floats, ints, strings

CASES = []
# TensorFlow's gradients of these fail, or are those of another version of the op.
WRONG_GRADIENTS = """
    BlockLSTMV2 MatrixDiagPartV2 MatrixDiagV2 MatrixSetDiagV2
    SparseSparseMaximum SparseSparseMinimum
""".split()


def case(names, *inputs, **attrs):
    """Arrays are fed, and other inputs are constants. A tuple is a list of tensors."""
    CASES.extend(pytest.param(name, inputs, attrs, id=name) for name in names.split())


def longs(values):
    return np.array(values, np.int64)


def like(*all_dims):
    return [floats(*dims, low=-1, high=1, seed=seed) for seed, dims in enumerate(all_dims)]


X, SQUARE, IMAGES = floats(3, 4), floats(2, 3, 3) + 4 * np.eye(3, dtype="f"), floats(2, 5, 6, 3)
NONE, NO_INTS = floats(0), longs([])

case("Add Div Mod", X, floats(4, low=1))
case("ApproximateEqual", X, X.round(1), tolerance=0.02)
case("ApproxTopK", X, k=2)
case("BandedTriangularSolve", floats(2, 3, low=1), floats(3, 2))
case("Bincount", ints(9, low=0), 10, floats(9))
case("ConjugateTranspose", floats(2, 3, dtype=np.complex64), [1, 0])
case("DataFormatDimMap", ints(5, low=-4, high=4))
case("DataFormatVecPermute", ints(4), src_format="NCHW", dst_format="NHWC")
case("DataFormatVecPermute", ints(2, 2), dst_format="NCWH")
case("Empty", [2, 3], dtype="int32", init=True)
case("InplaceAdd InplaceSub InplaceUpdate", X, [2, 0], floats(2, 4))
case("ListDiff", ints(12, low=0, high=6), np.int32([4, 1, 1]))
case("ListDiff", strings(["a", "b", "a"]), strings(["b"]), out_idx="int64")
case("MatrixDiagV2", X[:2, :3], [0, 1], -1, -1, 9.0)
case("MatrixDiagPartV2", SQUARE, [-1, 1], 0.0)
case("MatrixSetDiagV2", SQUARE, floats(2, 2, 3), [0, 1])
case("MatrixSolveLs", X.T, floats(4, 2), np.float64(0.5))
case("NthElement", X, 1)
case("NthElement", X, 0, reverse=True)
case("ParallelDynamicStitch", ([0, 2], [1]), (X[:2], X[2:]))
case("PopulationCount", ints(6, dtype=np.int16))
case("Reverse", X, [False, True])
case("ScatterNdNonAliasingAdd", X, [[0], [0]], floats(2, 4))
case("Select", np.array([True, False, True]), X, -X)
case("ShapeN", (X, SQUARE))
case("SparseMatMul", X, X, transpose_b=True, a_is_sparse=True)
case("TensorStridedSliceUpdate", X, [0, 1], [3, 2], [2, 1], floats(2), shrink_axis_mask=2)
case("InplaceAdd InplaceUpdate", X, [-1, 4], floats(2, 4))
case("NearestNeighbors", X, floats(5, 4), 2)
case("NearestNeighbors", X, floats(2, 4), 3)
case("ClipByValue", floats(4, dtype=np.complex64), -1 - 0.5j, 1 + 0.5j)
case("DebugIdentity DebugIdentityV3", X, tensor_name="x:0")
case("TridiagonalMatMul", *like((1, 3), (1, 3), (1, 3), (3, 4)))
for value in (np.array(0.0), np.array(b"a", object), np.zeros(1), NONE):
    case("ToBool", value)

BOXES, OWNERS = np.float32([[0.1, 0.2, 0.8, 0.9], [0.7, -0.2, 0.3, 0.6]]), np.int32([1, 0])
ONES, TWOS = [1, 1, 1, 1], [1, 2, 2, 1]
case("CropAndResize", IMAGES, BOXES, OWNERS, [3, 4], extrapolation_value=2.0)
case("CropAndResizeGradImage", floats(2, 3, 4, 3), BOXES, OWNERS, IMAGES.shape[:4], T="float32")
case("CropAndResizeGradBoxes", floats(2, 3, 4, 3), IMAGES, BOXES, OWNERS)
case("DrawBoundingBoxes", IMAGES, abs(BOXES[:, None]))
case("ImageProjectiveTransformV2", IMAGES, floats(1, 8) / 4, [4, 4], interpolation="BILINEAR")
case("NonMaxSuppression", BOXES, floats(2), 2, iou_threshold=0.1)
for centered in (False, True):
    for normalized in (False, True):
        flags = {"centered": centered, "normalized": normalized, "uniform_noise": False}
        case("ExtractGlimpseV2", IMAGES, [3, 4], floats(2, 2) / 1.5, noise="zero", **flags)

FILTERS, BIAS, WINDOW = floats(2, 3, 3, 4), floats(4), {"strides": TWOS, "padding": "SAME"}
STATISTICS = (*like([4], [4], [4]), floats(4, low=1))
case(
    "_FusedConv2D",
    IMAGES,
    FILTERS,
    (BIAS,),
    (),
    num_args=1,
    fused_ops=["BiasAdd", "Relu"],
    **WINDOW,
)
case(
    "_FusedConv2D",
    IMAGES,
    FILTERS,
    STATISTICS,
    (),
    num_args=4,
    fused_ops=["FusedBatchNorm"],
    **WINDOW,
)
case("_FusedMatMul", X, floats(4, 4), (BIAS,), fused_ops=["BiasAdd", "LeakyRelu"])
case("_UnaryOpsComposition", X, op_names=["Abs", "Sqrt", "Inv", "Tanh"])
case(
    "FusedPadConv2D",
    IMAGES[:1],
    [[0, 0], [1, 2], [2, 1], [0, 0]],
    FILTERS,
    mode="REFLECT",
    **WINDOW,
)
case("FusedResizeAndPadConv2D", IMAGES[:1], [7, 7], [[0, 0]] * 4, FILTERS, mode="REFLECT", **WINDOW)
case("Conv", IMAGES, FILTERS, **WINDOW)
case("Dilation2D", IMAGES, FILTERS[..., 0], rates=ONES, **WINDOW)
for name in ("Dilation2DBackpropInput", "Dilation2DBackpropFilter"):
    case(name, IMAGES, FILTERS[..., 0], floats(2, 3, 3, 3), rates=ONES, **WINDOW)
case(
    "ExtractVolumePatches", IMAGES[None], ksizes=[1, 2, 2, 3, 1], strides=[1, *TWOS], padding="SAME"
)
case("LRN", IMAGES, depth_radius=1, alpha=0.3)
case("MaxPoolV2", IMAGES, TWOS, TWOS, padding="SAME")
case("SpaceToBatchND", IMAGES, [2, 2], [[1, 0], [0, 2]])
case("SpaceToDepth", IMAGES[:, :4], block_size=2)
POOLED = np.pad(IMAGES, [(0, 0), (0, 1), (0, 0), (0, 0)], "edge").reshape(2, 3, 2, 3, 2, 3)
case("MaxPoolGradGradV2", IMAGES, POOLED.max((2, 4)), -IMAGES, TWOS, TWOS, padding="SAME")
case("ReciprocalGrad", X, -X)

LSTM = like((2, 4), (2, 4), (7, 16), [4], [4], [4], [16])
for peephole in (False, True):
    case("LSTMBlockCell", floats(2, 3), *LSTM, use_peephole=peephole, cell_clip=0.5)
    case("BlockLSTM BlockLSTMV2", np.array(5), floats(5, 2, 3), *LSTM, use_peephole=peephole)
    saved = like(*[(5, 2, 4)] * 9)
    case(
        "BlockLSTMGrad BlockLSTMGradV2",
        np.array(5),
        floats(5, 2, 3),
        *LSTM,
        *saved,
        use_peephole=peephole,
    )
    case("LSTMBlockCellGrad", floats(2, 3), *LSTM, *like(*[(2, 4)] * 8), use_peephole=peephole)
GRU = like((2, 3), (2, 4), (7, 8), (7, 4), [8], [4])
case("GRUBlockCell", *GRU)
case("GRUBlockCellGrad", *GRU, *like(*[(2, 4)] * 4))

A = longs([[0, 0], [0, 2], [2, 1], [2, 3]]), floats(4), longs([4, 4])
B = longs([[0, 2], [1, 1], [2, 1]]), floats(3), longs([4, 4])
IDS, WORDS = (A[0], longs([3, 1, 4, 4]), A[2]), (B[0], strings(["a", "b", "c"]), B[2])
DENSE_WORDS = strings([["x", "y"]] * 4)
case("SparseAdd", *A, *B, 0.0)
case("DenseCountSparseOutput", NO_INTS, NO_INTS, binary_output=True)
case("SparseAddGrad", floats(4), A[0][:3], B[0], A[0])
case("SparseBincount", *IDS, np.array(4), floats(4))
case("SparseBincount", A[0][:, :1], IDS[1], A[2][:1], np.array(6), NONE, binary_output=True)
case("SparseConcat", *zip(A, B), concat_dim=1)
case("SparseCountSparseOutput", *IDS, floats(4), binary_output=False, maxlength=4)
case("DenseCountSparseOutput", ints(2, 5, low=0), NO_INTS, binary_output=False, minlength=12)
case("DenseCountSparseOutput", ints(7, low=0, high=4), NO_INTS, binary_output=True)
case("DenseToDenseSetOperation", ints(3, 5), ints(3, 4), set_operation="intersection")
case("DenseToSparseSetOperation", ints(4, 3, dtype=np.int64), *IDS, set_operation="union")
case("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul", *A, floats(4, low=1))
case("SparseFillEmptyRows", A[0][::-1], *A[1:], np.array(7, "f"))
case("SparseFillEmptyRowsGrad", longs([0, 3]), floats(5))
case("SparseReduceMax SparseReduceSum SparseReduceSumSparse SparseReduceMaxSparse", *A, [1])
case("SparseReduceSum", *A, [-2], keep_dims=True)
case("SparseReshape", A[0], A[2], longs([-1, 8]))
case("SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum", X, [2, 0, 2], [0, 0, 2])
for kind in ("Sum", "Mean", "SqrtN"):
    case(f"SparseSegment{kind}Grad SparseSegment{kind}GradV2", X, [3, 0, 3], [0, 0, 2], 5)
case("SparseSlice", *A, longs([0, 1]), longs([3, 2]))
case("SparseSliceGrad", floats(2), A[0], longs([0, 1]), longs([[0, 1], [2, 0]]))
case("SparseSoftmax", *A)
case("SparseSoftmax", A[0][::-1], floats(4, dtype=np.float64), A[2])
case("SparseSparseMaximum SparseSparseMinimum", *A, *B)
case("SparseSplit", np.array(1), *A, num_split=3)
case("SparseTensorDenseAdd", *A, floats(4, 4))
case("SparseTensorDenseMatMul", A[0].astype(np.int32), *A[1:], X, adjoint_b=True)
FEATURES = (*zip(IDS, WORDS), (DENSE_WORDS,))
case("SparseCrossV2", *FEATURES, "-")
case("SparseCrossHashed", *FEATURES, np.array(50), False, longs([1, 2]))
for hashed, dtype in ((True, "int64"), (False, "string")):
    options = {"hashed_output": hashed, "num_buckets": 1000 * hashed, "hash_key": 0}
    features = FEATURES if hashed else (*zip(WORDS), (DENSE_WORDS,))
    case("SparseCross", *features, out_type=dtype, internal_type=dtype, **options)
    options |= {"out_values_type": dtype, "out_row_splits_type": "int64", "input_order": "DRS"}
    case(
        "RaggedCross", (IDS[1],), (longs([0, 1, 1, 4, 4]),), *zip(WORDS), (DENSE_WORDS,), **options
    )

SPLITS = longs([0, 1, 1, 4])
case("RaggedBincount", SPLITS, IDS[1], np.array(5), NONE)
case("RaggedCountSparseOutput", SPLITS, IDS[1], floats(4), binary_output=False)
case("RaggedFillEmptyRows", longs([0, 2, 2]), floats(3), np.array(4), 7.0)
case("RaggedGather", (SPLITS,), floats(4, 2), np.int32([2, 2, 1]), OUTPUT_RAGGED_RANK=1)
case("RaggedGather", (SPLITS,), floats(4), np.int32([[2, 0], [1, 0]]), OUTPUT_RAGGED_RANK=2)
case("RaggedGather", (SPLITS,), floats(4), 2, OUTPUT_RAGGED_RANK=0)
case("RaggedRange", np.int32([0, 2]), 5, 2, Tsplits="int32")
case("RaggedTensorToSparse", (longs([0, 2, 3]), SPLITS), floats(4))
for kinds, partitions in (
    (["ROW_SPLITS"] * 2, (longs([0, 2, 3]), SPLITS)),
    (
        ["FIRST_DIM_SIZE", *["VALUE_ROWIDS"] * 2],
        (np.array(3), longs([0, 0, 1]), longs([0, 2, 2, 2])),
    ),
):
    for shape in (-1, [-1, 3, 2]):
        case("RaggedTensorToTensor", shape, floats(4), 5.0, partitions, row_partition_types=kinds)

case("ComputeAccidentalHits", longs([[1, 2], [3, 1]]), longs([2, 5, 1]), num_true=2)
case("DeviceIndex", device_names=["GPU", "CPU"])

SEED = np.int32([1, 2])
case("StatelessRandomNormal StatelessRandomUniform StatelessTruncatedNormal", [2, 3], SEED)
case("StatelessRandomUniformFullInt", [3], SEED, dtype="int32")
case("StatelessRandomUniformInt", [5], SEED, 0, 10)
case("StatelessRandomGetKeyCounterAlg", SEED)

LOW, HIGH, SPREAD = np.array(-1.3, "f"), np.array(1.7, "f"), floats(40, 4)
LOWS, HIGHS = floats(4, high=0), floats(4, low=0)
case("FakeQuantWithMinMaxArgs", SPREAD, min=-1.0, max=1.5, num_bits=4)
case("FakeQuantWithMinMaxArgsGradient", -SPREAD, SPREAD, min=-1.0, max=1.5)
case("FakeQuantWithMinMaxVars", SPREAD, LOW, HIGH, narrow_range=True)
case("FakeQuantWithMinMaxVarsGradient", -SPREAD, SPREAD, LOW, HIGH)
case("FakeQuantWithMinMaxVarsPerChannel", SPREAD, LOWS, HIGHS)
case("QuantizeAndDequantizeV3", SPREAD, LOW, HIGH, 5)
for name in ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"):
    case(name, SPREAD, LOW, HIGH)
    case(name, SPREAD, LOW, HIGH, range_given=True, narrow_range=True)
    case(name, SPREAD, LOWS, HIGHS, axis=1, signed_input=False, round_mode="HALF_UP")


def quantized(dtype, *dims):
    plain = np.dtype(dtype[1:])
    low, high = np.iinfo(plain).min, np.iinfo(plain).max
    return ints(*dims, low=low, high=high, dtype=plain).view([(dtype, plain)])


for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
    for dtype in ("quint8", "qint8", "qint16"):
        case("QuantizeV2", SPREAD, LOW, HIGH, T=dtype, mode=mode)
        case("Dequantize", quantized(dtype, 9), LOW, HIGH, mode=mode)
case("QuantizeV2", SPREAD, LOWS, HIGHS, T="qint8", mode="SCALED", axis=1, narrow_range=True)
case("Dequantize", quantized("qint8", 4, 2), LOWS, HIGHS, mode="SCALED", axis=0, narrow_range=True)
BYTES, ENDS = quantized("quint8", 2, 5, 6, 3), (LOW, HIGH, -HIGH, -2 * LOW)
ENDS = tuple(map(np.array, ENDS))
case("QuantizedConv2D", BYTES, quantized("quint8", 2, 3, 3, 4), *ENDS, **WINDOW)
case("QuantizedMatMul", BYTES[0, 0], BYTES[1, 1], *ENDS, transpose_b=True)
case("QuantizedMul", BYTES[0], BYTES[1], *ENDS)
case("QuantizedAvgPool QuantizedMaxPool", BYTES, LOW, HIGH, ksize=[1, 3, 3, 1], **WINDOW)
case("QuantizedRelu QuantizedRelu6", BYTES, LOW, np.array(9, "f"))
case("QuantizedReshape", BYTES, [-1, 2], LOW, HIGH)
case("QuantizedConcat", 0, (BYTES[0], BYTES[1]), ENDS[::2], ENDS[1::2])
for flag in ("align_corners", "half_pixel_centers"):
    case("QuantizedResizeBilinear", BYTES, [7, 4], LOW, HIGH, **{flag: True})
case("QuantizedResizeBilinear", BYTES, [1, 13], LOW, HIGH)
case(
    "QuantizedBatchNormWithGlobalNormalization",
    *(BYTES, LOW, HIGH, BYTES[0, 0, 0], LOW, HIGH, BYTES[0, 0, 1], 0.0, 3.0),
    *(BYTES[0, 0, 2], LOW, HIGH, BYTES[0, 0, 3], LOW, HIGH),
    out_type="qint32",
    variance_epsilon=0.01,
    scale_after_normalization=True,
)
case("RequantizationRange", quantized("qint32", 30), LOW, HIGH)
case("Requantize", quantized("qint32", 30), *ENDS, out_type="quint8")
case("QuantizeDownAndShrinkRange", quantized("qint32", 30), LOW, HIGH, out_type="quint8")

SERIALIZED = tb.io.serialize_many_sparse(tb.SparseTensor(*A)).numpy()
for serialized in (SERIALIZED[0], SERIALIZED, SERIALIZED.reshape(2, 2, 3)):
    case("DeserializeSparse", serialized, dtype="float32")

SEQUENCE = tb.train.SequenceExample(
    context={"feature": {"a": {"int64_list": {"value": [1, 2]}}}},
    feature_lists={"feature_list": {"b": {"feature": [{"float_list": {"value": [3]}}] * 2}}},
).SerializeToString()
KINDS = {"context_sparse_types": ["int64"], "feature_list_dense_types": ["float32"] * 2}
KINDS["feature_list_dense_shapes"] = [[1], []]
case("ParseSingleSequenceExample", SEQUENCE, ["c"], ("a",), (), (), ("b", "c"), (), "", **KINDS)
KINDS |= {"context_sparse_keys": ["a"], "context_dense_keys": [], "feature_list_sparse_keys": []}
KINDS |= {"feature_list_dense_keys": ["b", "c"], "feature_list_dense_missing_assumed_empty": ["c"]}
case(
    "ParseSequenceExample",
    [SEQUENCE] * 2,
    ["", ""],
    (),
    Ncontext_sparse=1,
    Nfeature_list_dense=2,
    **KINDS,
)


def build(tf, name, inputs, attrs):
    """The graph, its feeds, and its outputs' names."""
    from tensorflow.python.framework import op_def_library, op_def_registry

    feeds, definition = {}, op_def_registry.get(name)

    def tensor(value, listed):
        if listed:
            return [tensor(each, False) for each in value]
        if not isinstance(value, np.ndarray):
            return value
        dtype = value.dtype.names[0] if value.dtype.names else value.dtype
        dtype = tf.string if value.dtype == object else dtype
        placeholder = tf.compat.v1.placeholder(dtype, value.shape)
        feeds[placeholder.name] = value
        return placeholder

    with tf.Graph().as_default() as graph:
        declared = zip(definition.input_arg, inputs, strict=True)
        given = {x.name: tensor(y, x.number_attr or x.type_list_attr) for x, y in declared}
        implied = {
            k for x in definition.input_arg for k in (x.type_attr, x.type_list_attr, x.number_attr)
        }
        unset = {
            each.name: None
            for each in definition.attr
            if each.HasField("default_value") and each.name not in implied
        }
        op_def_library.apply_op(name, name="op", **given, **unset | attrs)
    return graph, feeds, [each.name for each in graph.get_operation_by_name("op").outputs]


def run(tf, graph, feeds, outputs):
    with tf.compat.v1.Session(graph=graph) as session:
        results = map(np.asarray, session.run(outputs, copy.deepcopy(feeds)))
    return [y.view(y.dtype[0]) if y.dtype.names else y for y in results]


def imported(graph):
    return tb.compat.v1.GraphDef.FromString(graph.as_graph_def().SerializeToString())


@pytest.mark.parametrize(("name", "inputs", "attrs"), CASES)
def test_matches_tensorflow(oracle, name, inputs, attrs):
    graph, feeds, outputs = build(oracle, name, inputs, attrs)
    graph_def = imported(graph)
    with tb.Graph().as_default() as ours:
        tb.import_graph_def(graph_def, name="")
    expected = run(oracle, graph, feeds, outputs)
    assert_same(run(tb, ours, feeds, outputs), expected, 4)

    # The last output alone, since the block ops have no gradient for most of the others.
    last = [i for i, y in enumerate(expected) if y.dtype == np.float32][-1:]
    sources = [key for key, x in feeds.items() if x.dtype == np.float32]
    if not last or not sources or name in WRONG_GRADIENTS:
        return
    target, weights = outputs[last[0]], floats(*expected[last[0]].shape)
    with graph.as_default():
        try:
            tensors = list(map(graph.get_tensor_by_name, [target, *sources]))
            found = oracle.gradients(tensors[0], tensors[1:], oracle.constant(weights))
        except (LookupError, NotImplementedError):
            return
        wanted = {k: oracle.convert_to_tensor(g) for k, g in zip(sources, found) if g is not None}

    @tb.function(autograph=False)
    def gradients(given):
        with tb.GradientTape() as tape:
            tape.watch(watched := [given[key] for key in wanted])
            (y,) = tb.import_graph_def(graph_def, given, [target])
        found = tape.gradient(y, watched, tb.constant(weights), unconnected_gradients="zero")
        return list(map(tb.convert_to_tensor, found))

    if wanted:
        actual = gradients({key: tb.constant(x) for key, x in feeds.items()})
        expected = run(oracle, graph, feeds, list(wanted.values()))
        assert_same(list(map(np.asarray, actual)), expected, 16)


NEEDING_SHAPES = "DataFormatVecPermute Dilation2D RaggedGather RaggedTensorToTensor SparseCross"


@pytest.mark.parametrize(
    ("name", "inputs", "attrs"), [each for each in CASES if each.id in NEEDING_SHAPES.split()]
)
def test_inputs_of_unknown_rank(oracle, name, inputs, attrs):
    graph, feeds, outputs = build(oracle, name, inputs, attrs)
    graph_def = imported(graph)
    for node in graph_def.node:
        if node.op == "Placeholder":
            del node.attr["shape"]
    with tb.Graph().as_default() as ours:
        tb.import_graph_def(graph_def, name="")
    assert_same(run(tb, ours, feeds, outputs), run(oracle, graph, feeds, outputs), 4)


def test_a_computed_window_and_its_gradient(tf, oracle):
    graph, feeds, _ = build(
        oracle, "MaxPoolV2", (IMAGES, np.int32(TWOS), TWOS), {"padding": "SAME"}
    )
    with tf.Graph().as_default() as again:
        names = [*feeds, "op:0"]
        x, _, y = tf.import_graph_def(graph.as_graph_def(), return_elements=names, name="")
        found = run(tf, again, feeds, [y, *tf.gradients(y * y, x)])
    assert_same(found[:1], [POOLED.max((2, 4))])
    np.testing.assert_allclose(found[1].sum(), 2 * found[0].sum(), 1e-5)


@pytest.mark.parametrize(
    "name", ["StatefulStandardNormalV2", "StatefulUniform", "StatefulUniformFullInt"]
)
def test_draws_from_a_generator(oracle, name):
    def draws(tf):
        state = tf.Variable(longs([5, 6, 7]))
        draw = lambda: getattr(tf.raw_ops, name)(resource=state.handle, algorithm=1, shape=[2, 3])
        return [each.numpy() for each in (draw(), draw(), state)]

    assert_same(draws(tb), draws(oracle), 4)


def test_retired_ops(oracle, tmp_path):
    """A graph of an early version may have ops that TensorFlow no longer lets programs make."""
    raw, prefix = oracle.raw_ops, str(tmp_path / "saved")
    raw.Save(filename=prefix, tensor_names=["x"], data=[SQUARE])
    with oracle.Graph().as_default() as graph:
        oracle.compat.v1.placeholder_with_default(0.0, [], "flow")
        raw.Restore(file_pattern=prefix, tensor_name="x", dt="float32", name="x")
    graph_def = graph.as_graph_def()
    graph_def.versions.producer = 12
    floating = {"type": oracle.float32.as_datatype_enum}
    for name, op, inputs, key in (
        ("inverse", "BatchMatrixInverse", ["x"], "T"),
        ("size", "Rank", ["x"], "T"),
        ("array", "TensorArrayV2", ["size"], "dtype"),
        ("index", "Rank", ["flow"], "T"),
        ("written", "TensorArrayWriteV2", ["array", "index", "inverse", "flow"], "T"),
        ("y", "TensorArrayReadV2", ["array", "index", "written"], "dtype"),
    ):
        graph_def.node.add(name=name, op=op, input=inputs, attr={key: floating})
    results = []
    for tf in (tb, oracle):
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(graph_def, name="")
        results.append(run(tf, graph, {}, ["y:0"]))
    assert_same(*results, 4)

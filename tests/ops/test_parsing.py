"""Tensor protos, Examples and CSV, compared with TensorFlow on values and on errors."""

import pickle
import zlib

import numpy as np
import pytest

import tensorbrook
from tensorbrook._src import protos
from tensorbrook._src.protos import descriptors


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if hasattr(value, "dense_shape"):
        return "sparse", plain([value.indices, value.values, value.dense_shape])
    if hasattr(value, "row_splits"):
        return "ragged", plain([value.values, value.row_splits])
    return value.dtype.name, tuple(value.shape), np.asarray(value).tolist()


def outcome(tf, run):
    try:
        return plain(run(tf))
    except (tf.errors.OpError, ValueError, TypeError) as error:
        return type(error).__name__


def feature(values):
    if values is None:
        return {}
    kind = {bytes: "bytes", float: "float", int: "int64"}[type(values[0]) if values else int]
    return {f"{kind}_list": {"value": values}}


def features(**values):
    return {"feature": {key: feature(each) for key, each in values.items()}}


def example(**values):
    return tensorbrook.train.Example(features=features(**values)).SerializeToString()


def sequence(context, **lists):
    lists = {key: {"feature": [*map(feature, steps)]} for key, steps in lists.items()}
    whole = {"context": features(**context), "feature_lists": {"feature_list": lists}}
    return tensorbrook.train.SequenceExample(**whole).SerializeToString()


EXAMPLES = [
    example(a=[1, 2], s=[b"x\0"], v=[0.5, 1.5, 2.5, 3.5], i=[3, 0, 2, 1], n=[1, 3], e=[], z=None),
    example(a=[3, 2**40], v=[4.5, 5.5], i=[1, 0], n=[0, 2], splits=[0, 2], ids=[1, 1]),
    example(a=[5, 6]),
]
EXAMPLES[0] += example(splits=[0, 1, 4], ids=[0, 0, 2, 2], starts=[0, 3], limits=[1, 4])
EXAMPLES[1] += example(starts=[0], limits=[0, 2])
DESCRIPTIONS = """
    FixedLenFeature([2], int64)@a; FixedLenFeature([2, 1], int64)@a; FixedLenFeature([], int64)@a
    FixedLenFeature([], string, "d")@s
    FixedLenFeature([], string)@s
    FixedLenFeature([2], float32)@a
    FixedLenFeature([2], float32, [1, 2])@none; FixedLenFeature([1], int64, 7)@z
    FixedLenFeature([1], int64, 7)@e
    FixedLenFeature([None], int64)@a
    FixedLenFeature([2], int32)@a
    VarLenFeature(float32)@v
    VarLenFeature(string)@s
    VarLenFeature(string)@z
    VarLenFeature(string)@a
    FixedLenSequenceFeature([], float32, True, -1.0)@v
    FixedLenSequenceFeature([2], float32, True)@v
    FixedLenSequenceFeature([3], float32, True)@v; FixedLenSequenceFeature([], float32)@v
    FixedLenSequenceFeature([], string, True)@s; FixedLenSequenceFeature([2], int64, True)@none
    SparseFeature("i", "v", float32, 4)@x; SparseFeature(["i", "ids"], "v", float32, [4, 3], True)@x
    RaggedFeature(float32)@v; RaggedFeature(string, "s", row_splits_dtype=int64)@x
    RaggedFeature(float32, "v", [R.RowLengths("n")])@x
    RaggedFeature(float32, "v", [R.RowSplits("splits")])@x
    RaggedFeature(float32, "v", [R.ValueRowIds("ids")])@x
    RaggedFeature(float32, "v", [R.RowStarts("starts")])@x
    RaggedFeature(float32, "v", [R.RowLimits("limits")])@v
    RaggedFeature(float32, "v", [R.UniformRowLength(2)])@x
    RaggedFeature(float32, "v", [R.UniformRowLength(2), R.RowLengths("n")])@x
"""


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(";")]


def described(tf, case):
    source, key = case.split("@")
    names = {name: getattr(tf, name) for name in ("int32", "int64", "float32", "string")}
    return {key: eval(f"io.{source}", {"io": tf.io, "R": tf.io.RaggedFeature, **names})}


@pytest.mark.parametrize("case", cases(DESCRIPTIONS))
def test_examples(oracle, case):
    for run in [
        lambda tf: tf.io.parse_example(EXAMPLES, described(tf, case)),
        lambda tf: tf.io.parse_example(tf.constant([], tf.string), described(tf, case)),
        lambda tf: tf.io.parse_single_example(EXAMPLES[0], described(tf, case)),
    ]:
        assert outcome(tensorbrook, run) == outcome(oracle, run)


SEQUENCES = [
    sequence({"c": [1]}, a=[[1, 2], [3, 4]], v=[[0.5], None, [1.5, 2.5]], n=[[1], [], [0, 2]]),
    sequence({"c": [2], "t": [b"t"]}, a=[[5, 6]], s=[[b"s"]]),
]
LISTS = """
    FixedLenSequenceFeature([2], int64)@a; FixedLenSequenceFeature([], int64)@a
    FixedLenSequenceFeature([], string)@s; FixedLenSequenceFeature([], string, True)@s
    VarLenFeature(float32)@v; VarLenFeature(int64)@none; RaggedFeature(float32)@v
    RaggedFeature(float32, "v", [R.RowLengths("n")])@x; FixedLenFeature([2], int64)@a
"""


@pytest.mark.parametrize("case", cases(LISTS))
def test_sequence_examples(oracle, case):
    def arguments(tf):
        context = {"c": tf.io.FixedLenFeature([], tf.int64), "t": tf.io.VarLenFeature(tf.string)}
        return context | {"r": tf.io.RaggedFeature(tf.int64)}, described(tf, case)

    for run in [
        lambda tf: tf.io.parse_sequence_example(SEQUENCES, *arguments(tf)),
        lambda tf: tf.io.parse_single_sequence_example(SEQUENCES[0], *arguments(tf)),
    ]:
        assert outcome(tensorbrook, run) == outcome(oracle, run)


def test_traced_shapes(oracle):
    def specs(tf):
        wanted = {
            "a": tf.io.FixedLenFeature([2], tf.int64),
            "v": tf.io.FixedLenSequenceFeature([2], tf.float32, True),
            "s": tf.io.VarLenFeature(tf.string),
            "i": tf.io.RaggedFeature(tf.int64),
        }
        dataset = tf.data.Dataset.from_tensor_slices(EXAMPLES)
        both = [
            x.map(lambda x: tf.io.parse_example(x, wanted)) for x in (dataset, dataset.batch(2))
        ]
        shapes = [{k: v.shape.as_list() for k, v in x.element_spec.items()} for x in both]
        return shapes, plain([list(x) for x in both])

    assert specs(tensorbrook) == specs(oracle)


NO_INTS = np.zeros(0, np.int32)
CALLS = [
    lambda tf: tf.io.parse_example([b"not a message"], described(tf, "VarLenFeature(int64)@a")),
    lambda tf: tf.io.parse_example(EXAMPLES, {}),
    lambda tf: tf.raw_ops.ParseExample(
        serialized=EXAMPLES,
        names=tf.constant([], tf.string),
        sparse_keys=["v"],
        dense_keys=["a"],
        dense_defaults=[tf.constant([], tf.int64)],
        sparse_types=[tf.float32],
        dense_shapes=[[2]],
    ),
    lambda tf: tf.raw_ops.ParseSingleExample(
        serialized=EXAMPLES[0],
        dense_defaults=[tf.constant([], tf.int64)],
        num_sparse=1,
        sparse_keys=["v"],
        dense_keys=["a"],
        sparse_types=[tf.float32],
        dense_shapes=[[2]],
    ),
    lambda tf: tf.io.decode_csv([['1, 2.5 ,"a,""b""\n"'], [",,"]], [[7], 0.5, ["d"]]),
    lambda tf: tf.io.decode_csv('a"b;NA;3', ["", -1, np.int64(0)], ";", False, "NA"),
    lambda tf: tf.io.decode_csv(["1,2,3,4"], [0, np.float64(0)], select_cols=[1, 3]),
    lambda tf: tf.io.decode_csv(["1,2"], [0, 0], select_cols=[1, 0]),
    lambda tf: tf.io.decode_csv(["1,2"], [0, [0, 0]]),
    lambda tf: tf.io.decode_csv(["1,2"], [0, 0], field_delim="::"),
    lambda tf: tf.io.decode_csv(tf.constant([], tf.string), [0, ""]),
    *(
        lambda tf, line=line: tf.io.decode_csv([line], [NO_INTS, ""])
        for line in [",a", "1", "1,a,b", "1.5,a", '1,a"', '1,"a', '1,"a"b', "1,a\n", "", '"1",""']
    ),
    lambda tf: tf.io.decode_csv(["3000000000"], [0]),
    lambda tf: tf.io.decode_compressed([zlib.compress(b"text")], "ZLIB"),
    lambda tf: tf.io.parse_tensor(tf.io.serialize_tensor([1]), tf.float32),
    lambda tf: tf.io.parse_tensor(b"\xff\xff", tf.float32),
]


@pytest.mark.parametrize("index", range(len(CALLS)))
def test_calls(oracle, index):
    assert outcome(tensorbrook, CALLS[index]) == outcome(oracle, CALLS[index])


@pytest.mark.parametrize(
    "dtype", "float16 bfloat16 float32 float64 complex64 int8 uint16 int64 uint64 bool".split()
)
def test_tensor_protos(oracle, dtype):
    numpy_type = tensorbrook.as_dtype(dtype).as_numpy_dtype
    for values, shape in [
        (-2, None),
        ([[1, 0, 3]], None),
        ([1, 2], [2, 2]),
        ([], [0, 2]),
        ([], [2]),
    ]:
        array = np.array(values).astype(numpy_type)
        ours, theirs = (tf.make_tensor_proto(array, shape=shape) for tf in (tensorbrook, oracle))
        expected = oracle.make_ndarray(theirs)
        for actual in (tensorbrook.make_ndarray(theirs), oracle.make_ndarray(ours)):
            np.testing.assert_array_equal(actual, expected, strict=True)
        serialized = oracle.io.serialize_tensor(expected).numpy()
        assert tensorbrook.io.serialize_tensor(expected).numpy() == serialized
        np.testing.assert_array_equal(tensorbrook.io.parse_tensor(serialized, dtype), expected)


def test_string_protos(tf):
    values = [[b"a\0", b""], [b"b" * 200, b"c"]]
    assert tf.make_ndarray(tf.make_tensor_proto(values)).tolist() == values
    packed = tf.make_tensor_proto(values)
    packed.ClearField("string_val")
    packed.tensor_content = b"\2\0\xc8\1\1" + b"".join(sum(values, []))
    assert tf.io.parse_tensor(packed.SerializeToString(), tf.string).numpy().tolist() == values


@pytest.mark.parametrize("shape, content", [([2**40], b""), ([2**40], b"1234"), ([-1], b"")])
def test_declared_sizes_are_checked(shape, content):
    proto = protos.TensorProto(dtype=1, tensor_content=content, float_val=[1])
    proto.tensor_shape.dim.add(size=shape[0])
    with pytest.raises(ValueError):
        tensorbrook.make_ndarray(proto)


def test_schemas_have_tensorflows_fields(oracle):
    from google.protobuf import descriptor_pool

    def fields(message):
        for nested in message.nested_types:
            yield from fields(nested)
        for each in message.fields:
            target, choice = each.message_type or each.enum_type, each.containing_oneof
            yield each.full_name, each.number, each.type, target and target.full_name, bool(choice)

    for message in descriptors.pool().FindFileByName("schemas").message_types_by_name.values():
        try:
            theirs = descriptor_pool.Default().FindMessageTypeByName(message.full_name)
        except KeyError:
            unregistered = (
                "Bundle",
                "Flat",
                "SavedSlice",
                "SavedTensor",
                "Snapshot",
                "TensorSlice",
                "X",
            )
            assert message.name.startswith(unregistered)
            continue
        assert set(fields(message)) == set(fields(theirs))
    parsed = tensorbrook.train.Example.FromString(EXAMPLES[0])
    assert pickle.loads(pickle.dumps(parsed)) == parsed


def test_examples_with_their_keys_in_any_order(tf):
    def entry(key, *values):
        return tf.train.Example(
            features={"feature": {key: {"int64_list": {"value": values}}}}
        ).SerializeToString()

    a, b, later = entry("a", 1), entry("b", 2, 3), entry("b", 4)
    features = {"a": tf.io.FixedLenFeature([], tf.int64, 9), "b": tf.io.RaggedFeature(tf.int64)}
    for batch, first, second in (
        ([a + b, a + later], [1, 1], [[2, 3], [4]]),
        ([a + b, later + a], [1, 1], [[2, 3], [4]]),
        ([a, b + a + later, b], [1, 1, 9], [[], [4], [2, 3]]),
        ([b + later] * 2, [9, 9], [[4], [4]]),
    ):
        parsed = tf.io.parse_example(batch, features)
        assert (parsed["a"].numpy().tolist(), parsed["b"].to_list()) == (first, second)

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import tensorbrook as tb
from tests.ops.harness import assert_same

FIELDS = {
    "DOUBLE": ("float64", 0.1),
    "FLOAT": ("float64", 2.5),
    "INT64": ("int64", -(2**40)),
    "UINT64": ("uint64", 2**63 + 1),
    "SINT32": ("int64", -7),
    "FIXED32": ("uint32", 2**31 + 3),
    "BOOL": ("bool", True),
    "STRING": ("string", "é"),
    "BYTES": ("string", b"\xff\0"),
}
NAMES = [f"{label}_{kind}" for label in ("OPTIONAL", "REPEATED") for kind in FIELDS]
DECLARED = [
    {"name": name, "number": number, "label": f"LABEL_{name[:8]}", "type": f"TYPE_{name[9:]}"}
    for number, name in enumerate(NAMES, 1)
]
DECLARED[2]["default_value"] = "12"
DECLARED[-3]["options"] = DECLARED[-4]["options"] = {"packed": True}
FILE = {"name": "rows", "package": "made", "message_type": [{"name": "Row", "field": DECLARED}]}
SCHEMAS = descriptor_pb2.FileDescriptorSet(file=[FILE])


def rows():
    (pool := descriptor_pool.DescriptorPool()).Add(SCHEMAS.file[0])
    row = message_factory.GetMessageClass(pool.FindMessageTypeByName("made.Row"))
    single = {f"OPTIONAL_{kind}": value for kind, (_, value) in FIELDS.items()}
    listed = {f"REPEATED_{kind}": [value] * 3 for kind, (_, value) in FIELDS.items()}
    return [row(**single), row(**listed), row(), row(OPTIONAL_INT64=0, REPEATED_BOOL=[False])]


def arrays(tf, result):
    return [np.asarray(each) for each in tf.nest.flatten(result)]


@pytest.mark.parametrize("form", ["binary", "text", "sanitized", "file"])
def test_decode_proto(oracle, form, tmp_path):
    data = [str(each).encode() if form == "text" else each.SerializeToString() for each in rows()]
    data[0] += b"" if form == "text" else data[3]  # The later value of a single field counts.
    data = np.array(data, object).reshape(2, 2)
    (path := tmp_path / "schemas").write_bytes(SCHEMAS.SerializeToString())

    def decoded(tf):
        result = tf.io.decode_proto(
            tf.constant(data, tf.string),
            "made.Row",
            NAMES[::-1],
            [FIELDS[name[9:]][0] for name in NAMES[::-1]],
            str(path) if form == "file" else b"bytes://" + path.read_bytes(),
            "text" if form == "text" else "binary",
            form == "sanitized",
        )
        return arrays(tf, [result.sizes, result.values])

    assert_same(decoded(tb), decoded(oracle))


def test_a_saved_model_decodes_tensorflows_own_messages(oracle, tmp_path):
    def fields(data):
        names, types = ["dtype", "tensor_shape", "int_val"], ["int32", "string", "int32"]
        return list(oracle.io.decode_proto(data, "tensorflow.TensorProto", names, types))

    model = oracle.Module()
    model.fields = oracle.function(fields, [oracle.TensorSpec([None], "string")], autograph=False)
    oracle.saved_model.save(model, str(tmp_path))
    data = [oracle.make_tensor_proto(x).SerializeToString() for x in (3, [[1.0, 2.0]])] + [b""]
    ours = tb.saved_model.load(tmp_path).fields(tb.constant(data))
    assert_same(arrays(tb, ours), arrays(oracle, fields(data)))


@pytest.mark.parametrize(
    ("data", "message", "field", "dtype", "error"),
    [
        (b"\x08", "TensorProto", "dtype", "int32", "DataLossError"),
        (b"", "Absent", "dtype", "int32", "InvalidArgumentError"),
        (b"", "TensorProto", "absent", "int32", "InvalidArgumentError"),
        (b"", "TensorProto", "dtype", "float32", "InvalidArgumentError"),
    ],
)
def test_what_cannot_be_decoded(tf, data, message, field, dtype, error):
    with pytest.raises(getattr(tf.errors, error)):
        tf.io.decode_proto(data, f"tensorflow.{message}", [field], [dtype])


def test_decode_json_example(tf):
    text = '{"features": {"feature": {"a": {"int64List": {"value": ["3", 4]}}}}}'
    binary = tf.io.decode_json_example([[text, "{}"]])
    feature = tf.io.FixedLenFeature([2], tf.int64, [0, 0])
    assert tf.io.parse_example(binary[0], {"a": feature})["a"].numpy().tolist() == [[3, 4], [0, 0]]
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.io.decode_json_example('{"features": 3')

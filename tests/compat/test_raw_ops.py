import inspect

import numpy as np
import pytest

import tensorbrook
from tensorbrook._src.compat.raw_ops import composed_names
from tensorbrook._src.formats.graphs.inventory import FIXED_ATTRS, HINT_ATTRS, all_ops
from tensorbrook._src.formats.graphs.op_defs import OWN_OPS

REQUIRED = inspect.Parameter.empty
SLOTS = """
    var accum accum_update gradient_accumulator gradient_squared_accumulator linear m mg mom ms v
    vhat
""".split()
# Ops that TensorFlow lacks, or declares otherwise. No saved graph can use them as they are.
OUR_OWN = OWN_OPS.union(
    """
    CacheDataset GroupByReducerDataset GroupByWindowDataset ListDataset PaddedBatchDatasetV2
    TensorDataset TensorSliceDataset
    """.split()
)


def comparable(value):
    """A default as both runtimes would spell it."""
    if isinstance(value, (list, tuple)):
        return [comparable(item) for item in value]
    return np.float32(value) if isinstance(value, float) else getattr(value, "name", value)


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return {each.name: comparable(each.default) for each in found}


def arguments(declared):
    return [(each.name, each.count_name is not None) for each in declared]


def registered_arguments(declared):
    return [(each.name, bool(each.number_attr or each.type_list_attr)) for each in declared]


def mismatches(op, registered, ours, theirs):
    signature, kinds = op.signature, {attr.name: attr.type for attr in registered.attr}
    for own, expected in (
        (signature.inputs, registered.input_arg),
        (signature.outputs, registered.output_arg),
    ):
        if arguments(own) != registered_arguments(expected):
            yield f"{arguments(own)} should be {registered_arguments(expected)}"
    for name, kind in signature.attr_kinds.items():
        if name in kinds and kind != kinds[name]:
            yield f"{name} should be of kind {kinds[name]}"
    for name, default in ours.items():
        # An op may take more than TensorFlow's does, if it can be called without.
        if default != theirs.get(name, default if default != REQUIRED else "absent"):
            yield f"{name} = {default} should be {theirs.get(name, 'absent')}"
    # tf.raw_ops cannot call an op that takes functions, so it has no use for its optional attrs.
    takes_functions = any("func" in kind for kind in kinds.values())
    for name in theirs.keys() - ours.keys() - HINT_ATTRS:
        if takes_functions and theirs[name] is not REQUIRED:
            continue
        if FIXED_ATTRS.get(name, "absent") != theirs[name]:
            yield f"{name} = {theirs[name]!r} is missing"


def test_every_op_has_tensorflows_signature(oracle, only_real_ops):
    from tensorflow.compiler.tf2xla.ops import gen_xla_ops
    from tensorflow.python.framework import op_def_registry

    faults = {}
    for name, op in all_ops().items():
        if (registered := op_def_registry.get(name)) is None:
            faults[name] = "it is not one of TensorFlow's ops"
            continue
        homes = tensorbrook.raw_ops, gen_xla_ops if name == "XlaCallModule" else oracle.raw_ops
        ours, theirs = (parameters(getattr(home, name)) for home in homes)
        faults[name] = "; ".join(mismatches(op, registered, ours, theirs))
    unexplained = [f"{op}: {fault}" for op, fault in faults.items() if fault and op not in OUR_OWN]
    assert not unexplained, "\n".join(unexplained)
    # Some of our own are defined only once another test has used them.
    assert [name for name in OUR_OWN & faults.keys() if not faults[name]] == []


def test_an_attr_that_is_left_out_is_refused_unless_it_is_at_its_default():
    with pytest.raises(NotImplementedError, match="Truncate"):
        tensorbrook.raw_ops.Cast(x=1.5, DstT="float16", Truncate=True)


def test_plain_values_take_the_dtype_of_the_tensors_beside_them(tf):
    total = tf.raw_ops.AddV2(x=1, y=tf.constant([2.0], tf.float64), name="total")
    assert (total.dtype, total.numpy().tolist()) == (tf.float64, [3])
    assert tf.raw_ops.Reshape(tensor=[7], shape=[]).shape == ()
    assert tf.raw_ops.Cast(x=[1.5], DstT="int64", Truncate=False).dtype == tf.int64


def test_lists_and_several_outputs(tf):
    joined = tf.raw_ops.ConcatV2(values=[[1, 2], tf.constant([2], tf.int64)], axis=0)
    assert [part.numpy() for part in tf.raw_ops.Unpack(value=joined, num=3)] == [1, 2, 2]
    top = tf.raw_ops.TopKV2(input=[1.0, 3.0, 2.0], k=1)
    assert (type(top).__name__, top.values.numpy(), top.indices.numpy()) == ("TopKV2", 3, 1)


def test_state_and_gradients_in_a_function(tf):
    variable = tf.Variable(2.0)

    @tf.function
    def step():
        update = tf.raw_ops.AssignAddVariableOp(resource=variable.handle, value=1.0)
        assert update.type == "AssignAddVariableOp"
        with tf.GradientTape() as tape:
            square = tf.raw_ops.Square(x=variable)
        return tape.gradient(square, variable)

    assert step() == 6


def test_bad_calls(tf):
    for call in (
        lambda: tf.raw_ops.Neg(1.0),
        lambda: tf.raw_ops.Neg(y=1.0),
        lambda: tf.raw_ops.Squeeze(input=[1], axis=3),
        lambda: tf.raw_ops.Sum(input=[1], axis=0, keep_dims="yes"),
    ):
        with pytest.raises(TypeError):
            call()
    assert not hasattr(tf.raw_ops, "Absent") and "MatMul" in dir(tf.raw_ops)


def test_composed_ops_have_tensorflows_parameters(oracle):
    for name in set(composed_names()) - all_ops().keys():
        ours, theirs = (parameters(getattr(tf.raw_ops, name)) for tf in (tensorbrook, oracle))
        assert ours == theirs, name


def test_composed_ops(tf):
    assert tf.raw_ops.Add(x=1, y=tf.constant(2.0)) == 3
    assert [tf.raw_ops.Div(x=-7, y=2), tf.raw_ops.Mod(x=-7, y=2)] == [-3, -1]
    rows = tf.raw_ops.Select(condition=[True, False], x=[[1, 2], [3, 4]], y=[[0, 0], [0, 0]])
    assert rows.numpy().tolist() == [[1, 2], [0, 0]]
    assert tf.raw_ops.BatchMatMul(x=[[[1.0, 2.0]]], y=[[[3.0, 4.0]]], adj_y=True) == 11
    assert tf.raw_ops.DepthToSpace(input=tf.ones([1, 1, 1, 4]), block_size=2).shape == (1, 2, 2, 1)


@pytest.mark.parametrize("name", [name for name in composed_names() if "Apply" in name])
def test_optimizer_steps(name, oracle):
    def after_a_step(tf, wrap):
        function, slots, inputs = getattr(tf.raw_ops, name), [], {}
        for place, key in enumerate(k for k, x in parameters(function).items() if x is REQUIRED):
            inputs[key] = 0.05 * place
            if key in SLOTS:
                slots.append(tf.Variable(np.float32([[1, 2], [3, 4], [5, 6]]) / 9 + place**3))
                inputs[key] = slots[-1].handle
            elif key in ("global_step", "lr_power"):
                inputs[key] = 3 if key == "global_step" else -0.5
            elif key in ("grad", "delta", "indices"):
                inputs[key] = [2, 0, 2] if key == "indices" else [[1.0, -2], [0.5, 3], [-1, 4]]
        wrap(lambda: function(**inputs))()
        return [each.numpy() for each in slots]

    expected = after_a_step(oracle, lambda f: f)
    for wrap in (lambda f: f, tensorbrook.function):
        np.testing.assert_allclose(after_a_step(tensorbrook, wrap), expected, 1e-5)

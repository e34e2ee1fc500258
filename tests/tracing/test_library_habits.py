"""What libraries that are built on TensorFlow rely on, beyond what its guides show."""

import collections
import contextlib
import functools
import pickle
import unittest

import numpy as np
import pytest

import tensorbrook


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "exp", "add", "pow", "reduce_euclidean_norm"])
def test_functions_are_stored_by_their_public_names(tf, name):
    function = getattr(tf.math, name)
    assert function.__name__ == name
    assert pickle.loads(pickle.dumps(function)) is function


def test_tensors_list_their_operators(tf):
    assert {"__add__", "__rmatmul__", "__getitem__"} <= tf.Tensor.OVERLOADABLE_OPERATORS
    assert all(hasattr(tf.Tensor, name) for name in tf.Tensor.OVERLOADABLE_OPERATORS)


def test_equality_in_a_sessions_graph_is_identity(tf):
    with tf.Graph().as_default():
        x, y = tf.constant(1.0), tf.constant(1.0)
        assert [bool(each) for each in (x == x, x == y, x == 1, x != y)] == [1, 0, 0, 1]
        assert [y, x].index(x) == 1
        with pytest.raises(TypeError):
            bool(tf.equal(x, x))


def test_a_traced_module_keeps_its_attributes(tf):
    class Scale(tf.Module):
        def __init__(self):
            self.weight = tf.Variable(2.0)

        def __call__(self, x):
            return self.weight * x

    module = Scale()
    traced = tf.function(module)
    assert traced.weight is module.weight
    graph = traced.get_concrete_function(tf.TensorSpec([3])).graph
    assert graph.variables[0] is graph.trainable_variables[0] is module.weight
    assert len(graph.internal_captures) == len(graph.external_captures) == 1
    assert graph.structured_outputs.shape == [3]


def test_a_transparent_decorator_keeps_the_names_of_parameters(tf):
    def double(images):
        return images * 2

    decorated = functools.wraps(double)(lambda *args, **kwargs: double(*args, **kwargs))
    traced = tf.function(decorated, [tf.TensorSpec([])])
    assert traced(images=2.0) == 4
    assert traced.get_concrete_function().structured_input_signature[0][0].name == "images"


def test_arguments_of_kindred_types(tf):
    pair = collections.namedtuple("Pair", "a b")(1.0, 2.0)
    assert tf.function(lambda x: x[1], [(tf.TensorSpec([]), tf.TensorSpec([]))])(pair) == 2
    assert tf.function(lambda key: {"a": 3}[key])(np.str_("a")) == 3
    assert tf.reduce_sum([[1, 2]], [True]).shape == [1]
    assert tf.random.uniform([2], seed=7.0).shape == [2]
    assert tf.nest.pack_sequence_as(("a", "b"), range(2)) == (0, 1)


@pytest.mark.parametrize("traced", [False, True])
def test_loop_variables_in_an_attrs_class(tf, traced):
    attr = pytest.importorskip("attr")

    @attr.s
    class State:
        count, total = attr.ib(), attr.ib()

        def __iter__(self):
            return iter((self.count, self.total))

        def __len__(self):
            return 2

    def run():
        start = State(tf.constant(0), tf.constant(0))
        return tf.while_loop(lambda i, _: i < 4, lambda i, total: State(i + 1, total + i), start)

    assert (tf.function(run) if traced else run)().total == 6


def test_branches_must_agree_on_keys(tf):
    with pytest.raises(TypeError):
        tf.function(lambda p: tf.cond(p, lambda: [{"a": 1}], lambda: [{"b": 1}]))(tf.constant(True))


def test_a_dict_subclass_with_another_constructor_keeps_its_items(tf):
    class Labelled(dict):
        def __init__(self, label=None, **items):
            super().__init__(**items)

    assert tf.nest.map_structure(abs, Labelled(a=-1)) == {"a": 1}


def places_among_a_custom_gradients_variables(tf, traced):
    c, a, b = variables = [tf.Variable(1.0, name=name) for name in "cab"]

    @tf.custom_gradient
    def product(x):
        return x * b * a * c, lambda g, variables: (g, [g, 2 * g, 3 * g])

    def gradients():
        with tf.GradientTape() as tape:
            y = product(tf.constant(1.0))
        return tape.gradient(y, variables)

    return (tf.function(gradients) if traced else gradients)()


def test_a_traced_custom_gradient_gets_its_variables_by_name(tf):
    assert places_among_a_custom_gradients_variables(tf, traced=True) == [3, 1, 2]


def test_an_eager_custom_gradient_gets_its_variables_by_age():
    """TensorFlow's order follows their addresses, so it differs between runs."""
    assert places_among_a_custom_gradients_variables(tensorbrook, traced=False) == [1, 2, 3]


def test_an_integer_result_of_a_custom_gradient_gets_zeros(tf):
    @tf.custom_gradient
    def with_count(x):
        return (x * 2, tf.size(x)), lambda g, for_count: g + tf.cast(for_count, g.dtype)

    x = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        y, _ = with_count(x)
    assert tape.gradient(y, x) == 1


def test_subclasses_with_their_own_state(tf):
    class Standin(tf.Variable):
        def __init__(self):
            self._trainable = False

    class Cached(tf.Module):
        _TF_MODULE_IGNORED_PROPERTIES = tf.Module._TF_MODULE_IGNORED_PROPERTIES | {"cache"}

    module = Cached()
    module.cache, module.kept = tf.Variable(1.0), tf.Variable(2.0)
    assert [each.numpy() for each in module.variables] == [2]
    assert Standin()._trainable is False


def test_operators_have_a_dtype_to_check(tf):
    operator = tf.linalg.LinearOperatorDiag(np.ones(2))
    assert tf.debugging.assert_same_float_dtype([operator]) == tf.float64


def test_classes_of_errors(tf):
    with pytest.raises(ValueError):
        tf.convert_to_tensor(np.array(["2020-01-01"], "datetime64[D]"))
    with pytest.raises(TypeError):
        tf.Module(name=1)
    with pytest.raises(NotImplementedError):
        tf.constant(1).eval()


def test_the_older_name_of_a_test_cases_session():
    class Case(tensorbrook.test.TestCase):
        def test_sum(self):
            with tensorbrook.Graph().as_default(), self.test_session() as session:
                self.assertEqual(session.run(tensorbrook.add(1, 2)), 3)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(unittest.TestResult())
    assert result.testsRun == 1 and result.wasSuccessful()


def test_a_named_tuple_may_check_its_fields(tf):
    class Checked(collections.namedtuple("Checked", "nodes count")):
        def __init__(self, nodes, count):
            if count is None:
                raise ValueError("count is needed")

    doubled = tf.function(lambda graph: graph._replace(nodes=graph.nodes * 2))
    result = doubled(Checked(tf.ones(2), tf.constant(2)))
    assert type(result) is Checked and result.nodes.numpy().tolist() == [2, 2]


def test_a_function_can_be_decorated_until_it_is_traced(tf):
    def negating(inner):
        return functools.wraps(inner)(lambda x: -inner(x))

    function = tf.function(lambda x: x + 1)
    function._decorate(negating)
    assert function(tf.constant(1)) == -2
    with pytest.raises(ValueError):
        function._decorate(negating)


def test_references_can_be_the_keys_of_a_nest(tf):
    a, b = tf.Variable(1.0), tf.Variable(2.0)
    assert tf.nest.map_structure(abs, {a.ref(): -1, b.ref(): -2}) == {a.ref(): 1, b.ref(): 2}


def test_a_strategy_runs_in_the_scope_of_its_subclass(tf):
    class Freezing(tf.distribute.OneDeviceStrategy):
        @contextlib.contextmanager
        def scope(self):
            def frozen(create, **options):
                return create(**options | {"trainable": False})

            with super().scope(), tf.variable_creator_scope(frozen):
                yield

    made = []
    Freezing("CPU:0").run(lambda: made.append(tf.Variable(1.0)))
    assert not made[0].trainable


def test_a_list_of_int64_tensors_joins_an_int32_shape(tf):
    size = tf.constant(3, tf.int64)
    shape = tf.concat([tf.shape([0, 0]), [size]], 0)
    assert shape.dtype == tf.int32 and shape.numpy().tolist() == [2, 3]


def test_modules_of_one_name_get_their_own_scopes_in_a_graph(tf):
    def prefixes():
        return [tf.Module("part").name_scope.name for _ in range(2)]

    assert prefixes() == ["part/", "part/"]
    with tf.Graph().as_default():
        assert prefixes() == ["part/", "part_1/"]
    assert tf.function(prefixes)() == [b"part/", b"part_1/"]


def test_v1_conversions_keep_composites(tf):
    v1, sparse = tf.compat.v1, tf.sparse.from_dense([0.0, 1.0])
    slices = tf.IndexedSlices(tf.ones([1]), tf.constant([0]))
    assert v1.convert_to_tensor_or_sparse_tensor(sparse) is sparse
    assert v1.convert_to_tensor_or_indexed_slices(slices, tf.float32) is slices
    assert v1.convert_to_tensor_or_sparse_tensor([1], tf.float64).dtype == tf.float64
    value = v1.SparseTensorValue([[0]], [1.0], [2])
    assert isinstance(v1.convert_to_tensor_or_sparse_tensor(value), tf.SparseTensor)
    with pytest.raises(RuntimeError):
        v1.convert_to_tensor_or_sparse_tensor(sparse, tf.int32)
    with pytest.raises(ValueError):
        v1.convert_to_tensor_or_indexed_slices(slices, tf.int32)


def test_v1_leads_to_the_other_namespaces(tf):
    assert tf.compat.v1.compat.v1.raw_ops.AddV2(x=1, y=2) == 3


def test_v1_jacobians_have_a_row_for_each_input(tf):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session():
        x, z = tf.constant([1.0, 2.0], tf.float64), tf.constant([1j], tf.complex128)
        y = tf.concat([x * x, tf.gather(x, [0])], 0)
        for jacobian in v1.test.compute_gradient(x, [2], y, [3], np.array([3.0, 4.0])):
            np.testing.assert_allclose(jacobian, [[6, 0, 1], [0, 8, 0]], atol=1e-9)
        assert v1.test.compute_gradient_error([z], [[1]], z * z, [1]) < 1e-9

import numpy as np
import pytest

import tensorbrook


def listed(tensor):
    return np.asarray(tensor).tolist()


def initializer(tf, keys=("a", "b"), values=(0, 1)):
    return tf.lookup.KeyValueTensorInitializer(list(keys), list(values), value_dtype=tf.int64)


@pytest.fixture
def text_file(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes(b"ant,1.5\r\nbee,2\ncat,-3")
    return str(path)


def test_static_table(tf):
    table = tf.lookup.StaticHashTable(initializer(tf), -1)
    assert listed(table[tf.constant([["b", "z"]])]) == [[1, -1]]
    assert listed(table.lookup(tf.constant("a"))) == 0
    assert table.size() == 2 and sorted(listed(table.export()[0])) == [b"a", b"b"]
    with pytest.raises(TypeError):
        table.lookup(tf.constant(1))
    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.lookup.StaticHashTable(initializer(tf, "aa"), -1)


def test_table_in_functions_and_datasets(tf):
    table = tf.lookup.StaticHashTable(initializer(tf), -1)
    traced = tf.function(table.lookup).get_concrete_function(tf.TensorSpec([None, 2], tf.string))
    assert traced.structured_outputs.shape == [None, 2]
    assert list(tf.data.Dataset.from_tensor_slices(["b", "c"]).map(table.lookup)) == [1, -1]
    made_inside = tf.function(lambda x: tf.lookup.StaticHashTable(initializer(tf), -1)[x])
    assert [made_inside(tf.constant(key)) for key in "ba"] == [1, 0]


def test_table_of_sparse_and_ragged_keys(tf):
    table = tf.lookup.StaticHashTable(initializer(tf), -1)
    keys = tf.ragged.constant([["b"], [], ["z", "a"]])
    assert table.lookup(keys).to_list() == [[1], [], [-1, 0]]
    assert listed(table.lookup(keys.to_sparse()).values) == [1, -1, 0]


def test_vocabulary_table_hashes_unknown_keys(tf):
    table = tf.lookup.StaticVocabularyTable(initializer(tf), 5)
    bucket = int(tf.strings.to_hash_bucket_fast("z", 5))
    assert listed(table.lookup(tf.constant(["b", "z"]))) == [1, 2 + bucket]
    assert table.size() == 7
    numbers = tf.lookup.StaticVocabularyTable(initializer(tf, [2**40, 9]), 5)
    bucket = int(tf.strings.to_hash_bucket_fast("8", 5))
    assert listed(numbers.lookup(tf.constant([9, 8], tf.int64))) == [1, 2 + bucket]


def test_table_from_a_text_file(tf, text_file):
    index, read = tf.lookup.TextFileIndex, tf.lookup.TextFileInitializer
    lines = read(
        text_file, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER, 2, ",", None, 3
    )
    assert listed(tf.lookup.StaticHashTable(lines, 0)[tf.constant(["ant,1.5", "cat,-3"])]) == [3, 0]
    columns = read(text_file, tf.string, 0, tf.float32, 1, delimiter=",")
    assert listed(tf.lookup.StaticHashTable(columns, 0)[tf.constant(["ant", "cat"])]) == [1.5, -3]
    for misfit in ({"value_index": 2}, {"value_index": 0}, {"value_index": 1, "vocab_size": 4}):
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.lookup.StaticHashTable(
                read(text_file, "string", 0, "float32", delimiter=",", **misfit), 0
            )
    with pytest.raises(tf.errors.NotFoundError):
        tf.lookup.StaticHashTable(read(text_file + "x", tf.string, 0, tf.int64, -1), 0)


def test_mutable_table(tf):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, [-1, -2])
    table.insert(["a", "b", "a"], [[1, 2], [3, 4], [5, 6]])
    table.remove(tf.constant(["b", "z"]))
    assert listed(table.lookup(["a", "b"])) == [[5, 6], [-1, -2]]
    assert listed(table.lookup(["y", "z"], tf.constant([[0, 1], [2, 3]], tf.int64))) == [
        [0, 1],
        [2, 3],
    ]
    assert list(map(listed, table.export())) == [[b"a"], [[5, 6]]]
    with pytest.raises(tf.errors.InvalidArgumentError):
        table.insert(["a"], [1])


def test_dense_table_with_vector_keys(tf):
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, 0.5, [0, 0], [-1, -1], 8)
    table.insert([[1, 2], [0, 3]], [1.0, 2.0])
    table.erase(tf.constant([[1, 2]], tf.int64))
    assert listed(table.lookup([[0, 3], [1, 2]])) == [2, 0.5]
    with pytest.raises(tf.errors.InvalidArgumentError):
        table.lookup([[0, 0]])


def test_line_ends_in_a_vocabulary(tf, tmp_path):
    def load(data):
        (path := tmp_path / f"{len(data)}.txt").write_bytes(data)
        lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
        return tf.lookup.StaticHashTable(lines, -1)

    assert load(b"a\r\nb\rc\nd")[tf.constant(["a", "b\rc", "d"])].numpy().tolist() == [0, 1, 2]
    with pytest.raises(tf.errors.OutOfRangeError):
        load(b"")


def test_a_session_must_initialize_a_static_table(tf):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), -1)
        found = table.lookup(tf.constant(["a", "b"]))
        with pytest.raises(tf.errors.FailedPreconditionError):
            session.run(found)
        with pytest.raises(tf.errors.AbortedError):
            session.run(table.export())
        assert session.run(table.size()) == 0
        session.run(tf.compat.v1.tables_initializer())
        assert session.run(found).tolist() == [1, -1]


def test_an_empty_static_table_can_be_saved(tmp_path):
    model, none = tensorbrook.Module(), tensorbrook.constant([], tensorbrook.int64)
    model.table = tensorbrook.lookup.StaticHashTable(
        tensorbrook.lookup.KeyValueTensorInitializer(none, none), -1
    )
    model.find = tensorbrook.function(lambda: model.table[tensorbrook.constant(1, "int64")], [])
    tensorbrook.saved_model.save(model, tmp_path)
    assert tensorbrook.saved_model.load(tmp_path).find() == -1

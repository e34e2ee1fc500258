import gzip
import uuid

import pytest

import tensorbrook


def file(folder, name, data):
    (folder / name).write_bytes(data)
    return str(folder / name)


def values(dataset):
    return list(dataset.as_numpy_iterator())


def test_text_lines(tf, tmp_path):
    a, b = file(tmp_path, "a", b"1\r\n\n2\r3\n4"), file(tmp_path, "b", b"x\ny\n")
    assert values(tf.data.TextLineDataset([a, b])) == [b"1", b"", b"23", b"4", b"x", b"y"]
    mixed = tf.data.TextLineDataset([a, b], num_parallel_reads=2)
    assert values(mixed) == [b"1", b"x", b"", b"y", b"23", b"4"]
    zipped = file(tmp_path, "c", gzip.compress(b"z\n"))
    assert values(tf.data.TextLineDataset(zipped, "GZIP")) == [b"z"]


def test_list_files(tf, tmp_path):
    paths = [file(tmp_path, f"{i}.txt", b"%d" % i).encode() for i in range(5)]
    listed = tf.data.Dataset.list_files(str(tmp_path / "*.txt"), shuffle=False)
    assert values(listed) == paths
    assert sorted(values(tf.data.Dataset.list_files([str(tmp_path / "*.txt")]))) == paths
    digits = [b"%d" % i for i in range(5)]
    assert values(listed.interleave(tf.data.TextLineDataset, 2)) == digits
    assert values(tf.data.TextLineDataset(listed)) == values(listed.map(tf.io.read_file)) == digits
    with pytest.raises(tf.errors.InvalidArgumentError, match="No files matched"):
        tf.data.Dataset.list_files(str(tmp_path / "*.csv"))


def test_whole_files(tf, tmp_path):
    tf.io.write_file(str(tmp_path / "new/a"), b"\0bytes")
    assert tf.io.read_file(str(tmp_path / "new/a")).numpy() == b"\0bytes"
    with pytest.raises(tf.errors.NotFoundError):
        tf.io.read_file(str(tmp_path / "missing"))
    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.io.read_file(str(tmp_path))


def test_fixed_length_records(tf, tmp_path):
    path, zipped = file(tmp_path, "a", b"HaabbFFF"), file(tmp_path, "b", gzip.compress(b"HaabbFFF"))
    assert values(tf.data.FixedLengthRecordDataset(path, 2, 1, 3)) == [b"aa", b"bb"]
    assert values(tf.data.FixedLengthRecordDataset(zipped, 2, 1, 3, None, "GZIP")) == [b"aa", b"bb"]
    with pytest.raises(tf.errors.InvalidArgumentError):
        values(tf.data.FixedLengthRecordDataset(path, 3))


def test_csv_dataset(tf, tmp_path):
    path = file(tmp_path, "a", b'n,s,x\r\n1,"a\n""b"",",2\r\nbad,c,3\n4,d",5\n6,,\r7,e,8')
    read = tf.data.experimental.CsvDataset
    rows = read(path, [tf.int32, "?", -1.0], header=True)
    assert values(rows.ignore_errors()) == [(1, b'a\n"b",', 2), (6, b"?", -1), (7, b"e", 8)]
    with pytest.raises(tf.errors.InvalidArgumentError):
        values(rows)
    assert values(read(path, ["", ""], select_cols=[0, 2]).take(1)) == [(b"n", b"x")]
    assert values(read(path, [""], exclude_cols=[0, 2]).take(1)) == [(b"s",)]


@pytest.mark.parametrize(
    "options",
    [
        {"label_name": "y", "num_epochs": 2, "shuffle": False},
        {"select_columns": ["s", 0], "shuffle_seed": 3},
        {"column_names": ["a", "b", "c", "d", "e"], "column_defaults": [""] * 5, "shuffle": False},
    ],
)
def test_make_csv_dataset(oracle, tmp_path, options):
    file(tmp_path, "a", b'y,big,x,s,none\n1,3000000000,,"a,b",\n0,1,2.5,7,\n1,,1e50,c,\n')

    def batches(tf):
        dataset = tf.data.experimental.make_csv_dataset(str(tmp_path / "*"), 2, **options).take(3)
        return repr(dataset.element_spec), repr(values(dataset))

    assert batches(tensorbrook) == batches(oracle)


def test_a_pipeline_of_examples_in_memory(tf):
    path = f"ram://{uuid.uuid4().hex}/a"
    with tf.io.TFRecordWriter(path) as writer:
        for i in range(40):
            number = tf.train.Feature(int64_list=tf.train.Int64List(value=[i] * (1 + (i == 7))))
            example = tf.train.Example(features=tf.train.Features(feature={"i": number}))
            writer.write(example.SerializeToString())
    wanted = {"i": tf.io.FixedLenFeature([], tf.int64)}
    parsed = tf.data.TFRecordDataset(path).map(lambda x: tf.io.parse_single_example(x, wanted)["i"])
    assert values(parsed.ignore_errors()) == [i for i in range(40) if i != 7]
    batched = tf.data.experimental.make_batched_features_dataset(
        path, 3, wanted, label_key="i", shuffle=False
    )
    assert values(batched.take(1))[0][1].tolist() == [0, 1, 2]


def test_vocabulary_in_memory(tf):
    path = f"ram://{uuid.uuid4().hex}/words"
    tf.io.write_file(path, "a\nb\n")
    source = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
    assert tf.lookup.StaticHashTable(source, -1).lookup(tf.constant("b")) == 1

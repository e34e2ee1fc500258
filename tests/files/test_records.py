import gzip
import struct

import pytest

import tensorbrook
from tensorbrook._src.files.checksums import masked_crc32c

RECORDS = [b"", b"one", bytes(range(256)) * 400, "né".encode()]
KINDS = ["", "GZIP", "ZLIB"]


def write(tf, path, options=None, records=RECORDS):
    with tf.io.TFRecordWriter(str(path), options) as writer:
        for record in records:
            writer.write(record)
            writer.flush()
    return str(path)


def read(tf, path, kind):
    return list(tf.data.TFRecordDataset(str(path), kind).as_numpy_iterator())


@pytest.mark.parametrize("kind", KINDS)
def test_each_runtime_reads_what_the_other_wrote(oracle, tmp_path, kind):
    for writer, reader in [(oracle, tensorbrook), (tensorbrook, oracle)]:
        path = write(writer, tmp_path / "a", writer.io.TFRecordOptions(kind, compression_level=1))
        assert read(reader, path, kind) == RECORDS
        assert list(reader.compat.v1.io.tf_record_iterator(path, kind)) == RECORDS


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_data_loss_and_never_wrong_records(tmp_path, kind):
    path, records = tmp_path / "a", [b"first", b"second"]
    write(tensorbrook, path, kind, records)
    whole = path.read_bytes()
    ends = () if kind else (21,)
    cut = [whole[:size] for size in range(1, len(whole)) if size not in ends]
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for data in cut + flipped:
        path.write_bytes(data)
        try:  # Some bits of a compressed stream, such as its time, mean nothing.
            assert read(tensorbrook, path, kind) == records and kind and data in flipped
        except tensorbrook.errors.DataLossError as error:
            assert str(path) in str(error)


def test_a_declared_length_is_not_allocated(tmp_path):
    length = struct.pack("<Q", 2**63 + 5)
    (tmp_path / "a").write_bytes(length + struct.pack("<I", masked_crc32c(length)) + b"short")
    with pytest.raises(tensorbrook.errors.DataLossError, match="truncated"):
        read(tensorbrook, tmp_path / "a", "")


def test_concatenated_gzip_members(tmp_path):
    tf = tensorbrook
    write(tf, tmp_path / "a")
    (tmp_path / "b").write_bytes(gzip.compress((tmp_path / "a").read_bytes()) * 2)
    assert read(tf, tmp_path / "b", "GZIP") == RECORDS * 2


def test_misuse(tf, tmp_path):
    with pytest.raises(ValueError):
        tf.io.TFRecordOptions("BZ2")
    with pytest.raises(tf.errors.NotFoundError):
        write(tf, tmp_path / "absent/a")
    with pytest.raises(tf.errors.NotFoundError):
        read(tf, tmp_path / "a", "")
    writer = tf.io.TFRecordWriter(str(tmp_path / "a"))
    writer.close()
    with pytest.raises(tf.errors.FailedPreconditionError):
        writer.write(b"late")

"""The kernels that treat a whole batch of strings at once, against TensorFlow."""

import numpy as np
import pytest

import tensorbrook as tf

RNG = np.random.default_rng(5)


def check(oracle, compute):
    assert compute(tf).numpy().tolist() == compute(oracle).numpy().tolist()


@pytest.mark.parametrize("name", ["to_hash_bucket", "to_hash_bucket_fast", "to_hash_bucket_strong"])
def test_hashes_that_are_new_or_remembered(oracle, name):
    texts = np.array([RNG.bytes(size) for size in [*range(140), 300] * 13], object)
    key = [[-1, 2**40]] * name.endswith("strong")
    for part in (texts[::3], texts, texts, texts[:0]):
        check(oracle, lambda tf, part=part: getattr(tf.strings, name)(part, 2**63 - 1, *key))


@pytest.mark.parametrize(
    "pattern",
    [r"\W+", r"\S+", r"[^a]", r"(?s).*", r"\s*", r"\bb", r"^a", r"b$", r"(?m)^", r"a\C", "b(a)?"],
)
def test_a_match_never_spans_two_strings(oracle, pattern):
    texts = [b"ab", b"", b"a b\n", b"ba", "é a".encode(), b"a", b"b", b""]
    for rewrite in ("", r"\\<\0>", r"\\n", b"\xff"):
        check(oracle, lambda tf, x=rewrite: tf.strings.regex_replace(texts, pattern, x))
    check(oracle, lambda tf: tf.strings.regex_replace([b"a\xffb", b"b\x80"], pattern, "-"))


@pytest.mark.parametrize("pattern", [r"\B", r"\b|a", r"[^a]*?", r"a*", r"|b", r"(?m)$|^a", r"a??"])
def test_patterns_that_match_nothing(oracle, pattern):
    for texts in ([""], ["ab é\naab"], ["ab", "", "b a", "é"]):
        check(oracle, lambda tf, x=texts: tf.strings.regex_replace(x, pattern, r"<\0>"))
        check(oracle, lambda tf, x=texts: tf.strings.regex_replace(x, pattern, "-", False))
        check(oracle, lambda tf, x=texts: tf.strings.regex_full_match(x, pattern))


@pytest.mark.parametrize("start", [-3, -1, 0, 2, 3])
def test_substrings_at_one_position(oracle, start):
    for size in (-1, 0, 1, 3, 9):
        check(oracle, lambda tf, n=size: tf.strings.substr(["abc", "defgh"], start, n))
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of range"):
        tf.strings.substr(["defgh", "abc"], 4 if start > 0 else -4, 1)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("keys", [[0, 7, 3], [-2, 7, 3], [0, 7, 10**9]])
def test_tables_of_integers(oracle, dtype, keys):
    wanted = np.array([[-2, -1, 0, 1, 3], [7, 8, 9, np.iinfo(dtype).min, 10**9]], dtype)

    def find(tf, wanted):
        pairs = tf.lookup.KeyValueTensorInitializer(np.array(keys, dtype), ["a", "b\0", "c"])
        return tf.stack([tf.lookup.StaticHashTable(pairs, "?").lookup(tf.constant(wanted))])

    for each in (wanted, wanted[1, 0], wanted[:0]):
        check(oracle, lambda tf, each=each: find(tf, each))


def test_records_whose_fields_only_add_up(tf):
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.io.decode_csv(["1,2,3", "4"], [0, 0])

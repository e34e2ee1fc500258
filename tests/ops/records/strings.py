import functools

import numpy as np

from tests.ops import harness
from tests.ops.harness import Sample, floats, ints, strings

Record = functools.partial(harness.Record, gradient_order=0, compiled=False)
WORDS = strings([[" Hello ", "wörld"], ["", "a.B-c 12\n"]])
SHAPES = [Sample(WORDS), Sample(strings("Élan")), Sample(np.empty((0, 2), object))]
# Every branch of the hash functions, which differ by length.
ALL_LENGTHS = np.array([bytes(range(255 - n, 255)) for n in [*range(70), 127, 128, 129, 200]], "O")
ODD_FLOATS = np.float32([1.5, -1e20, np.nan, -np.inf, 1e-7, -0.0, 1 / 3, 1234567])

Record(
    "strings.as_string",
    [Sample(ODD_FLOATS), Sample(ints(2, 2), width=4, fill="0"), Sample(np.array([True, False]))]
    + [Sample(ODD_FLOATS, shortest=True), Sample(floats(2, dtype=np.complex64), 2)]
    + [Sample(ODD_FLOATS, 2, True, width=12, fill=fill) for fill in "0-+ "]
    + [Sample(WORDS, width=8), Sample(floats(2, dtype=harness.bfloat16))],
    [Sample(ints(2), 2), Sample(floats(2), fill="x"), Sample(floats(2), -1, True, True)],
)
Record(
    "strings.to_number",
    [Sample(strings([" 1.5 ", "1e50", "-inf", "0x10", ".5"])), Sample(strings("-12"), "int64")],
    [Sample(strings(text), "int32") for text in ("", "1_0", "1.0", "2147483648")],
)
Record(
    "strings.format",
    [
        Sample("{} and {}", [ints(10), ODD_FLOATS], summarize=4),
        Sample("%", ints(2, 5, 5), "%", 1),
        Sample("{} {} {}", [WORDS, np.array([True]), np.array(1 / 3)], summarize=-1),
    ],
    [Sample("{}", [ints(1), ints(1)])],
)
Record("strings.join", [Sample([WORDS, "x", WORDS], "--")], [Sample([WORDS, strings(["a"])])])
Record(
    "strings.reduce_join",
    SHAPES
    + [Sample(WORDS, axis, separator=",") for axis in (-1, [0, 1], [1, 0])]
    + [Sample(WORDS, 0, True)],
    [Sample(WORDS, [0, 0])],
)
Record(
    "strings.unsorted_segment_join",
    [Sample(WORDS, np.int32([1, 1]), 3, "-")],
    [Sample(WORDS, np.int32([1, 3]), 3)],
)
Record(
    "strings.length", [*SHAPES, Sample(WORDS, "UTF8_CHAR")], [Sample(WORDS, "x"), Sample(ints(1))]
)
Record(
    "strings.substr",
    [Sample(WORDS, 0, 3), Sample(strings("héllo"), [1, 2, 5], [2, 9, 1], "UTF8_CHAR")]
    + [Sample(strings("hello"), -2, -1)],
    [Sample(strings("hello"), 6, 1), Sample(strings("hello"), [1, 2], 1)],
)
Record("strings.strip", SHAPES)
for name in ("lower", "upper"):
    Record(f"strings.{name}", [*SHAPES, Sample(strings("Éßé"), "utf-8")], [Sample(WORDS, "x")])
for name in ("to_hash_bucket", "to_hash_bucket_fast"):
    Record(f"strings.{name}", [Sample(ALL_LENGTHS, 2**63 - 1)], [Sample(WORDS, 0)])
Record(
    "strings.to_hash_bucket_strong",
    [Sample(ALL_LENGTHS, 2**63 - 1, [-5, 7])],
    [Sample(WORDS, 9, [1])],
)
Record("fingerprint", [Sample(WORDS), Sample(ALL_LENGTHS), Sample(ints(2, 3))], [Sample(ints())])

PATTERNS = [
    r"[!\"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']", r"\w+", r"[^\W\d]", r"[[:upper:][:space:]]",
    r"\pL+", r"\p{Latin}", r"\P{Lu}", "l*", "", r"2$", r"(?m)2$", r"(?i)h(E)|B", r"(?U).+", r"\b",
    r"\Qa.B\E", r"(?P<x>l)(?s:.)", r"\x{f6}|\x41|\101", r"[]a-]", "l{2}", "a{", "[[a]",
]  # fmt: skip
Record(
    "strings.regex_replace",
    [Sample(WORDS, pattern, r"<\0\\>") for pattern in PATTERNS]
    + [Sample(WORDS, "(l)(x)?", rewrite, False) for rewrite in (r"\2\1\1", r"\3")]
    + [Sample(np.array(b"a\xffc", object), strings("."), strings("x"))],
    [Sample(WORDS, pattern, "") for pattern in ("(?=b)", "(", ")", "[a", r"(a)\1", "a*+", r"\Z")],
    may_be_unknown="sizes",
)
Record("strings.regex_full_match", [Sample(WORDS, r"\S*"), Sample(WORDS, strings(".*"))])
Record("strings.unicode_script", [Sample(np.int32([-1, 0, 97, 0x3B1, 0x4E2D, 0x10FFFF, 0x110000]))])

Record("io.encode_base64", [Sample(ALL_LENGTHS[:5]), Sample(WORDS, True)])
Record(
    "io.decode_base64",
    [Sample(strings(["YQ", "YQ==", "__4", "", "YWJj"]))],
    [Sample(strings(text)) for text in ("//4=", "YQ=", "Y")],
)
Record(
    "io.decode_raw",
    [Sample(strings(["abcdefgh"] * 2), kind, False) for kind in ("int16", "complex64", "bfloat16")]
    + [Sample(WORDS, "int16", fixed_length=4), Sample(strings([""]), "float32")],
    [Sample(WORDS, "uint8"), Sample(strings("abc"), "int16")],
)

RowRecord = functools.partial(Record, may_be_unknown="sizes")
BROKEN = np.array([b"a\xff\xe2\x82b\x01\xf0\x80\xed\xa0\x80", "é€𝄞".encode(), b""], object)
TOKENS = strings([["a", "b", "c"], ["d", "e", "f"]])
VECTORS = [Sample(WORDS), Sample(strings("a é")), Sample(np.empty(0, object))]
RowRecord(
    "strings.split",
    [*VECTORS, Sample(strings(["a,,b", ""]), ","), Sample(strings(["a  b c "]), maxsplit=1)],
    [Sample(WORDS, ["a", "b"])],
)
RowRecord("strings.bytes_split", VECTORS)
RowRecord(
    "strings.ngrams",
    [Sample(TOKENS[0], 2), Sample(TOKENS, [1, 3], "|", ("<", ">")), Sample(TOKENS[None], 4)]
    + [Sample(TOKENS, 9, " ", "_", 1, True), Sample(TOKENS, [17, 40], "--", ("<", ""))],
    [Sample(TOKENS, 0), Sample(TOKENS, 2, padding_width=1)],
)
for name in ("decode", "decode_with_offsets"):
    RowRecord(
        f"strings.unicode_{name}",
        [Sample(WORDS, "UTF-8"), Sample(strings("é"), "latin1"), Sample(BROKEN, "UTF-8")]
        + [Sample(BROKEN, "utf8", policy, 63, True) for policy in ("ignore", "replace")]
        + [Sample(np.array([b"\x00a", b"\xff\xfea\x00b\x00"], object), "UTF-16")],
        [Sample(BROKEN, "UTF-8", "strict"), Sample(WORDS, "nope")],
    )
for name in ("split", "split_with_offsets"):
    RowRecord(f"strings.unicode_{name}", [Sample(x, "UTF-8") for x in (WORDS, BROKEN)])
CODES = np.int32([[97, 0xD800, 0x1D11E], [-1, 0x110000, 233]])
RowRecord(
    "strings.unicode_encode",
    [
        Sample(CODES, "UTF-8"),
        Sample(CODES[0], "UTF-16-BE", "ignore"),
        Sample(CODES[1], "UTF-32-BE"),
    ],
    [Sample(CODES, "UTF-8", "strict"), Sample(CODES, "latin1"), Sample(ints(), "UTF-8")],
)
Record(
    "strings.unicode_transcode",
    [Sample(BROKEN, "latin1", "UTF-8"), Sample(BROKEN, "UTF-8", "UTF-16-BE")],
)


def on_ragged(tf, text):
    words = tf.strings.split(text)
    codes = tf.strings.unicode_decode(tf.strings.upper(words), "UTF-8")
    return (
        tf.strings.unicode_encode(codes, "UTF-8"),
        tf.strings.ngrams(words, [2, 3], pad_values="_"),
        tf.strings.ngrams(words, 3, preserve_short_sequences=True),
        tf.strings.bytes_split(tf.strings.substr(words, 0, 2)),
        tf.strings.to_hash_bucket_fast(tf.strings.regex_replace(words, "l", "L"), 9),
        tf.strings.unicode_script(codes),
    )


RowRecord("strings of ragged tensors", [Sample(WORDS.ravel())], function=on_ragged)

"""tf.compat.v1.io."""

import typing as _typing

from tensorbrook._src import namespace as _namespace

if _typing.TYPE_CHECKING:
    from tensorbrook._src.compat.v1.functions import (
        parse_example as parse_example,
        parse_single_example as parse_single_example,
    )
    from tensorbrook._src.compat.v1.reordered import (
        decode_csv as decode_csv,
        decode_raw as decode_raw,
    )
    from tensorbrook._src.data.queues import (
        PaddingFIFOQueue as PaddingFIFOQueue,
        PriorityQueue as PriorityQueue,
        QueueBase as QueueBase,
        RandomShuffleQueue as RandomShuffleQueue,
    )
    from tensorbrook._src.files.records import (
        TFRecordCompressionType as TFRecordCompressionType,
        TFRecordOptions as TFRecordOptions,
        TFRecordWriter as TFRecordWriter,
        tf_record_iterator as tf_record_iterator,
    )
    from tensorbrook._src.formats.graphs.freezing import write_graph as write_graph
    from tensorbrook._src.ops.image.codecs import (
        decode_and_crop_jpeg as decode_and_crop_jpeg,
        decode_bmp as decode_bmp,
        decode_gif as decode_gif,
        decode_image as decode_image,
        decode_jpeg as decode_jpeg,
        decode_png as decode_png,
        decode_webp as decode_webp,
        encode_jpeg as encode_jpeg,
        encode_png as encode_png,
        extract_jpeg_shape as extract_jpeg_shape,
        is_jpeg as is_jpeg,
    )
    from tensorbrook._src.ops.io.examples import (
        parse_sequence_example as parse_sequence_example,
        parse_single_sequence_example as parse_single_sequence_example,
    )
    from tensorbrook._src.ops.io.features import (
        FixedLenFeature as FixedLenFeature,
        FixedLenSequenceFeature as FixedLenSequenceFeature,
        RaggedFeature as RaggedFeature,
        SparseFeature as SparseFeature,
        VarLenFeature as VarLenFeature,
    )
    from tensorbrook._src.ops.io.messages import (
        decode_json_example as decode_json_example,
        decode_proto as decode_proto,
    )
    from tensorbrook._src.ops.io.whole_files import (
        decode_compressed as decode_compressed,
        matching_files as matching_files,
        read_file as read_file,
        write_file as write_file,
    )
    from tensorbrook._src.ops.sparse.serializing import (
        deserialize_many_sparse as deserialize_many_sparse,
    )
    from tensorbrook._src.ops.strings.binary import (
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
    )
    from tensorbrook._src.ops.tensor_protos import (
        parse_tensor as parse_tensor,
        serialize_tensor as serialize_tensor,
    )
    from tensorbrook.compat.v1.io import gfile as gfile

__getattr__, __dir__ = _namespace.lazy(__name__)

"""SparseTensor, tf.sparse and tf.sets, built mostly from dense ops."""

# Importing this registers its overrides.
from tensorbrook._src.ops.sparse import arrays as arrays

"""SparseTensor, tf.sparse and tf.sets, built mostly from dense ops."""

# Importing this registers its overrides.
# Importing it registers its override.
from tensorbrook._src.ops.sparse import arrays as arrays, counting as counting

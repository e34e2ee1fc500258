"""SparseTensor, tf.sparse and tf.sets, built mostly from dense ops."""

"""tf.linalg. Matrices are the last two axes, and the axes before them are a batch."""

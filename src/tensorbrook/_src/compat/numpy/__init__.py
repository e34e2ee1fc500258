"""tf.experimental.numpy: NumPy's functions and dtype rules, as compositions of ops."""

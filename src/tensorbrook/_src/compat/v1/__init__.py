"""What tf.compat.v1 has beside graphs and sessions."""

"""tf.strings. A string tensor's storage is an object array of bytes."""

"""tf.data. The classes that users hold are here, and what runs a pipeline is in `plans`."""

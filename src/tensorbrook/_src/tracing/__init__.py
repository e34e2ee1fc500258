"""From Python to graphs: tf.function, control flow, AutoGraph and batching."""

"""tf.distribute: strategies, and the contexts that they run functions in."""

"""Random numbers, from the same Philox streams as TensorFlow's."""

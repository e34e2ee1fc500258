"""What lets programs written for TensorFlow run unchanged."""

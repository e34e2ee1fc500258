"""What Keras needs beyond the ordinary public API."""

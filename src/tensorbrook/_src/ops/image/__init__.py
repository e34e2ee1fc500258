"""The ops of tf.image. Images are [height, width, channels], after an optional batch axis."""

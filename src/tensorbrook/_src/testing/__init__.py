"""What tests of TensorFlow programs are written with."""

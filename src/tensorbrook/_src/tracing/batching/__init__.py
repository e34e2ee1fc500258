"""vectorized_map, and the rules by which ops map over an added leading axis."""

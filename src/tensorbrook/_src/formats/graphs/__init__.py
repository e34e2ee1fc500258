"""GraphDefs: reading, writing and running them."""

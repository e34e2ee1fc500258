"""The stages of a pipeline, each with the op that makes it. They work on raw storages."""

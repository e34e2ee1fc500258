"""The file formats that models are kept in."""

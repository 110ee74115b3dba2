"""A query → its hits."""

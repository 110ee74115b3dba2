"""The experiments of the PD-LST paper, on any labelled collection."""

"""Descriptors from a pretrained vision network."""

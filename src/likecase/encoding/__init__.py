"""Descriptors → one vector a case."""

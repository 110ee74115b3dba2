"""Manifests and tables of labels."""

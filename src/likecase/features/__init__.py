"""A case's picture → descriptors."""

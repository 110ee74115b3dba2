"""Bring a collection up to date with its sources."""

"""Vectors → an order."""

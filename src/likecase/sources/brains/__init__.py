"""Subjects, from tables of regions or from their scans."""

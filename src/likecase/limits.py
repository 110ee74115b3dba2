"""Sizes past which input is refused."""

PIXELS = 100_000_000
"""In one picture or frame. A mammogram has about 25 million."""

FILE_BYTES = 4 * 2**30
TABLE_BYTES = 256 * 2**20

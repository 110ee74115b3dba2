"""Sizes past which input is refused."""

PIXELS = 100_000_000
"""In one picture or frame. A mammogram has about 25 million."""

VOXELS = 300_000_000
"""In one volume. A head at 0.5 mm has about 100 million."""

FILE_BYTES = 4 * 2**30
TABLE_BYTES = 256 * 2**20

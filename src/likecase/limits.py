"""Sizes past which input is refused. docs/limits.md lists them."""

PIXELS = 100_000_000
"""In one picture or frame. A mammogram has about 25 million."""
VOXELS = 1_000_000_000
"""In one scan. A whole-body CT of 3,000 slices has 790 million."""
SLICES = 100_000
"""Frames of one file, and voxels along any axis. A long fMRI run has about 50,000 frames."""

VOLUMES = 5000
"""In one 4D file, each of which is a case."""

FILE_BYTES = 4 * 2**30
TABLE_BYTES = 256 * 2**20
TABLE_COLUMNS = 100_000
REPORT_BYTES = 16 * 2**20
"""Of a text file that a table names."""
SEARCHED_FILES = 5_000_000
"""Under the folder of a table that names its images without their paths."""
WORKBOOK_CELLS = 10_000_000
"""From A1 to the furthest cell, over all sheets."""
WORKBOOK_SECONDS = 60
PATH_CHARACTERS = 4096
EXPANDED_BYTES = 2**30
"""Of a zip member or a deflated DICOM file, which are read in memory."""
ZIP_MEMBERS = 500_000
ZIP_EXPANSION = 100
"""Scans shrink a few times. Below EXPANDED_BYTES in all, any ratio passes, as masks need."""

TEXT_CHARACTERS = 200_000
"""Of one case's text, so many are searched. A long report has about 10,000."""
PASSAGES = 32
"""Of one case's text, so many passages are read for their meaning. Keywords cover the rest."""
QUERY_CHARACTERS = 20_000
STUDY_CASES = 1000
"""In one study as a query, and listed for one study that is found."""
STUDY_CASES_OF_A_HIT = 24
"""Listed beside a hit that is a single case."""

LESIONS = 1000
"""Label values, segments or ROIs in one mask file."""
CONTOUR_POINTS = 100_000

PACS_RESULTS = 1_000_000
PACS_PAGE_BYTES = 64 * 2**20
PACS_HEADER_BYTES = 256 * 2**20
"""The headers of one series, as JSON."""
PACS_RETRY_SECONDS = 600
"""The longest wait that a server may ask for."""
PACS_SERIES_BYTES = 16 * 2**30
PACS_SECONDS = (10.0, 120.0)
"""To connect, and of silence after that."""

FRAME_SECONDS = 60
VOLUME_SECONDS = 180

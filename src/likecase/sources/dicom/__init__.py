"""DICOM files: their pixels, their masks, and the series that they add up to."""

"""DICOM files: their pixels, their marks, and the series that they add up to."""

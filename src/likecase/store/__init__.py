"""A collection on disk. The only code that knows its layout."""

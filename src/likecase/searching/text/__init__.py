"""Search by words: in reports and labels, in pictures that have none, and beside an image."""

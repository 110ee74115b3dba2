"""Search by whole studies: the cases of each are averaged, and ranked as one case is."""

"""What is wrong with a collection as a data set."""

"""A method, which joins features, an encoding and a ranking, and fitting it to a collection."""

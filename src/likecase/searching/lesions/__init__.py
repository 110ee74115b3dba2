"""Compare like with like where the cases are lesions, whatever the query is."""

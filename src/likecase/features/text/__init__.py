"""Words: how a report is cut into terms and passages, and the networks that encode them."""

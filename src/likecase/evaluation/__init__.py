"""How well methods rank: protocols, metrics, statistics and reports."""

"""Scores, checks and comparisons, computed from records. Nothing here draws or trains."""

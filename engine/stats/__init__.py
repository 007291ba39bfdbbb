"""Measures and intervals. `analysis.analyse` is the one path from answers to results."""

"""Algorithms for the analysis problems. Each yields candidates with their iteration counts."""

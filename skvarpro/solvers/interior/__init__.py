"""Losses that are nonsmooth norms, by interior-point steps on a working set."""
